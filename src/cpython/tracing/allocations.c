#include "cpython/tracing/allocations.h"

#if KNOWN_INTERPRETER

#  include "cpython/tracing/versions.h"

static AllocationListener *listeners;
static PyMemAllocatorEx underlying;
static bool hook_was_reached;

/* Another interpreter shares the allocator, but may have a GIL of its own. */
static AllocationListener *
audience(void)
{
    PyThreadState *thread = attached_thread();
    return thread != NULL && thread->interp == _PyRuntime.interpreters.main ? listeners : NULL;
}

#  define TELL(callback, ...)                                                    \
      for (AllocationListener *each_ = audience(); each_; each_ = each_->next) { \
          if (each_->callback != NULL) {                                         \
              each_->callback(each_->context, __VA_ARGS__);                      \
          }                                                                      \
      }

#  if HAVE_REFERENCE_TRACER

static PyRefTracer other_tracer;
static void *other_tracer_data;
static bool wants_tracer;

static int
trace_reference(PyObject *object, PyRefTracerEvent event, void *data)
{
    (void)data;
    static _Thread_local bool passing_on; /* the other tracer may pass events on to this one */
    if (passing_on || (event != PyRefTracer_CREATE && event != PyRefTracer_DESTROY)) {
        return 0;
    }
    if (event == PyRefTracer_CREATE) {
        TELL(on_birth, object, __builtin_return_address(0))
    }
    else {
        TELL(on_death, object)
    }
    passing_on = true;
    int result = other_tracer ? other_tracer(object, event, other_tracer_data) : 0;
    passing_on = false;
    return result;
}

/* There is one slot, and tracemalloc overwrites it as it starts and stops. So each allocation
 * checks, and takes the slot back. */
static void
keep_tracer(void)
{
    void *data;
    PyRefTracer current = wants_tracer ? PyRefTracer_GetTracer(&data) : trace_reference;
    if (current != trace_reference) {
        other_tracer = current;
        other_tracer_data = data;
        PyRefTracer_SetTracer(trace_reference, NULL);
    }
}

static void
update_tracer(void)
{
    wants_tracer = false;
    for (AllocationListener *each = listeners; each != NULL; each = each->next) {
        wants_tracer |= each->on_birth != NULL || each->on_death != NULL;
    }
    keep_tracer();
    if (!wants_tracer && PyRefTracer_GetTracer(NULL) == trace_reference) {
        PyRefTracer_SetTracer(other_tracer, other_tracer_data);
    }
}

#  else
#    define keep_tracer() ((void)0)
#    define update_tracer() ((void)0)
#  endif

static void *
announce(void *block, size_t size, const void *caller)
{
    hook_was_reached = true;
    keep_tracer();
    if (block != NULL) {
        TELL(on_allocate, block, size, caller)
    }
    return block;
}

static void *
hook_malloc(void *context, size_t size)
{
    (void)context;
    return announce(underlying.malloc(underlying.ctx, size), size, __builtin_return_address(0));
}

static void *
hook_calloc(void *context, size_t count, size_t item_size)
{
    (void)context;
    return announce(underlying.calloc(underlying.ctx, count, item_size), count * item_size,
                    __builtin_return_address(0));
}

static void *
hook_realloc(void *context, void *block, size_t size)
{
    (void)context;
    const void *caller = __builtin_return_address(0);
    if (block == NULL) {
        return announce(underlying.realloc(underlying.ctx, NULL, size), size, caller);
    }
    TELL(on_resize, block, NULL, size, caller)
    void *moved = underlying.realloc(underlying.ctx, block, size);
    TELL(on_resize, block, moved ? moved : block, moved ? size : 0, caller)
    return moved;
}

static void
hook_free(void *context, void *block)
{
    (void)context;
    if (block != NULL) {
        TELL(on_free, block)
    }
    underlying.free(underlying.ctx, block);
}

/* The hook may still be there from an earlier time, under somebody else's. Only trying tells. The
 * context stays the same, since a thread without the GIL may read it and the functions apart. */
static void
install_hook(void)
{
    hook_was_reached = false;
    PyObject_Free(PyObject_Malloc(1));
    if (!hook_was_reached) {
        PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &underlying);
        PyMemAllocatorEx hook = {underlying.ctx, hook_malloc, hook_calloc, hook_realloc, hook_free};
        PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &hook);
    }
}

static void
remove_hook_if_on_top(void)
{
    PyMemAllocatorEx current;
    PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &current);
    if (current.malloc == hook_malloc) {
        PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &underlying);
    }
}

static AllocationListener **
link_to(const AllocationListener *listener)
{
    AllocationListener **link = &listeners;
    while (*link != NULL && *link != listener) {
        link = &(*link)->next;
    }
    return link;
}

void
allocations_listen(AllocationListener *listener)
{
    if (*link_to(listener) == NULL) {
        install_hook();
        listener->next = listeners;
        listeners = listener;
        update_tracer();
    }
}

void
allocations_stop_listening(AllocationListener *listener)
{
    AllocationListener **link = link_to(listener);
    if (*link != NULL) {
        *link = listener->next;
        update_tracer();
        if (listeners == NULL) {
            remove_hook_if_on_top();
        }
    }
}

#endif
