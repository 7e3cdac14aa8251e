/* A test extension that changes counts in known places, and makes life hard for a tracer.
 * Objects are passed by address where passing them would itself change their counts. */
#include <Python.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifndef MODULE_NAME
#  define MODULE_NAME counts
#endif
#define JOIN_(left, right) left##right
#define JOIN(left, right) JOIN_(left, right)

static PyObject *
keep(PyObject *Py_UNUSED(module), PyObject *object)
{
    Py_INCREF(object); /* the kept reference */
    Py_RETURN_NONE;
}

static void
make_pairs(PyObject *object, long count)
{
    for (long index = 0; index < count; index++) {
        Py_INCREF(object);
        __asm__ volatile("" ::: "memory"); /* or the compiler drops the pair */
        Py_DECREF(object);
        __asm__ volatile("" ::: "memory");
    }
}

static PyObject *
pairs(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    long address, count;
    if (!PyArg_ParseTuple(arguments, "ll", &address, &count)) {
        return NULL;
    }
    make_pairs((PyObject *)address, count);
    Py_RETURN_NONE;
}

typedef struct {
    pthread_t handle;
    long address, batches, id;
} Worker;

enum {
    PAIRS_IN_BATCH = 100,
    MOST_WORKERS = 8,
};

static Worker workers[MOST_WORKERS];
static int worker_count;
static sem_t started, may_work;

static void *
work(void *argument)
{
    Worker *worker = argument;
    worker->id = syscall(SYS_gettid);
    sem_post(&started);
    while (sem_wait(&may_work) < 0) {
    }
    for (long batch = 0; batch < worker->batches; batch++) {
        PyGILState_STATE state = PyGILState_Ensure();
        make_pairs((PyObject *)worker->address, PAIRS_IN_BATCH);
        PyGILState_Release(state);
    }
    return NULL;
}

/* Starts a native thread that waits for run_workers(), and returns its id. */
static PyObject *
start_worker(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Worker *worker = &workers[worker_count];
    if (!PyArg_ParseTuple(arguments, "ll", &worker->address, &worker->batches)) {
        return NULL;
    }
    worker->batches /= PAIRS_IN_BATCH;
    worker_count++;
    pthread_create(&worker->handle, NULL, work, worker);
    while (sem_wait(&started) < 0) {
    }
    return PyLong_FromLong(worker->id);
}

static PyObject *
run_workers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyThreadState *state = PyEval_SaveThread();
    for (int index = 0; index < worker_count; index++) {
        sem_post(&may_work);
    }
    while (worker_count > 0) {
        pthread_join(workers[--worker_count].handle, NULL);
    }
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

/* Makes a system call fail in this process, as a container's profile does. */
static PyObject *
deny(PyObject *Py_UNUSED(module), PyObject *name)
{
    bool is_ptrace = PyUnicode_CompareWithASCIIString(name, "ptrace") == 0;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, is_ptrace ? SYS_ptrace : SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof filter[0], filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0) {
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    Py_RETURN_NONE;
}

/* Changing user clears this flag, which a process that the user had started would have. */
static PyObject *
make_dumpable(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return PyLong_FromLong(prctl(PR_SET_DUMPABLE, 1));
}

static PyObject *
ignore_signal(PyObject *Py_UNUSED(module), PyObject *number)
{
    signal((int)PyLong_AsLong(number), SIG_IGN);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"keep", keep, METH_O},
    {"pairs", pairs, METH_VARARGS},
    {"start_worker", start_worker, METH_VARARGS},
    {"run_workers", run_workers, METH_NOARGS},
    {"deny", deny, METH_O},
    {"make_dumpable", make_dumpable, METH_NOARGS},
    {"ignore_signal", ignore_signal, METH_O},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "counts", NULL, -1, functions};

PyMODINIT_FUNC
JOIN(PyInit_, MODULE_NAME)(void)
{
    sem_init(&started, 0, 0);
    sem_init(&may_work, 0, 0);
    return PyModule_Create(&definition);
}
