/* gdb serves only to stop the threads and make the calls. It is given addresses, and reads no
 * library's symbols, which is most of what makes attaching slow. */
#include "platform/gdb.h"

#include "base/output.h"
#include "platform/background.h"
#include "platform/coprocess.h"
#include "platform/process.h"

#include <dlfcn.h>
#include <inttypes.h>

#define SUCCEEDED "@succeeded"
#define FINISHED "@finished"

/* Seconds for which the process runs between tries, so that it is not stopped most of the time. */
#define FIRST_PAUSE 0.01
#define LONGEST_PAUSE 0.25

/* An older gdb rejects some of these, which does no harm. Signals go straight to the program;
 * we are told of those that a Python program is likely to be waiting for. */
static const char preferences[] = "set prompt\n"
                                  "set confirm off\n"
                                  "set width 0\n"
                                  "set height 0\n"
                                  "set auto-load off\n"
                                  "set auto-solib-add off\n"
                                  "set debuginfod enabled off\n"
                                  "set print thread-events off\n"
                                  "set language c\n"
                                  "handle all nostop noprint pass\n"
                                  "handle SIGINT SIGTERM SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGALRM "
                                  "nostop print pass\n";

/* gdb before 14 cannot write the vector registers of a CPU with AMX, and would find that out only
 * when putting them back after a call. So it must show that it can, while nothing is at stake. */
#ifdef __x86_64__
#  define FLIP_A_VECTOR_BIT "set var $xmm15.v2_int64[0] = $xmm15.v2_int64[0] ^ 1\n"
#else
#  define FLIP_A_VECTOR_BIT ""
#endif

typedef struct {
    const Remote *remote;
    Arena *arena;
    const RemoteCall *call;
    double deadline;
    Coprocess gdb;
    bool saw_signal;
} Session;

static bool
become_gdb(void *unused, Error *error)
{
    (void)unused;
    return process_replace((const char *[]){"gdb", "-nx", "-quiet", "-readnever", NULL}, error);
}

/* Runs commands as one block, which gdb reads whole and abandons at its first error. */
static bool
execute(Session *session, const char *commands, Error *error)
{
    Output block = {.arena = session->arena};
    output_format(&block, "if 1\n%secho \\n" SUCCEEDED "\\n\nend\necho \\n" FINISHED "\\n\n",
                  commands);
    coprocess_say(&session->gdb, output_collected(&block));
    const char *last = "", *line = "";
    while (line != NULL && strstr(line, FINISHED) == NULL) {
        last = line[0] != '\0' ? line : last;
        session->saw_signal |= strstr(line, "received signal") != NULL;
        line = coprocess_hear(&session->gdb, session->deadline);
    }
    uint32_t process = session->remote->process;
    if (line == NULL && !session->gdb.reader.at_end) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "no answer from gdb about process %" PRIu32 " in time; try a longer --timeout",
                    process);
    }
    if (strstr(last, "cannot start gdb") != NULL) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "reaching process %" PRIu32 " takes gdb (%s); install it, or call "
                    "refscope.dump_on_signal() in the program",
                    process, last);
    }
    return strcmp(last, SUCCEEDED) == 0 ||
           FAIL(error, ERROR_UNSUPPORTED, "gdb could not call into process %" PRIu32 ": %s",
                process, last);
}

static bool
stop_at_safe_point(Session *session, Error *error)
{
    char attach[32];
    snprintf(attach, sizeof attach, "attach %" PRIu32 "\n", session->remote->process);
    double pause = FIRST_PAUSE;
    while (execute(session, attach, error)) {
        if (remote_can_call(session->remote)) {
            return true;
        }
        if (!execute(session, "detach\n", error)) {
            break;
        }
        clock_sleep(pause);
        pause = SMALLER(2 * pause, LONGEST_PAUSE);
        if (clock_seconds() + pause > session->deadline) {
            return FAIL(error, ERROR_UNSUPPORTED,
                        "process %" PRIu32 " was inside the C library whenever gdb stopped it, "
                        "where a call is not safe; try a longer --timeout",
                        session->remote->process);
        }
    }
    return false;
}

