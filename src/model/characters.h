/* Classes of characters. Beyond ASCII they go by Unicode's blocks and not by its full database,
 * which is enough to take any script's letters and to catch what a word processor slips in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As str.isprintable(), but true of unassigned characters. */
bool character_is_printable(uint32_t character);
bool character_is_symbol(uint32_t character);

/* Also a no-break space, as text pasted from a web page has, and a byte order mark. */
static inline bool
character_is_space(uint32_t character)
{
    return character == ' ' || character == '\t' || character == '\f' || character == 0xA0 ||
           character == 0xFEFF;
}

static inline bool
character_is_in_names(uint32_t character)
{
    if (character >= 0x80) {
        return character_is_printable(character) && !character_is_symbol(character);
    }
    return (character | 0x20) - 'a' < 26 || character - '0' < 10 || character == '_';
}
