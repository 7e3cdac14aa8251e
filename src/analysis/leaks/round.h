/* What the parts of a study share while they look at one sample. */
#pragma once

#include "analysis/leaks/study.h"
#include "analysis/shapes.h"

typedef struct {
    const Sample *sample;
    const Snapshot *snapshot;
    Arena *arena; /* the sample's */
    const Batches *batches;
    Ignored ignored;
    Findings findings;
    bool undecided; /* something is steady that is no finding yet */
    /* Young objects by the hash of their type's name: in the round before, and in this one. */
    const Map *earlier_population;
    Map *population;
    Map piles;      /* the shapes under which young objects pile up */
    Shapes *shapes; /* NULL until round_shapes() */
} Round;

/* Paths cost as much as the sample did, so a round with nothing steady does without. */
Shapes *round_shapes(Round *round);

/* The path of everything that has the object's shape. */
Path round_path(Round *round, Node object);

/* Whether what piles up in this object is kept by an ignored module. */
bool round_ignores(Round *round, Node holder);

/* Adds a finding about objects like `example`, with no path. The pointer is good until the next. */
Finding *round_add(Round *round, LeakKind kind, Node example, const Trend *trend);

static inline void
finding_set_path(Finding *finding, Path path)
{
    finding->path = path.text;
    finding->path_file = path.file;
    finding->path_line = path.line;
}

/* survivors.c */
void find_survivors(Round *round);

/* drift.c: old objects' figures, from one round to the next. */
typedef struct Drift Drift;
Drift *drift_new(Arena *arena, const Sample *baseline);
void find_drift(Round *round, Drift *drift);