/* Each function that the script calls becomes a variable of gdb's. */
static bool
define_functions(Output *script, const Remote *remote, Error *error)
{
    static const struct {
        const char *name, *type;
    } functions[] = {
        {"__errno_location", "int *(*)(void)"}, {"malloc", "char *(*)(unsigned long)"},
        {"free", "void (*)(char *)"},           {"dlopen", "void *(*)(char *, int)"},
        {"dlsym", "void *(*)(void *, char *)"}, {"dlerror", "char *(*)(void)"},
    };
    for (size_t index = 0; index < LENGTH_OF(functions); index++) {
        uint64_t address = remote_symbol(remote, functions[index].name);
        if (address == 0) {
            return FAIL(error, ERROR_UNSUPPORTED,
                        "process %" PRIu32 " has no %s(), and so cannot load refscope",
                        remote->process, functions[index].name);
        }
        output_format(script, "set $%s = (%s) %#" PRIx64 "\n", functions[index].name,
                      functions[index].type, address);
    }
    return true;
}

/* Every byte is escaped, so no path can become a command. */
static void
store_text(Output *script, const char *text)
{
    output_format(script, "set var {char[%zu]} $text = \"", strlen(text) + 1);
    for (; *text != '\0'; text++) {
        output_format(script, "\\%03o", (uint8_t)*text);
    }
    output_text(script, "\"\n");
}

/* Leaves errno as it was, as the thread may have been just about to read it. If nothing loads,
 * the loader's reason is made the last line, as an error of gdb's would be. */
static void
write_call(Output *script, const RemoteCall *call)
{
    size_t longest = LARGER(strlen(call->function), strlen(call->text));
    for (const char *const *library = call->libraries; *library != NULL; library++) {
        longest = LARGER(longest, strlen(*library));
    }
    output_format(script,
                  FLIP_A_VECTOR_BIT FLIP_A_VECTOR_BIT "set $where = $__errno_location()\n"
                                                      "set $errno = *$where\n"
                                                      "set $text = $malloc(%zu)\n"
                                                      "set $library = (void *) 0\n",
                  longest + 1);
    for (const char *const *library = call->libraries; *library != NULL; library++) {
        store_text(script, *library);
        output_format(script, "set $library = $library ? $library : $dlopen($text, %d)\n",
                      RTLD_NOW);
    }
    store_text(script, call->function);
    output_text(script, "set $function = $library ? $dlsym($library, $text) : $library\n");
    store_text(script, call->text);
    output_format(script,
                  "if $function\n"
                  "set $result = ((int (*)(char *, int)) $function)($text, %d)\n"
                  "else\n"
                  "set $reason = $dlerror()\n"
                  "end\n"
                  "call $free($text)\n"
                  "set var *$where = $errno\n"
                  "if !$function\n"
                  "printf \"%%s\\n\", $reason\n"
                  "echo " FINISHED "\\n\n"
                  "end\n"
                  "detach\n",
                  call->number);
}

static bool
converse(void *context, Error *error)
{
    Session *session = context;
    Output script = {.arena = session->arena};
    if (!define_functions(&script, session->remote, error) ||
        !coprocess_start(&session->gdb, session->arena, become_gdb, NULL, error)) {
        return false;
    }
    write_call(&script, session->call);
    coprocess_say(&session->gdb, preferences);
    return stop_at_safe_point(session, error) && execute(session, output_collected(&script), error);
}

bool
gdb_call(const Remote *remote, Arena *arena, const RemoteCall *call, double deadline, Error *error)
{
    uint32_t tracer = remote_status(remote->process).tracer;
    if (tracer != 0) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "process %" PRIu32 " is being traced by process %" PRIu32 "; detach that first",
                    remote->process, tracer);
    }
    Session session = {remote, arena, call, deadline};
    bool called = arena_protect(converse, &session, error);
    coprocess_end(&session.gdb); /* gdb detaches as it leaves */
    if (session.saw_signal) {
        /* Its C handler ran during our call, and gdb then put back the wait that it should have
         * ended. Python's handler would be put off until that wait is over. */
        clock_sleep(FIRST_PAUSE);
        remote_wake(remote->process, WAKE_FROM_ANY);
    }
    return called;
}
