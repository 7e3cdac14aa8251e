#include "cpython/leaks/activations.h"

#include "platform/threads.h"

enum {
    MOST_ACTIVATIONS = 4000,
};

static void
add_python_move(Activations *open, uint32_t place, int64_t delta)
{
    Moves *moves = &open->testimony->python;
    uint32_t *index = map_slot(&open->python_index, place);
    if (*index == MAP_ABSENT) {
        ARRAY_PUSH(open->arena, moves, (Move){place});
        *index = (uint32_t)moves->count - 1;
    }
    moves->items[*index].delta += delta;
}

static void
add_move(Activations *open, uint32_t place, int64_t delta)
{
    const OpenFrame *owner = innermost_frame(open);
    if (owner == NULL) {
        add_python_move(open, place, delta);
    }
    else if (delta != 0 || open->moves.count == owner->first_move) {
        ARRAY_PUSH(open->arena, &open->moves, (Move){place, owner->height, owner->has_left, delta});
    }
}

static void
keep_activation(Activations *open, size_t first_move, Activation activation)
{
    for (size_t index = first_move; index < open->moves.count; index++) {
        ARRAY_PUSH(open->arena, &activation.moves, open->moves.items[index]);
    }
    ARRAY_PUSH(open->arena, &open->testimony->activations, activation);
}

static int64_t
net_since(const Activations *open, size_t first_move, bool only_indirect)
{
    int64_t net = 0;
    for (size_t index = first_move; index < open->moves.count; index++) {
        const Move *move = &open->moves.items[index];
        net += move->is_indirect || !only_indirect ? move->delta : 0;
    }
    return net;
}

/* Fields can be cleared where no frame is open, so a fall in them explains only real releases. */
static void
end_activation(Activations *open, size_t first_move, uintptr_t value)
{
    int64_t returned = owners_count_returned(open->owners, value);
    int64_t unreturned = net_since(open, first_move, false) - returned;
    int64_t stored = owners_count_stored(open->owners);
    stored = LARGER(stored, SMALLER(unreturned, 0));
    if (first_move == open->moves.count) {
        return;
    }
    if ((unreturned != stored || stored > 0 || net_since(open, first_move, true) != 0) &&
        open->testimony->activations.count < MOST_ACTIVATIONS) {
        keep_activation(open, first_move,
                        (Activation){{0}, returned, stored, value == (uintptr_t)open->subject});
    }
    uint32_t place = open->moves.items[open->moves.count - 1].place;
    open->moves.count = first_move;
    if (returned > 0) {
        add_move(open, place, returned);
    }
}

/* The frame's latest reference is now its caller's. */
static void
pass_up(Activations *open, const OpenFrame *frame)
{
    Moves *moves = &open->moves;
    for (size_t index = moves->count; index-- > frame->first_move;) {
        Move move = moves->items[index];
        if (move.height == frame->height && move.delta > 0) {
            moves->items[index].delta--;
            ARRAY_PUSH(open->arena, moves, (Move){move.place, move.height - 1, false, 1});
            return;
        }
    }
}

/* What an API call did and did not hand back, it did on behalf of some other object. */
static void
close_frame(Activations *open, uintptr_t value)
{
    OpenFrame frame = open->frames.items[--open->frames.count];
    if (frame.kind == ENTRY_FRAME) {
        end_activation(open, frame.first_move, value);
        return;
    }
    if (value == (uintptr_t)open->subject && net_since(open, frame.first_move, false) > 0) {
        pass_up(open, &frame);
    }
    for (size_t index = frame.first_move; index < open->moves.count; index++) {
        Move *move = &open->moves.items[index];
        if (move->height == frame.height && (frame.kind == API_FRAME || move->is_indirect)) {
            *move = (Move){move->place, frame.height - 1, true, move->delta};
        }
    }
}

/* For frames that were left without returning, as by a C++ exception. */
static void
close_frames_beyond(Activations *open, size_t depth)
{
    while (open->frames.count > depth) {
        close_frame(open, 0);
    }
}

/* Opens the frame at `depth`, if it is an extension's or one has called it. */
static bool
open_frame(Activations *open, size_t depth, OpenFrame frame, bool in_extension)
{
    const OpenFrame *caller = depth > 0 ? &open->frames.items[depth - 1] : NULL;
    bool from_extension = caller != NULL && caller->height + 1 == frame.height &&
                          caller->kind != API_FRAME && !caller->has_left;
    if (!in_extension && !from_extension) {
        return false;
    }
    close_frames_beyond(open, depth);
    frame.kind = !from_extension ? ENTRY_FRAME : in_extension ? HELPER_FRAME : API_FRAME;
    frame.first_move = open->moves.count;
    ARRAY_PUSH(open->arena, &open->frames, frame);
    return true;
}

/* Makes the open frames those of this stack. One that has made a tail call is still open. */
static void
open_frames(Activations *open, const Location *location)
{
    uintptr_t limit = open->thread == open->home_thread ? open->home_stack : UINTPTR_MAX;
    size_t depth = 0;
    for (uint32_t height = 2; height <= location->frame_count; height++) {
        const NativeFrame *frame = &location->frames[location->frame_count - height];
        bool in_extension =
            frame->cfa < limit && is_extension_code(open->libraries, frame->address);
        OpenFrame *known = depth < open->frames.count ? &open->frames.items[depth] : NULL;
        if (known && known->cfa == frame->cfa && known->return_address == frame[1].address) {
            known->has_left = !in_extension && known->kind != API_FRAME;
            depth++;
        }
        else {
            OpenFrame opened = {frame->cfa, frame[1].address, height};
            depth += open_frame(open, depth, opened, in_extension);
        }
    }
    close_frames_beyond(open, depth);
}

void
activations_add_change(Activations *open, const Location *location, int64_t delta)
{
    uint32_t thread = thread_id();
    if (open->frames.count > 0 && open->thread != thread) {
        add_python_move(open, location->place, delta);
    }
    else if (location->place != UNKNOWN_PLACE) {
        open->thread = thread;
        open_frames(open, location);
        add_move(open, location->place, delta);
    }
}

void
activations_note_return(Activations *open, const Trap *trap)
{
    for (size_t depth = open->frames.count; depth > 0 && trap->thread == open->thread; depth--) {
        const OpenFrame *frame = &open->frames.items[depth - 1];
        if (frame->cfa == registers_stack_pointer(trap->registers) &&
            frame->return_address == registers_instruction_pointer(trap->registers)) {
            close_frames_beyond(open, depth);
            close_frame(open, registers_return_value(trap->registers));
            return;
        }
    }
}

void
activations_close_all(Activations *open)
{
    close_frames_beyond(open, 0);
}
