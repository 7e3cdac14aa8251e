#include "platform/graphviz.h"

#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STREAM_COUNT = 3,
};

/* The child's standard streams are files in memory. Unlike pipes, they cannot fill up and leave
 * each side waiting for the other. */
typedef struct {
    int streams[STREAM_COUNT];
    const char *program, *format, *source;
    Output *image;
} Drawing;

/* If this process lacks a standard stream, a new file could take its number, and be overwritten
 * while the child's streams are put in place. */
static int
open_memory_file(void)
{
    int low = memfd_create("graphviz", MFD_CLOEXEC);
    if (low < 0) {
        return -1;
    }
    int high = fcntl(low, F_DUPFD_CLOEXEC, STREAM_COUNT);
    close(low);
    return high;
}

static bool
open_streams(Drawing *drawing, Error *error)
{
    for (int index = 0; index < STREAM_COUNT; index++) {
        drawing->streams[index] = open_memory_file();
        if (drawing->streams[index] < 0) {
            return FAIL_FROM_ERRNO(error, "cannot run Graphviz");
        }
    }
    NewFile input = {.descriptor = drawing->streams[STDIN_FILENO], .path = "Graphviz's input"};
    return new_file_write(&input, drawing->source, strlen(drawing->source), error) &&
           lseek(input.descriptor, 0, SEEK_SET) == 0;
}

static bool
start(const Drawing *drawing, pid_t *child, Error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int index = 0; index < STREAM_COUNT; index++) {
        posix_spawn_file_actions_adddup2(&actions, drawing->streams[index], index);
    }
    const char *arguments[] = {drawing->program, "-T", drawing->format, NULL};
    int code = posix_spawnp(child, drawing->program, &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = code;
    if (code == ENOENT) {
        error_set(error, ERROR_SYSTEM,
                  "drawing needs Graphviz, and `%s` was not found: install the graphviz package, "
                  "or write a .dot file, which works without it",
                  drawing->program);
        error->system_code = code;
        return false;
    }
    return code == 0 || FAIL_FROM_ERRNO(error, "cannot run %s", drawing->program);
}

/* Where the program ignores SIGCHLD there is no status to be had, and the output has to tell. */
static bool
has_succeeded(const Drawing *drawing, pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0 && lseek(drawing->streams[STDOUT_FILENO], 0, SEEK_END) > 0;
}

static bool
pass_on_complaint(const Drawing *drawing, Error *error)
{
    char complaint[200] = "";
    if (pread(drawing->streams[STDERR_FILENO], complaint, sizeof complaint - 1, 0) <= 0) {
        return FAIL(error, ERROR_INPUT, "%s drew nothing, and did not say why", drawing->program);
    }
    return FAIL(error, ERROR_INPUT, "%s failed: %.*s", drawing->program,
                (int)strcspn(complaint, "\n"), complaint);
}

static bool
draw(void *context, Error *error)
{
    Drawing *drawing = context;
    pid_t child;
    if (!open_streams(drawing, error) || !start(drawing, &child, error)) {
        return false;
    }
    if (!has_succeeded(drawing, child)) {
        return pass_on_complaint(drawing, error);
    }
    OpenFile picture = {drawing->streams[STDOUT_FILENO], "Graphviz's output"};
    lseek(picture.descriptor, 0, SEEK_SET);
    char block[4096];
    for (size_t length = sizeof block; length == sizeof block;) {
        if (!file_read(&picture, block, sizeof block, &length, error)) {
            return false;
        }
        output_bytes(drawing->image, block, length);
    }
    return true;
}

bool
graphviz_draw(Output *image, const char *program, const char *format, const char *source,
              Error *error)
{
    Drawing drawing = {{-1, -1, -1}, program, format, source, image};
    bool drawn = arena_protect(draw, &drawing, error);
    for (int index = 0; index < STREAM_COUNT && drawing.streams[index] >= 0; index++) {
        close(drawing.streams[index]);
    }
    return drawn;
}
