#include "platform/streamed_file.h"

#include "platform/file.h"

typedef struct {
    NewFile file;
    Output output;
    Producer *produce;
    void *context;
    Error *error;
    bool failed;
} Saving;

static ssize_t
store(void *cookie, const char *bytes, size_t length)
{
    Saving *saving = cookie;
    saving->failed = saving->failed || !new_file_write(&saving->file, bytes, length, saving->error);
    return (ssize_t)length;
}

static bool
fill(void *context, Error *error)
{
    Saving *saving = context;
    saving->output.stream = fopencookie(saving, "w", (cookie_io_functions_t){.write = store});
    if (saving->output.stream == NULL) {
        arena_out_of_memory();
    }
    return saving->produce(saving->context, &saving->output, error) &&
           output_flush(&saving->output, error) && !saving->failed;
}

bool
file_save_streamed(Arena *arena, const char *path, Producer *produce, void *context, Error *error)
{
    Saving saving = {
        .output = {.arena = arena}, .produce = produce, .context = context, .error = error};
    if (!new_file_open(&saving.file, path, error)) {
        return false;
    }
    saving.failed = !arena_protect(fill, &saving, error);
    if (saving.output.stream != NULL) {
        fclose(saving.output.stream);
    }
    if (saving.failed) {
        new_file_discard(&saving.file);
    }
    return !saving.failed && new_file_commit(&saving.file, error);
}
