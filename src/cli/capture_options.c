#include "cli/capture_options.h"

#include <inttypes.h>

const char *
output_name(const Invocation *invocation, uint64_t process)
{
    if (option_given(invocation, "output")) {
        return option_text(invocation, "output");
    }
    Output name = {.arena = invocation->arena};
    output_format(&name, "refscope-%" PRIu64 ".snapshot", process);
    return output_collected(&name);
}
