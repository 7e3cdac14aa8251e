/* References that an extension's type holds and does not report.
 *
 * Without them, what a type with no tp_traverse holds would pass for an orphan or a leaked
 * reference, and a cycle through it would not be seen. So young instances are searched for
 * pointers to objects, in their own fields and in the C or C++ structures just beyond. A pointer
 * may be borrowed or stale, so it is believed only while there is a new surplus for it to explain.
 */
#pragma once

#include "cpython/leaks/ledger.h"

/* The sample must be finished and current, and is finished again. */
void add_hidden_references(Sample *sample, const Sample *baseline, const Ledger *ledger);
