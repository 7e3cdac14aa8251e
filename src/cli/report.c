#include "cli/ask.h"

#include "platform/file.h"
#include "platform/progress.h"
#include "report/html.h"

typedef struct {
    Heap *heap;
    const char *title;
    Output html;
} Page;

static bool
write_page(void *context, Error *error)
{
    (void)error;
    Page *page = context;
    report_html(&page->html, page->heap, page->title);
    return true;
}

static bool
save_page(const Invocation *invocation, const char *path, Error *error)
{
    if (option_given(invocation, "json") || option_given(invocation, "limit")) {
        return FAIL(error, ERROR_INPUT, "--html goes with neither --json nor --limit");
    }
    const char *source = invocation->operands[0];
    Heap *heap = file_check_writable(path, error) ? open_heap(invocation, source, error) : NULL;
    if (heap == NULL) {
        return false;
    }
    const char *slash = strrchr(source, '/');
    Page page = {heap, slash ? slash + 1 : source, {.arena = invocation->arena}};
    return with_progress("making the page", write_page, &page, error) &&
           file_save(path, page.html.bytes, page.html.length, error);
}

static bool
run(Invocation *invocation, Error *error)
{
    const char *page = option_text(invocation, "html");
    return page ? save_page(invocation, page, error)
                : ask(invocation, answer_report, (Question){0}, error);
}

const Command report_command = {
    .name = "report",
    .usage = "SNAP",
    .summary = "What holds the memory, what is garbage, what is unaccounted for?",
    .options = {JSON_OPTION,
                LIMIT_OPTION,
                {"html", 0, "FILE", "write a page to explore in a browser, instead of printing"}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
