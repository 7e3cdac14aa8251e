/* What each opcode is, from a table that cmake/instructions.cmake has the interpreter write. */
#pragma once

#include "cpython/compat.h"

typedef struct {
    const char *name; /* as `dis` gives it, before specialisation */
    int cache_size;
    int plain_opcode;
    bool jumps_forward;
    bool ends_block; /* control never goes on to the next instruction */
} InstructionForm;

static const InstructionForm instruction_forms[256] = {
#include "instructions.inc"
};

/* An opcode, then its argument. */
static inline const uint8_t *
code_unit(PyCodeObject *code, int index)
{
    return (const uint8_t *)(_PyCode_CODE(code) + index);
}
