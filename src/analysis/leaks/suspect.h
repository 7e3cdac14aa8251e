/* Reading a recorded stack as a suspect: whose code it is, and what it was calling. */
#pragma once

#include "analysis/leaks/blame.h"

/* The call in the place's stack that is `height` frames from the outermost. */
uint32_t call_at_height(const TraceLog *log, const Place *place, uint32_t height);

/* With a height of 0, it is the innermost code outside the interpreter that answers, if the Python
 * instruction has called any. */
Suspect suspect_at(const TraceLog *log, Deed deed, uint32_t place, uint32_t height);

/* For a place whose stack is one address: the function there, not what is inlined into it. */
Suspect suspect_of_function(const TraceLog *log, Deed deed, uint32_t place);

/* Whether the API call gives or takes a reference through a pointer, not by its return value. */
bool suspect_passed_by_pointer(const Suspect *suspect);

/* Whether its sites are all in a binding library or the like, with none of the author's. */
bool suspect_is_support(const Suspect *suspect);

/* The innermost native line; and that, reached by the same calls. */
bool suspects_share_innermost_line(const Suspect *first, const Suspect *second);
bool suspects_share_line(const Suspect *first, const Suspect *second);

/* Whether both lie within one call of the function that is `depth` sites from the outermost. */
bool suspects_share_call(const Suspect *first, const Suspect *second, size_t depth);
