/* The default actions of signals. */
#pragma once

void signal_restore_default(int number);

/* Does to the process what the signal does when it is not caught. */
void signal_take_default_action(int number);

/* After the present handler has caught the signal once, the default action returns. */
void signal_catch_only_once(int number);

/* `function` runs first thing in each child of fork(). */
void call_in_forked_children(void (*function)(void));
