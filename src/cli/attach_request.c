#include "cli/attach_request.h"

#include "cli/launch.h"
#include "cli/python_process.h"
#include "platform/background.h"
#include "platform/gdb.h"
#include "platform/process.h"

#include <inttypes.h>

#define FIRST_VERSION_WITH_REMOTE_EXEC 0x030E0000

/* How long each step towards the target is given, before a rougher one is tried. */
#define SECONDS_BEFORE_WAKING 0.1
#define SECONDS_BEFORE_GDB 0.2
#define SECONDS_TO_START_PYTHON 60

typedef struct {
    Request *request;
    Arena *arena;
    uint32_t process, version;
    const char *libraries[4]; /* where the target may find the extension; ends with NULL */
    bool with_values;
    double deadline;
    Reply *reply;
} Delivery;

static bool
become_python(void *invocation, Error *error)
{
    return launch_module(invocation, "refscope._attach", (const char *[]){NULL}, error);
}

/* What follows `mark` on the next line that starts with it. Other lines are Python's complaints. */
static const char *
hear_python(Delivery *delivery, const char *mark, Error *error)
{
    double deadline = clock_seconds() + SECONDS_TO_START_PYTHON;
    const char *last = "Python does not answer";
    for (const char *line; (line = coprocess_hear(&delivery->request->python, deadline)) != NULL;) {
        if (strncmp(line, mark, strlen(mark)) == 0) {
            return line + strlen(mark);
        }
        last = line + (strstr(line, "refscope: ") == line ? strlen("refscope: ") : 0);
    }
    error_set(error, ERROR_UNSUPPORTED, "%s", last);
    return NULL;
}

/* Returns the path of our extension module, or NULL unless it was built for the target's Python. */
static const char *
find_extension(Delivery *delivery, Error *error)
{
    Request *request = delivery->request;
    if (!python_process_version(&request->target, delivery->arena, &delivery->version, error) ||
        !coprocess_start(&request->python, delivery->arena, become_python,
                         (void *)request->invocation, error)) {
        return NULL;
    }
    const char *description = hear_python(delivery, "@extension ", error);
    if (description == NULL) {
        return NULL;
    }
    char *path;
    uint32_t ours = (uint32_t)strtoul(description, &path, 10);
    if (ours != delivery->version) {
        error_set(error, ERROR_UNSUPPORTED,
                  "process %" PRIu32 " runs CPython %s, and this refscope is for %s; install "
                  "refscope for that version too, and name its interpreter with --python",
                  delivery->process, python_version_text(delivery->arena, delivery->version),
                  python_version_text(delivery->arena, ours));
        return NULL;
    }
    return path + strlen(" ");
}

/* The copy is for a target that cannot read our installation. If an earlier attach left one loaded,
 * its old name still finds it, and no second one need be. */
static bool
offer_extension(Delivery *delivery, const char *installed, Error *error)
{
    const Request *request = delivery->request;
    const char **library = delivery->libraries;
    ARRAY_EACH (mapping, &request->target.mappings) {
        if (library == delivery->libraries && strstr(mapping->path, "/" MAILBOX_EXTENSION)) {
            *library++ = mapping->path;
        }
    }
    if (remote_sees_same_file(&request->target, installed)) {
        *library++ = installed;
    }
    Output copy = {.arena = delivery->arena};
    output_format(&copy, "%s/" MAILBOX_EXTENSION, request->mailbox.folder);
    *library = output_collected(&copy);
    return mailbox_put_copy(&request->mailbox, MAILBOX_EXTENSION, installed, error);
}

/* It imports nothing new, and leaves sys.modules as it was. A child that was forked while the
 * request was waiting runs it too, and must not answer. */
static const char *
write_script(const Delivery *delivery)
{
    Output script = {.arena = delivery->arena};
    output_text(&script, "import _frozen_importlib, _imp, os, sys\n"
                         "name = 'refscope._native'\n"
                         "native = sys.modules.get(name)\n"
                         "for path in [");
    for (const char *const *library = delivery->libraries; *library != NULL; library++) {
        output_text(&script, "b'");
        for (const char *byte = *library; *byte != '\0'; byte++) {
            output_format(&script, "\\x%02x", (uint8_t)*byte);
        }
        output_text(&script, "', ");
    }
    output_format(
        &script,
        "]:\n"
        "    if native is None:\n"
        "        spec = _frozen_importlib.ModuleSpec(name, None, origin=os.fsdecode(path))\n"
        "        try: native = _imp.create_dynamic(spec)\n"
        "        except ImportError: pass\n"
        "        sys.modules.pop(name, None)\n"
        "if native and os.getpid() == %" PRIu32 ": native.answer_attach('%s', %d)\n",
        delivery->process, delivery->request->mailbox.folder, delivery->with_values);
    return output_collected(&script);
}

