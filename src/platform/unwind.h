/* The native stack of this thread, from the unwind tables that x86-64 code carries with or without
 * frame pointers. It ends early at code that has none, and a tail call leaves no frame. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

typedef struct {
    uintptr_t
        address; /* just after the write or the call; the next frame's is the return address */
    uintptr_t function; /* where its function starts */
    uintptr_t cfa;      /* the stack pointer once this frame has returned; 0 in the last frame */
} NativeFrame;

/* Does libgcc's one-time setup, which a signal handler must not. watch_claim() calls it. */
void unwind_prepare(void);

/* Fills `frames`, innermost first, and returns how many. It starts at the frame that is at
 * `address`: a trap's instruction pointer, or the return address of a function that is running. */
size_t unwind_from(uintptr_t address, NativeFrame *frames, size_t capacity);

/* Whether an earlier result is this thread's stack again, given that it was taken with the same
 * instruction and stack pointers. It reads one word a frame. */
bool unwind_is_current(const NativeFrame *frames, size_t count);

uintptr_t registers_instruction_pointer(const ucontext_t *registers);
uintptr_t registers_stack_pointer(const ucontext_t *registers);

/* At a return address: the pointer or integer that was returned. */
uintptr_t registers_return_value(const ucontext_t *registers);
