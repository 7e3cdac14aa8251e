#include "base/utf8.h"

/* The least character that needs each length. */
static const uint32_t least_character[] = {0, 0, 0x80, 0x800, 0x10000};

size_t
utf8_decode(const char *text, size_t length, uint32_t *character)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *character = bytes[0];
        return 1;
    }
    size_t needed = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || needed > length) {
        return 0;
    }
    uint32_t value = bytes[0] & (0x7FU >> needed);
    for (size_t index = 1; index < needed; index++) {
        if ((bytes[index] & 0xC0) != 0x80) {
            return 0;
        }
        value = value << 6 | (bytes[index] & 0x3F);
    }
    if (value < least_character[needed] || value > 0x10FFFF ||
        (value >= 0xD800 && value <= 0xDFFF)) {
        return 0;
    }
    *character = value;
    return needed;
}

size_t
utf8_encode(uint32_t character, char bytes[UTF8_LONGEST])
{
    size_t length = UTF8_LONGEST;
    while (character < least_character[length]) {
        length--;
    }
    for (size_t index = length - 1; index > 0; index--, character >>= 6) {
        bytes[index] = (char)(0x80 | (character & 0x3F));
    }
    bytes[0] = (char)(length == 1 ? character : (0xFF00U >> length) | character);
    return length;
}
