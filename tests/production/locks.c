/* What an extension can do to get in a dump's way. */
#include <Python.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t allocator_lock = PTHREAD_MUTEX_INITIALIZER;
static PyMemAllocatorEx usual;
static pid_t owner;
static long forks;

/* As malloc is in a child, if another thread of the parent was inside it. */
static void *
locked_malloc(void *context, size_t size)
{
    if (getpid() != owner) {
        pthread_mutex_lock(&allocator_lock);
    }
    return usual.malloc(context, size);
}

static void
count_fork(void)
{
    forks++;
}

static PyObject *
lock_allocator_for_children(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    owner = getpid();
    pthread_mutex_lock(&allocator_lock);
    PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &usual);
    PyMemAllocatorEx locked = usual;
    locked.malloc = locked_malloc;
    PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &locked);
    Py_RETURN_NONE;
}

static PyObject *
forks_seen(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLong(forks);
}

PyMODINIT_FUNC
PyInit_locks(void)
{
    static PyMethodDef functions[] = {
        {"lock_allocator_for_children", lock_allocator_for_children, METH_NOARGS, NULL},
        {"forks_seen", forks_seen, METH_NOARGS, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "locks", NULL, -1, functions};
    pthread_atfork(count_fork, NULL, NULL);
    return PyModule_Create(&definition);
}
