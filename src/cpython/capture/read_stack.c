/* The value stack of a frame that has not recorded its depth.
 *
 * Up to 3.13, a frame that is calling C keeps its stack pointer in a register. Yet its stack holds
 * what users look for: the list that a comprehension is building, the iterator of a loop. The depth
 * at each instruction is fixed at compile time, so it can be worked out again from the bytecode.
 *
 * The running instruction may have released its operands already, so only the entries below those
 * are read. And none is dereferenced: it must be the address of an object that was found alive. */
#include "cpython/capture/walk.h"

#include "cpython/instructions.h"

#include <opcode.h>

enum {
    UNKNOWN_DEPTH = -1,
};

typedef struct {
    const InstructionForm *form;
    int argument;
    int next; /* the index of the following instruction */
} Instruction;

static Instruction
decode(PyCodeObject *code, int index)
{
    Instruction instruction = {.next = index};
    do {
        const uint8_t *unit = code_unit(code, instruction.next);
        instruction.form = &instruction_forms[unit[0]];
        instruction.argument = (int)(((unsigned)instruction.argument << 8 | unit[1]) & INT_MAX);
        instruction.next += 1 + instruction.form->cache_size;
    } while (instruction.form->plain_opcode == EXTENDED_ARG && instruction.next < Py_SIZE(code));
    return instruction;
}

/* sys.monitoring hides opcodes behind its own, and with them their effect on the stack. */
static bool
is_disguised(const Instruction *instruction)
{
    return strcmp(instruction->form->name, "INSTRUMENTED_LINE") == 0 ||
           strcmp(instruction->form->name, "INSTRUCTION") == 0 ||
           strcmp(instruction->form->name, "ENTER_EXECUTOR") == 0;
}

static int
depth_after(const Instruction *instruction, int depth, bool jumping)
{
    int opcode = instruction->form->plain_opcode;
    /* A generator resumes with the value that was sent, which only 3.13 counts here. */
    int effect = opcode == RETURN_GENERATOR
                     ? 1
                     : PyCompile_OpcodeStackEffectWithJump(opcode, instruction->argument, jumping);
    return depth == UNKNOWN_DEPTH || effect == PY_INVALID_STACK_EFFECT
               ? UNKNOWN_DEPTH
               : Py_MAX(depth + effect, UNKNOWN_DEPTH);
}

/* Six bits a byte, the highest first; 0x40 says that more follow. */
static int
read_table_number(const uint8_t **next, const uint8_t *end)
{
    unsigned number = 0;
    for (bool more = true; more && *next < end; ++*next) {
        number = number << 6 | (**next & 0x3F);
        more = **next & 0x40;
    }
    return (int)(number & INT_MAX);
}

/* A handler starts with its block's depth, then perhaps the raising position, then the exception.
 */
static void
set_handler_depths(PyCodeObject *code, int *depths)
{
    const uint8_t *next = (const uint8_t *)PyBytes_AS_STRING(code->co_exceptiontable);
    const uint8_t *end = next + PyBytes_GET_SIZE(code->co_exceptiontable);
    while (next < end) {
        read_table_number(&next, end); /* where the block starts */
        read_table_number(&next, end); /* and its length */
        int handler = read_table_number(&next, end);
        int depth_and_flag = read_table_number(&next, end);
        if (handler < Py_SIZE(code)) {
            depths[handler] = depth_and_flag / 2 + depth_and_flag % 2 + 1;
        }
    }
}

/* The entries that `instruction` leaves alone. Whatever it pushes may replace one that it popped.
 */
static int
settled_depth(const Instruction *instruction, int before)
{
    int opcode = instruction->form->plain_opcode;
    if (opcode == JUMP_BACKWARD || opcode == RESUME || opcode == FOR_ITER) {
        return before;
    }
    int after = depth_after(instruction, before, false);
    return Py_MIN(before, after) - 1;
}

/* One pass is enough, as a backward jump only leads to code that has been reached already. */
static int
find_settled_depth(Walk *walk, PyCodeObject *code, int running)
{
    int *depths = walk->depths =
        arena_grow(walk->scratch, walk->depths, (size_t)Py_SIZE(code), sizeof(int));
    for (int index = 0; index < Py_SIZE(code); index++) {
        depths[index] = UNKNOWN_DEPTH;
    }
    set_handler_depths(code, depths);
    for (int index = 0, depth = 0; index <= running && index < Py_SIZE(code);) {
        Instruction instruction = decode(code, index);
        depth = depth == UNKNOWN_DEPTH ? depths[index] : depth;
        if (is_disguised(&instruction)) {
            break;
        }
        if (instruction.next > running) {
            return settled_depth(&instruction, depth);
        }
        if (instruction.form->jumps_forward &&
            instruction.argument < Py_SIZE(code) - instruction.next) {
            int *at_target = &depths[instruction.next + instruction.argument];
            *at_target =
                *at_target == UNKNOWN_DEPTH ? depth_after(&instruction, depth, true) : *at_target;
        }
        depth =
            instruction.form->ends_block ? UNKNOWN_DEPTH : depth_after(&instruction, depth, false);
        index = instruction.next;
    }
    return UNKNOWN_DEPTH;
}

void
read_unrecorded_stack(Walk *walk, Frame *frame)
{
    PyCodeObject *code = frame_code(frame);
    int depth = find_settled_depth(walk, code, frame_instruction_index(frame));
    for (int index = 0; index < Py_MIN(depth, code->co_stacksize); index++) {
        Slot slot = slot_from(frame->localsplus[code->co_nlocalsplus + index]);
        if (slot.object != NULL && address_table_find(&walk->rows, walk->snapshot->addresses,
                                                      (uintptr_t)slot.object) != NO_NODE) {
            emit_slot(walk, slot, walk->labels.stack);
        }
    }
}
