#include "model/characters.h"

#include "base/array.h"

typedef struct {
    uint32_t first, last;
} Range;

/* Controls, spaces other than ' ', format characters, surrogates and private use. */
static const Range unprintable[] = {
    {0x00, 0x1F},       {0x7F, 0xA0},        {0xAD, 0xAD},     {0x600, 0x605},   {0x61C, 0x61C},
    {0x1680, 0x1680},   {0x180E, 0x180E},    {0x2000, 0x200F}, {0x2028, 0x202F}, {0x205F, 0x206F},
    {0x3000, 0x3000},   {0xD800, 0xF8FF},    {0xFEFF, 0xFEFF}, {0xFFF0, 0xFFFB}, {0xFFFE, 0xFFFF},
    {0xE0000, 0xE00FF}, {0xE01F0, 0x10FFFF},
};

/* Punctuation, currencies, arrows, mathematics, shapes and emoji. */
static const Range symbols[] = {
    {0xA1, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},     {0xB8, 0xB9},
    {0xBB, 0xBF},     {0xD7, 0xD7},     {0xF7, 0xF7},     {0x2010, 0x205E},
    {0x20A0, 0x20CF}, {0x2190, 0x2BFF}, {0x3001, 0x3004}, {0x3008, 0x3020},
    {0xFF01, 0xFF0F}, {0xFF1A, 0xFF20}, {0xFFFC, 0xFFFD}, {0x1F000, 0x1FAFF},
};

static bool
is_in(const Range *ranges, size_t count, uint32_t character)
{
    for (size_t index = 0; index < count && ranges[index].first <= character; index++) {
        if (character <= ranges[index].last) {
            return true;
        }
    }
    return false;
}

bool
character_is_printable(uint32_t character)
{
    return !is_in(unprintable, LENGTH_OF(unprintable), character);
}

bool
character_is_symbol(uint32_t character)
{
    return is_in(symbols, LENGTH_OF(symbols), character);
}
