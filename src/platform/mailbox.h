/* The mailbox: how `refscope attach` and its target, who may be different users with different
 * views of the file system, talk to each other.
 *
 * It is a folder in the target's /tmp that belongs to the attacher. It holds what the target has to
 * load, and three pipes that only the target's user can open: for a ticket, for replies and for the
 * snapshot. The target creates no file, and the attacher opens none that the target could have
 * replaced. A request stands for just as long as the attacher keeps the pipes open. */
#pragma once

#include "base/arena.h"

#include <limits.h>
#include <stdint.h>

#define MAILBOX_SCRIPT "request.py"
#define MAILBOX_EXTENSION "refscope-attach.so"
#define MAILBOX_SNAPSHOT "snapshot"

typedef enum {
    REPLY_NONE,
    REPLY_STARTED,
    REPLY_SUCCEEDED,
    REPLY_FAILED,
} ReplyKind;

/* Small enough to cross a pipe in one piece. */
typedef struct {
    ReplyKind kind;
    Error failure;
} Reply;

/* ---- The target's side. Nothing here blocks or allocates. ---- */

/* Takes the ticket and replies REPLY_STARTED. A request may arrive by two roads, or after the
 * attacher has given up: this succeeds at most once, and only in time. */
bool mailbox_claim(const char *folder);

bool mailbox_is_open(const char *folder);
void mailbox_reply(const char *folder, ReplyKind kind, const Error *failure);

/* ---- The attacher's side ---- */

typedef struct {
    char folder[64];       /* as the target sees it */
    char outer_folder[96]; /* as we do; empty until it exists */
    int directory, ticket, replies, snapshot;
} Mailbox;

/* mailbox_close() must follow, even after a failure. */
bool mailbox_open(Mailbox *mailbox, uint32_t process, uint32_t user, Error *error);
void mailbox_close(Mailbox *mailbox);

/* Add a file that anyone who knows the folder's name can read. */
bool mailbox_put_text(const Mailbox *mailbox, const char *name, const char *text, Error *error);
bool mailbox_put_copy(const Mailbox *mailbox, const char *name, const char *path, Error *error);

/* Returns early when there is a reply or some of the snapshot to take. */
void mailbox_wait(const Mailbox *mailbox, double seconds);

/* Neither waits. The second returns how many bytes it took. */
Reply mailbox_take_reply(const Mailbox *mailbox);
size_t mailbox_take_snapshot(const Mailbox *mailbox, void *bytes, size_t capacity);
