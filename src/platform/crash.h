/* Last words, for a process that is about to die of a fault or of abort(). */
#pragma once

/* `say` runs once, in a signal handler, with half a minute to finish. The signal then goes to the
 * action that was there before. Call this at most once. */
void crash_call_first(void (*say)(void));
