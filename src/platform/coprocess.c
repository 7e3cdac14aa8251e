#include "platform/coprocess.h"

#include "base/array.h"
#include "platform/background.h"
#include "platform/process.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_LINE = 8192,
    SECONDS_TO_FINISH = 3,
};

static _Noreturn void
live_as_child(int channel, bool (*become)(void *context, Error *error), void *context)
{
    setsid();
    signal(SIGPIPE, SIG_IGN);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        dup2(channel, descriptor);
    }
    Error error;
    arena_protect(become, context, &error);
    dprintf(STDERR_FILENO, "%s\n", error.message);
    _exit(EXIT_FAILURE);
}

bool
coprocess_start(Coprocess *coprocess, Arena *arena, bool (*become)(void *context, Error *error),
                void *context, Error *error)
{
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0) {
        return FAIL_FROM_ERRNO(error, "cannot start a helper");
    }
    pid_t process = fork();
    if (process == 0) {
        live_as_child(channel[1], become, context);
    }
    if (process < 0) {
        error_set_from_errno(error, "cannot start a helper");
        close(channel[0]);
    }
    else {
        *coprocess = (Coprocess){process, {arena, {channel[0], "a helper"}, LONGEST_LINE}};
    }
    close(channel[1]);
    return process > 0;
}

void
coprocess_say(Coprocess *coprocess, const char *text)
{
    send(coprocess->reader.file.descriptor, text, strlen(text), MSG_NOSIGNAL);
}

const char *
coprocess_hear(Coprocess *coprocess, double deadline)
{
    LineReader *reader = &coprocess->reader;
    const char *text;
    size_t length;
    while (!line_reader_take(reader, &text, &length)) {
        double seconds = SMALLER(deadline - clock_seconds(), 1);
        if (reader->at_end || seconds < 0 || process_was_interrupted()) {
            return NULL;
        }
        Error ignored;
        if (poll(&(struct pollfd){reader->file.descriptor, POLLIN}, 1, (int)(seconds * 1000)) > 0 &&
            !line_reader_wait(reader, &ignored)) {
            reader->at_end = true;
        }
    }
    return arena_copy_text(reader->arena, text, length);
}

void
coprocess_end(Coprocess *coprocess)
{
    if (coprocess->process == 0) {
        return;
    }
    shutdown(coprocess->reader.file.descriptor, SHUT_WR);
    double deadline = clock_seconds() + SECONDS_TO_FINISH;
    while (waitpid(coprocess->process, NULL, WNOHANG) == 0 && clock_seconds() < deadline) {
        clock_sleep(0.002);
    }
    file_close(&coprocess->reader.file);
    coprocess->process = 0;
}