/* Returns whether the wait is over for good: there is a reply, or no hope of one. */
static bool
await_reply(Delivery *delivery, double seconds)
{
    const Mailbox *mailbox = &delivery->request->mailbox;
    for (double until = clock_seconds() + seconds; clock_seconds() < until;) {
        mailbox_wait(mailbox, SECONDS_BEFORE_WAKING / 2);
        *delivery->reply = mailbox_take_reply(mailbox);
        if (delivery->reply->kind != REPLY_NONE || clock_seconds() > delivery->deadline ||
            process_was_interrupted() || !remote_is_running(&delivery->request->target)) {
            return true;
        }
    }
    return false;
}

/* The script's path must be good on both sides, as sys.remote_exec() checks it on ours. Whoever has
 * turned remote debugging off in the target is not to be got round with gdb. */
static bool
try_remote_exec(Delivery *delivery, bool *is_sent, Error *error)
{
    Request *request = delivery->request;
    if (!mailbox_put_text(&request->mailbox, MAILBOX_SCRIPT, write_script(delivery), error)) {
        return false;
    }
    Output line = {.arena = delivery->arena};
    output_format(&line, "%" PRIu32 " %s/" MAILBOX_SCRIPT "\n", delivery->process,
                  request->mailbox.outer_folder);
    coprocess_say(&request->python, output_collected(&line));
    const char *complaint = hear_python(delivery, "@sent ", error);
    *is_sent = complaint != NULL && complaint[0] == '\0';
    return complaint != NULL &&
           (strstr(complaint, "not enabled") == NULL ||
            FAIL(error, ERROR_UNSUPPORTED,
                 "process %" PRIu32 " was started with remote debugging disabled; call "
                 "refscope.dump_on_signal() in the program",
                 delivery->process));
}

static bool
try_gdb(const Delivery *delivery, Error *error)
{
    RemoteCall call = {delivery->libraries, "refscope_answer_attach",
                       delivery->request->mailbox.folder, delivery->with_values};
    return gdb_call(&delivery->request->target, delivery->arena, &call, delivery->deadline, error);
}

static bool
explain_silence(const Delivery *delivery, const Error *gdb_failure, Error *error)
{
    if (!remote_is_running(&delivery->request->target)) {
        return FAIL(error, ERROR_INPUT, "process %" PRIu32 " ended before it answered",
                    delivery->process);
    }
    return FAIL(error, ERROR_UNSUPPORTED,
                "no answer from process %" PRIu32 " in %g s, and the request is withdrawn; %s",
                delivery->process, delivery->request->timeout,
                gdb_failure ? gdb_failure->message
                            : "a long call may be holding the GIL, so try a longer --timeout");
}

static bool
deliver(Delivery *delivery, bool can_remote_exec, Error *error)
{
    bool is_sent = false;
    if (can_remote_exec && !try_remote_exec(delivery, &is_sent, error)) {
        return false;
    }
    bool is_over = is_sent && await_reply(delivery, SECONDS_BEFORE_WAKING);
    if (is_sent && !is_over) {
        remote_wake(delivery->process, WAKE_FROM_SLEEP);
        is_over = await_reply(delivery, SECONDS_BEFORE_GDB);
    }
    Error gdb_failure;
    bool gdb_failed = !is_over && !try_gdb(delivery, &gdb_failure);
    if (gdb_failed && !is_sent) {
        *error = gdb_failure;
        return false;
    }
    if (!is_over) {
        await_reply(delivery, delivery->request->timeout);
    }
    return delivery->reply->kind != REPLY_NONE ||
           explain_silence(delivery, gdb_failed ? &gdb_failure : NULL, error);
}

bool
request_make(Request *request, Reply *reply, Error *error)
{
    Delivery delivery = {
        .request = request,
        .arena = request->invocation->arena,
        .process = request->target.process,
        .with_values = option_given(request->invocation, "values"),
        .reply = reply,
    };
    *reply = (Reply){REPLY_NONE};
    RemoteStatus status = remote_status(delivery.process);
    const char *extension = find_extension(&delivery, error);
    if (extension == NULL ||
        !mailbox_open(&request->mailbox, delivery.process, status.user, error) ||
        !offer_extension(&delivery, extension, error)) {
        return false;
    }
    delivery.deadline = clock_seconds() + request->timeout;
    bool can_remote_exec =
        delivery.version >= FIRST_VERSION_WITH_REMOTE_EXEC && status.shares_our_process_ids;
    bool answered = deliver(&delivery, can_remote_exec, error);
    coprocess_end(&request->python);
    return answered;
}

/* Python goes first: it withdraws the script, which the target would complain to find missing. */
void
request_close(Request *request)
{
    coprocess_end(&request->python);
    mailbox_close(&request->mailbox);
}
