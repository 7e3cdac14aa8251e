/* Last words, for a process that is about to die of a fault, abort(), SIGTERM or SIGHUP. */
#pragma once

/* `say` runs once, in a signal handler, with half a minute to finish. The signal then goes to the
 * action that was there before. The last two are left alone if they would not be fatal.
 * Call this at most once. */
void crash_call_first(void (*say)(void));
