#include "platform/mailbox.h"

#include "base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAILBOX_TICKET "ticket"
#define MAILBOX_REPLIES "replies"

enum {
    LONGEST_COPY = 1 << 30,
};

_Static_assert(sizeof(Reply) <= PIPE_BUF, "a reply is written atomically");

/* A pipe cannot be opened for writing once its reader has gone. After the folder has gone too,
 * anyone might put something under its name, but not something that belongs to us. */
static int
open_pipe(const char *folder, const char *name, int access)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int descriptor = open(path, access | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (descriptor >= 0 && (fstat(descriptor, &status) != 0 || !S_ISFIFO(status.st_mode) ||
                            status.st_uid != geteuid())) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

bool
mailbox_is_open(const char *folder)
{
    int descriptor = open_pipe(folder, MAILBOX_REPLIES, O_WRONLY);
    if (descriptor < 0) {
        return errno == EMFILE || errno == ENFILE; /* which says nothing of the attacher */
    }
    close(descriptor);
    return true;
}

void
mailbox_reply(const char *folder, ReplyKind kind, const Error *failure)
{
    Reply reply = {kind};
    if (failure != NULL) {
        error_set(&reply.failure, failure->kind, "%s", failure->message);
    }
    int descriptor = open_pipe(folder, MAILBOX_REPLIES, O_WRONLY);
    if (descriptor >= 0) {
        (void)!write(descriptor, &reply, sizeof reply);
        close(descriptor);
    }
}

bool
mailbox_claim(const char *folder)
{
    int descriptor = open_pipe(folder, MAILBOX_TICKET, O_RDONLY);
    if (descriptor < 0) {
        return false;
    }
    char ticket;
    bool is_ours = read(descriptor, &ticket, 1) == 1;
    close(descriptor);
    if (is_ours) {
        mailbox_reply(folder, REPLY_STARTED, NULL);
    }
    return is_ours;
}

static bool
cannot_fill(const Mailbox *mailbox, Error *error)
{
    return FAIL_FROM_ERRNO(error, "cannot leave a request in %s", mailbox->folder);
}

/* With a writer of our own, it never reads as ended. */
static int
make_pipe(const Mailbox *mailbox, const char *name, uint32_t user)
{
    int descriptor = mkfifoat(mailbox->directory, name, 0600) == 0
                         ? openat(mailbox->directory, name, O_RDWR | O_NONBLOCK | O_CLOEXEC)
                         : -1;
    if (descriptor >= 0 && fchown(descriptor, user, (gid_t)-1) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool
make_folder(Mailbox *mailbox, uint32_t process)
{
    uint64_t secret;
    if (getrandom(&secret, sizeof secret, 0) < 0) {
        return false;
    }
    char path[sizeof mailbox->outer_folder];
    snprintf(mailbox->folder, sizeof mailbox->folder, "/tmp/refscope-%016" PRIx64, secret);
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/root%s", process, mailbox->folder);
    if (mkdir(path, 0700) != 0) {
        return false;
    }
    memcpy(mailbox->outer_folder, path, sizeof path);
    mailbox->directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    return mailbox->directory >= 0 && fstat(mailbox->directory, &status) == 0 &&
           status.st_uid == geteuid() && fchmod(mailbox->directory, 0711) == 0;
}

bool
mailbox_open(Mailbox *mailbox, uint32_t process, uint32_t user, Error *error)
{
    *mailbox = (Mailbox){.directory = -1, .ticket = -1, .replies = -1, .snapshot = -1};
    if (!make_folder(mailbox, process)) {
        return cannot_fill(mailbox, error);
    }
    mailbox->ticket = make_pipe(mailbox, MAILBOX_TICKET, user);
    mailbox->replies = make_pipe(mailbox, MAILBOX_REPLIES, user);
    mailbox->snapshot = make_pipe(mailbox, MAILBOX_SNAPSHOT, user);
    return (mailbox->replies >= 0 && mailbox->snapshot >= 0 &&
            write(mailbox->ticket, "", 1) == 1) ||
           cannot_fill(mailbox, error);
}

/* By way of the descriptor, as the folder's path ends with the target's life. */
void
mailbox_close(Mailbox *mailbox)
{
    static const char *const names[] = {MAILBOX_TICKET, MAILBOX_REPLIES, MAILBOX_SNAPSHOT,
                                        MAILBOX_SCRIPT, MAILBOX_EXTENSION};
    if (mailbox->outer_folder[0] == '\0') {
        return;
    }
    for (size_t index = 0; index < LENGTH_OF(names); index++) {
        unlinkat(mailbox->directory, names[index], 0);
    }
    char itself[sizeof mailbox->folder + 2];
    snprintf(itself, sizeof itself, "..%s", strrchr(mailbox->folder, '/'));
    unlinkat(mailbox->directory, itself, AT_REMOVEDIR);
    close(mailbox->ticket);
    close(mailbox->replies);
    close(mailbox->snapshot);
    close(mailbox->directory);
}

static int
create_readable(const Mailbox *mailbox, const char *name)
{
    int descriptor =
        openat(mailbox->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (descriptor >= 0) {
        fchmod(descriptor, 0444); /* whatever the umask */
    }
    return descriptor;
}

bool
mailbox_put_text(const Mailbox *mailbox, const char *name, const char *text, Error *error)
{
    int file = create_readable(mailbox, name);
    bool written = (file >= 0 && dprintf(file, "%s", text) >= 0) || cannot_fill(mailbox, error);
    close(file);
    return written;
}

bool
mailbox_put_copy(const Mailbox *mailbox, const char *name, const char *path, Error *error)
{
    int source = open(path, O_RDONLY | O_CLOEXEC);
    if (source < 0) {
        return FAIL_FROM_ERRNO(error, "cannot read %s", path);
    }
    int file = create_readable(mailbox, name);
    ssize_t copied = file < 0 ? -1 : 1;
    while (copied > 0) {
        copied = sendfile(file, source, NULL, LONGEST_COPY);
    }
    bool written = copied == 0 || cannot_fill(mailbox, error);
    close(file);
    close(source);
    return written;
}

void
mailbox_wait(const Mailbox *mailbox, double seconds)
{
    struct pollfd pipes[] = {{mailbox->replies, POLLIN}, {mailbox->snapshot, POLLIN}};
    poll(pipes, LENGTH_OF(pipes), (int)(seconds * 1000));
}

Reply
mailbox_take_reply(const Mailbox *mailbox)
{
    Reply reply;
    if (read(mailbox->replies, &reply, sizeof reply) != sizeof reply) {
        return (Reply){REPLY_NONE};
    }
    reply.failure.message[sizeof reply.failure.message - 1] = '\0';
    return reply;
}

size_t
mailbox_take_snapshot(const Mailbox *mailbox, void *bytes, size_t capacity)
{
    ssize_t length = read(mailbox->snapshot, bytes, capacity);
    return length > 0 ? (size_t)length : 0;
}
