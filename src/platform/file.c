#include "platform/file.h"

#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool
cannot_write(const NewFile *file, Error *error)
{
    return FAIL_FROM_ERRNO(error, "cannot write %s", file->path);
}

static bool
names_special_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Follows symbolic links, so that saving through one replaces its target and not the link. */
static const char *
final_path(const NewFile *file, char buffer[PATH_MAX])
{
    return realpath(file->path, buffer) ? buffer : file->path;
}

/* Picks an unused name beside the final one. */
static int
open_scratch(NewFile *file)
{
    char buffer[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", final_path(file, buffer));
    snprintf(file->scratch_path, sizeof file->scratch_path, "%s/.refscope-XXXXXX", dirname(folder));
    return mkostemp(file->scratch_path, O_CLOEXEC);
}

static int
open_nameless(const NewFile *file)
{
    char buffer[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", final_path(file, buffer));
    return open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

bool
new_file_open(NewFile *file, const char *path, Error *error)
{
    *file = (NewFile){.path = path, .in_place = names_special_file(path)};
    if (path[0] == '\0') {
        return FAIL(error, ERROR_INPUT, "the name of the file to write is empty");
    }
    file->descriptor = file->in_place ? open(path, O_WRONLY | O_CLOEXEC) : open_nameless(file);
    if (file->descriptor < 0 && errno == EOPNOTSUPP) { /* NFS, for one */
        file->descriptor = open_scratch(file);
    }
    return file->descriptor >= 0 || cannot_write(file, error);
}

bool
new_file_write(NewFile *file, const void *bytes, size_t length, Error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(file->descriptor, (const char *)bytes + done, length - done);
        if (written < 0 && errno != EINTR) {
            return cannot_write(file, error);
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* linkat() will not replace a file, so a nameless one takes a scratch name on its way. */
static bool
link_to_scratch(NewFile *file)
{
    int placeholder = open_scratch(file);
    if (placeholder < 0) {
        file->scratch_path[0] = '\0';
        return false;
    }
    close(placeholder);
    unlink(file->scratch_path);
    char source[sizeof "/proc/self/fd/2147483647" + 1];
    snprintf(source, sizeof source, "/proc/self/fd/%d", file->descriptor);
    return linkat(AT_FDCWD, source, AT_FDCWD, file->scratch_path, AT_SYMLINK_FOLLOW) == 0;
}

static bool
take_final_name(NewFile *file)
{
    char buffer[PATH_MAX];
    if ((file->scratch_path[0] == '\0' && !link_to_scratch(file)) ||
        rename(file->scratch_path, final_path(file, buffer)) != 0) {
        return false;
    }
    file->scratch_path[0] = '\0';
    return true;
}

bool
new_file_commit(NewFile *file, Error *error)
{
    bool committed = file->in_place || take_final_name(file) || cannot_write(file, error);
    new_file_discard(file);
    return committed;
}

void
new_file_discard(NewFile *file)
{
    close(file->descriptor);
    if (file->scratch_path[0] != '\0') {
        unlink(file->scratch_path);
    }
}

bool
file_save(const char *path, const void *bytes, size_t length, Error *error)
{
    NewFile file;
    if (!new_file_open(&file, path, error)) {
        return false;
    }
    if (!new_file_write(&file, bytes, length, error)) {
        new_file_discard(&file);
        return false;
    }
    return new_file_commit(&file, error);
}

bool
file_check_writable(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        return true; /* opening and closing it would hang up on its reader */
    }
    NewFile file;
    if (!new_file_open(&file, path, error)) {
        return false;
    }
    new_file_discard(&file);
    return true;
}

bool
file_open(OpenFile *file, const char *path, Error *error)
{
    *file = (OpenFile){.descriptor = open(path, O_RDONLY | O_CLOEXEC), .path = path};
    return file->descriptor >= 0 || FAIL_FROM_ERRNO(error, "cannot read %s", path);
}

bool
file_read(OpenFile *file, void *bytes, size_t length, size_t *length_read, Error *error)
{
    for (*length_read = 0; *length_read < length;) {
        ssize_t got = read(file->descriptor, (char *)bytes + *length_read, length - *length_read);
        if (got == 0) {
            break;
        }
        if (got < 0 && errno != EINTR) {
            return FAIL_FROM_ERRNO(error, "cannot read %s", file->path);
        }
        *length_read += got > 0 ? (size_t)got : 0;
    }
    return true;
}

void
file_close(OpenFile *file)
{
    close(file->descriptor);
}

size_t
file_read_regular(const char *path, void *bytes, size_t most)
{
    OpenFile file;
    Error ignored;
    size_t length = 0;
    if (!names_special_file(path) && file_open(&file, path, &ignored)) {
        length = file_read(&file, bytes, most, &length, &ignored) ? length : 0;
        file_close(&file);
    }
    return length;
}

uint64_t
stream_identity(FILE *stream)
{
    struct stat status;
    return fstat(fileno(stream), &status) == 0
               ? hash_word(hash_word(0, status.st_dev), status.st_ino)
               : 0;
}

bool
stream_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

bool
stream_wants_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return stream_is_terminal(stream) && (refusal == NULL || refusal[0] == '\0') &&
           (terminal == NULL || strcmp(terminal, "dumb") != 0);
}
