/* A run of the model, as text. */
#pragma once

#include "base/output.h"
#include "model/observer.h"

typedef struct {
    Output *output;
    bool echo;           /* each statement before its trace, and a line number with each error */
    bool quiet;          /* no trace lines */
    bool explain;        /* each step of a collection */
    uint64_t watched_id; /* if not 0, the only object with trace lines */
} ModelText;

/* `text` must outlive the model. */
ModelObserver model_text_observer(ModelText *text);
