/* libFuzzer's entry to the model: any bytes are a program. Run it with `make fuzz-model`. */
#include "../c/model_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    run_checked((const char *)bytes, length, (unsigned)length);
    return 0;
}
