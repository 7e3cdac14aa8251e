/* The parser backtracks, and makes a literal's object anew each time it reads the token. Only one
 * of those reaches the compiler. The others are drafts: the parser's arena holds them until it is
 * freed, and nothing else ever does. A reader of the trace does not want them. */
#pragma once

#include "events/trace_log.h"

/* A view of the log, for reading only, in which the drafts are counted and otherwise gone. The
 * other subjects are renumbered. It is good until the log changes. */
TraceLog without_drafts(Arena *arena, const TraceLog *log);
