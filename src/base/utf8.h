/* UTF-8, one character at a time. libc's converters follow the locale, which inside a user's
 * process is not ours to set. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    UTF8_LONGEST = 4,
};

/* Returns how many of the `length` (at least 1) bytes make the first character, or 0 if they are
 * not well formed: cut off, overlong, a surrogate, or past U+10FFFF. */
size_t utf8_decode(const char *text, size_t length, uint32_t *character);

/* Returns how many bytes it wrote. */
size_t utf8_encode(uint32_t character, char bytes[UTF8_LONGEST]);
