/* The target's side of `refscope attach`.
 *
 * The request arrives on a thread that was interrupted, with or without the GIL. That thread only
 * starts another, which waits for the GIL as any thread would: so it makes no difference whether
 * the program is busy or idle. */
#include "cpython/dump/dump.h"

#include "cpython/module.h"
#include "platform/background.h"
#include "platform/mailbox.h"

typedef struct {
    char folder[PATH_MAX - sizeof "/" MAILBOX_SNAPSHOT];
    bool with_values;
} Request;

static void
tell_attacher(const char *folder, const Error *failure)
{
    mailbox_reply(folder, failure ? REPLY_FAILED : REPLY_SUCCEEDED, failure);
}

PyMODINIT_FUNC PyInit__native(void);

/* gdb only loads the library. The module is made once, kept for good, and entered nowhere. */
static bool
ensure_module(void)
{
    if (error_class() == NULL && PyInit__native() == NULL) {
        PyErr_Clear();
    }
    return error_class() != NULL;
}

static void
start_dump(const Request *request)
{
    if (!ensure_module()) {
        tell_attacher(request->folder, &(Error){ERROR_MEMORY, .message = "out of memory"});
        return;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" MAILBOX_SNAPSHOT, request->folder);
    dump_unattended(&(DumpRequest){
        .path = path,
        .options = {.with_values = request->with_values},
        .job = {.subject = request->folder, .is_wanted = mailbox_is_open, .tell = tell_attacher},
    });
}

static void *
serve(void *argument)
{
    Request *request = argument;
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        /* The GIL may have been so long in coming that the attacher has given up. */
        if (mailbox_claim(request->folder)) {
            start_dump(request);
        }
        PyGILState_Release(state);
    }
    else {
        tell_attacher(request->folder,
                      &(Error){ERROR_UNSUPPORTED, .message = "its interpreter is not running"});
    }
    free(request);
    return NULL;
}

int
refscope_answer_attach(const char *folder, int with_values)
{
    Request *request = malloc(sizeof *request);
    if (request == NULL) {
        return 0;
    }
    snprintf(request->folder, sizeof request->folder, "%s", folder);
    request->with_values = with_values;
    Error error;
    if (!background_start(serve, request, &error)) {
        tell_attacher(folder, &error);
        free(request);
    }
    return 0;
}
