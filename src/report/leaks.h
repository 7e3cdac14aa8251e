/* A leak check's findings, as text and as JSON. */
#pragma once

#include "analysis/leaks/finding.h"
#include "base/output.h"

void report_leaks_text(Output *output, const Leaks *leaks);
void report_leaks_json(Output *output, const Leaks *leaks);
