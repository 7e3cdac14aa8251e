/* What the commands that make a snapshot share. */
#pragma once

#include "cli/command.h"

#define OUTPUT_OPTION \
    {"output", 'o', "SNAP", "where to save the snapshot (default: refscope-PID.snapshot)"}
#define VALUES_OPTION \
    {"values", 0, NULL, "also record strings, numbers and keys, which may be private"}

/* The value of --output, or its default for that process. */
const char *output_name(const Invocation *invocation, uint64_t process);
