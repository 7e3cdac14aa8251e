/* Untrusted text in Graphviz's language. */
#pragma once

#include "base/output.h"

/* Writes what goes between double quotes for Graphviz to show `text` as one line, as a terminal
 * would be shown it. Text too long for a picture ends in an ellipsis. */
void dot_text(Output *output, const char *text);
