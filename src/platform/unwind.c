#include "platform/unwind.h"

#include <unwind.h>

/* Without watchpoints there are no registers to read. */
#ifdef __x86_64__
#  define READ_REGISTER(registers, name) ((uintptr_t)(registers)->uc_mcontext.gregs[name])
#else
#  define READ_REGISTER(registers, name) ((void)(registers), (uintptr_t)0)
#endif

uintptr_t
registers_instruction_pointer(const ucontext_t *registers)
{
    return READ_REGISTER(registers, REG_RIP);
}

uintptr_t
registers_stack_pointer(const ucontext_t *registers)
{
    return READ_REGISTER(registers, REG_RSP);
}

uintptr_t
registers_return_value(const ucontext_t *registers)
{
    return READ_REGISTER(registers, REG_RAX);
}

typedef struct {
    uintptr_t first_address; /* frames before this one are the unwinder's and the handler's */
    NativeFrame *frames;
    size_t count, capacity;
} Walk;

static _Unwind_Reason_Code
take_frame(struct _Unwind_Context *context, void *argument)
{
    Walk *walk = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (walk->count == 0 && address != walk->first_address) {
        return _URC_NO_REASON;
    }
    if (address == 0 || walk->count == walk->capacity) {
        return _URC_END_OF_STACK;
    }
    /* What libgcc calls a context's CFA is that of the frame it has just left. */
    if (walk->count > 0) {
        walk->frames[walk->count - 1].cfa = _Unwind_GetCFA(context);
    }
    walk->frames[walk->count++] = (NativeFrame){address, _Unwind_GetRegionStart(context)};
    return _URC_NO_REASON;
}

size_t
unwind_from(uintptr_t address, NativeFrame *frames, size_t capacity)
{
    Walk walk = {address, frames, .capacity = capacity};
    _Unwind_Backtrace(take_frame, &walk);
    return walk.count;
}

void
unwind_prepare(void)
{
    unwind_from((uintptr_t)__builtin_return_address(0), NULL, 0);
}

/* A call leaves its return address just below the CFA. Each match vouches for the next frame, so
 * the reads stay inside the stack. */
__attribute__((no_sanitize("address"))) bool
unwind_is_current(const NativeFrame *frames, size_t count)
{
    for (size_t index = 0; index + 1 < count; index++) {
        if (((const uintptr_t *)frames[index].cfa)[-1] != frames[index + 1].address) {
            return false;
        }
    }
    return true;
}
