/* Taking back a sys.remote_exec() request, for which Python has no call.
 *
 * A request that stays is not harmless, even with an empty script. A blocked process runs it when
 * the next signal comes, however much later, and runs the signal's handler inside it; so the
 * KeyboardInterrupt or SystemExit that the handler raises is lost. */
#include "cpython/dump/dump.h"

#if KNOWN_INTERPRETER && PYTHON_AT_LEAST(14)
#  include "cpython/compat.h"
#  include "platform/remote.h"

typedef struct {
    uint32_t process;
    const char *script;
    Arena *arena;
} Withdrawal;

/* 0 if it cannot be read. */
static uint64_t
read_pointer(const Remote *remote, uint64_t address)
{
    uint64_t pointer;
    return remote_read(remote, address, &pointer, sizeof pointer) ? pointer : 0;
}

/* Finding our own script's path shows both that the offsets are right and that the request is not
 * someone else's. */
static void
clear_request(const Remote *remote, const char *script)
{
    uint64_t runtime = remote_symbol(remote, "_PyRuntime");
    uint64_t interpreter =
        read_pointer(remote, runtime + offsetof(_PyRuntimeState, interpreters.main));
    uint64_t thread =
        read_pointer(remote, interpreter + offsetof(PyInterpreterState, threads.main));
    uint64_t address = thread + offsetof(PyThreadState, remote_debugger_support);
    _PyRemoteDebuggerSupport request;
    if (remote_read(remote, address, &request, sizeof request) && request.debugger_pending_call &&
        strncmp(request.debugger_script_path, script, sizeof request.debugger_script_path) == 0) {
        request.debugger_pending_call = 0;
        remote_write(remote, address + offsetof(_PyRemoteDebuggerSupport, debugger_pending_call),
                     &request.debugger_pending_call, sizeof request.debugger_pending_call);
    }
}

static bool
withdraw(void *context, Error *error)
{
    Withdrawal *withdrawal = context;
    withdrawal->arena = arena_new(NULL);
    Remote remote;
    if (!remote_open(&remote, withdrawal->arena, withdrawal->process, error)) {
        return false;
    }
    clear_request(&remote, withdrawal->script);
    remote_close(&remote);
    return true;
}

void
withdraw_remote_exec(uint32_t process, const char *script)
{
    Withdrawal withdrawal = {process, script};
    Error ignored; /* the process has ended */
    arena_protect(withdraw, &withdrawal, &ignored);
    arena_destroy(withdrawal.arena);
}

#else

void
withdraw_remote_exec(uint32_t process, const char *script)
{
    (void)process;
    (void)script;
}

#endif
