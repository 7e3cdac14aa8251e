/* From the changes to one object's count to the line that is at fault.
 *
 * References have no identity, so single changes cannot be paired. Calls can be judged, though. An
 * activation is one call from the interpreter into an extension. When a correct one returns, the
 * count has moved by exactly the references that it returned, stored in an instance, or took out of
 * one. What is left over is its surplus, and the lines that moved the count that way are suspects.
 *
 * Evidence is tried from the strongest down, until some is found:
 *   1. a surplus that the extension's own code made;
 *   2. a deallocator that freed an instance with the reference still in it;
 *   3. a surplus made through a container, a reference that was stored and never came back, and
 *      Python lines that take more than they release. */
#pragma once

#include "analysis/leaks/finding.h"
#include "events/trace_log.h"

/* A change to the count, and the native frame that answers for it: the innermost of the extension,
 * or one further out if the object was returned to that. */
typedef struct {
    uint32_t place;
    uint32_t height;  /* of that frame, counting the outermost as 1; 0 for Python code */
    bool is_indirect; /* made inside an API call, for a container and not for the extension */
    int64_t delta;    /* 0 for the birth of another object, or for a reference that was passed up */
} Move;

typedef ARRAY(Move) Moves;

typedef struct {
    Moves moves;
    int64_t returned, stored;
    bool returned_itself; /* and not inside another object */
} Activation;

typedef struct {
    uint32_t place; /* whose stack is the function alone */
    int64_t forgotten;
} Deallocator;

/* What was seen while one object was watched. */
typedef struct {
    int64_t leaked; /* references in that time; negative if they were over-released */
    bool is_class;
    ARRAY(Activation) activations; /* those that did not plainly balance */
    ARRAY(Deallocator) deallocators;
    Moves python; /* outside every activation, summed by place */
} Testimony;

/* Has the log look up the symbols of a place, which it otherwise does only for events. */
void blame_will_need(TraceLog *log, uint32_t place);
void blame_will_need_testimony(TraceLog *log, const Testimony *testimony);

/* These add suspects to the finding, in the log's arena. The log must be symbolised. */
void blame_testimony(Finding *finding, const Testimony *testimony, const TraceLog *log);
void blame_birthplace(Finding *finding, uint32_t place, const TraceLog *log);

/* Says why the first suspect has no native line, or why there is none, unless that is known. */
void blame_explain_gaps(Finding *finding, const TraceLog *log);

/* Needs no symbols, as it names only the Python line. */
void blame_python_birthplace(Finding *finding, uint32_t place, const TraceLog *log);
