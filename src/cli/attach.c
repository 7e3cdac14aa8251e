#include "cli/ask.h"
#include "cli/attach_request.h"
#include "cli/capture_options.h"
#include "cli/launch.h"
#include "cli/python_process.h"
#include "platform/process.h"
#include "platform/progress.h"

#include <ctype.h>
#include <inttypes.h>

#define USUAL_TIMEOUT 30.0
#define SECONDS_BETWEEN_CHECKS 0.1

typedef struct {
    Request request;
    NewFile file;
    Reply reply;
} Attachment;

static bool
find_process(const char *text, uint32_t *process, Error *error)
{
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || number > INT32_MAX) {
        return FAIL(error, ERROR_INPUT, "'%s' is not a process id", text);
    }
    RemoteStatus status = remote_status((uint32_t)number);
    if (status.state == 0 || status.state == 'Z') {
        return FAIL(error, ERROR_INPUT, "no process %s is running", text);
    }
    if (status.state == 'T') {
        return FAIL(error, ERROR_INPUT, "process %s is stopped; let it continue first", text);
    }
    *process = status.leader; /* top and htop show the ids of threads too */
    return true;
}

static bool
make_request(void *context, Error *error)
{
    Attachment *attachment = context;
    return request_make(&attachment->request, &attachment->reply, error);
}

static bool
copy_what_has_come(Attachment *attachment, Error *error)
{
    char bytes[1 << 16];
    size_t length;
    while ((length = mailbox_take_snapshot(&attachment->request.mailbox, bytes, sizeof bytes))) {
        if (!new_file_write(&attachment->file, bytes, length, error)) {
            return false;
        }
    }
    return true;
}

/* The last reply follows the last byte. There is no deadline now: a large heap takes its time, and
 * the target itself reports a dump that dies or stalls. */
static bool
receive_snapshot(void *context, Error *error)
{
    Attachment *attachment = context;
    const Mailbox *mailbox = &attachment->request.mailbox;
    uint32_t process = attachment->request.target.process;
    while (attachment->reply.kind != REPLY_SUCCEEDED && attachment->reply.kind != REPLY_FAILED) {
        mailbox_wait(mailbox, SECONDS_BETWEEN_CHECKS);
        bool is_there = remote_is_running(&attachment->request.target);
        attachment->reply = mailbox_take_reply(mailbox);
        if (!copy_what_has_come(attachment, error)) {
            return false;
        }
        if (attachment->reply.kind == REPLY_NONE && (!is_there || process_was_interrupted())) {
            return FAIL(error, ERROR_INPUT, "process %" PRIu32 " ended during the dump", process);
        }
    }
    return attachment->reply.kind == REPLY_SUCCEEDED ||
           FAIL(error, ERROR_UNSUPPORTED, "process %" PRIu32 ": %s", process,
                attachment->reply.failure.message);
}

static bool
fetch(Attachment *attachment, const char *name, Error *error)
{
    if (!new_file_open(&attachment->file, name, error)) {
        return false;
    }
    process_defer_interrupts();
    bool received = with_progress("waiting for an answer", make_request, attachment, error) &&
                    with_progress("receiving the snapshot", receive_snapshot, attachment, error);
    request_close(&attachment->request);
    if (!received) {
        new_file_discard(&attachment->file);
    }
    received = received && new_file_commit(&attachment->file, error);
    process_allow_interrupts();
    return received;
}

/* On standard error, where it spoils no JSON. */
static bool
mention_workers(const Invocation *invocation, uint32_t process, Error *error)
{
    Output workers = {.arena = invocation->arena};
    if (python_workers_list(&workers, process) == 0) {
        return true;
    }
    Output note = {.arena = invocation->arena, .stream = stderr};
    output_format(&note,
                  "refscope: this was process %" PRIu32 " alone. Its Python workers have heaps of "
                  "their own: %s\n",
                  process, output_collected(&workers));
    return output_flush(invocation->output, error) && output_flush(&note, error);
}

static bool
report(const Invocation *invocation, const char *name, Error *error)
{
    if (option_given(invocation, "no-report") || path_kind(name) != PATH_FILE) {
        return true;
    }
    process_volunteer_for_oom_kill(); /* we may share the service's cgroup */
    Heap *heap = open_heap(invocation, name, error);
    return heap && ask(invocation, answer_report, (Question){heap, .saved_to = name}, error);
}

static bool
run(Invocation *invocation, Error *error)
{
    Attachment attachment = {{invocation, USUAL_TIMEOUT}};
    uint32_t process;
    if (!option_seconds(invocation, "timeout", &attachment.request.timeout, error) ||
        !find_process(invocation->operands[0], &process, error) ||
        !remote_open(&attachment.request.target, invocation->arena, process, error)) {
        return false;
    }
    const char *name = output_name(invocation, process);
    bool fetched = fetch(&attachment, name, error);
    remote_close(&attachment.request.target);
    return fetched && report(invocation, name, error) &&
           mention_workers(invocation, process, error);
}

const Command attach_command = {
    .name = "attach",
    .usage = "[OPTIONS] PID",
    .summary = "Explain the heap of a running process, which goes on running",
    .options =
        {
            OUTPUT_OPTION,
            {"timeout", 0, "SECONDS", "how long the process has to answer (default: 30)"},
            {"no-report", 0, NULL, "only save the snapshot, to be analysed elsewhere"},
            VALUES_OPTION,
            JSON_OPTION,
            PYTHON_OPTION,
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
