/* The tables and the text handling of src/base. */
#include "check.h"

#include "base/address_table.h"
#include "base/names.h"
#include "base/utf8.h"
#include "report/json.h"
#include "report/text.h"

/* The radix table must agree with a hash map, for any mix of spacings in any order. */
static void
check_address_table(Arena *arena, uint64_t seed)
{
    const uint32_t lookups = 20000;
    AddressTable table;
    address_table_init(&table, arena);
    Map expected = {.arena = arena};
    uint64_t *addresses = ALLOCATE(arena, uint64_t, lookups);
    uint32_t count = 0;
    for (uint32_t lookup = 0; lookup < lookups; lookup++) {
        uint64_t spacing = 8U << random_below(&seed, 12);
        uint64_t address =
            ((uint64_t)random_below(&seed, 3) << 45) + spacing * random_below(&seed, 999);
        CHECK(address_table_find(&table, addresses, address) == map_get(&expected, address));
        uint32_t *slot = address_table_slot(&table, addresses, address);
        if (*slot == 0) {
            addresses[count] = address;
            *map_slot(&expected, address) = count;
            *slot = ++count;
        }
        CHECK(*slot - 1 == map_get(&expected, address));
    }
}

static void
check_names(Arena *arena)
{
    Names names;
    names_init(&names, arena);
    CHECK(names_add_text(&names, "") == NO_NAME);
    CHECK(names_add(&names, "abc", 2) == 1);
    CHECK(names_add_text(&names, "abc") == 2);
    CHECK(names_add_text(&names, "ab") == 1);
    CHECK_TEXT(names_text(&names, 1), "ab");
}

static void
check_utf8(void)
{
    for (uint32_t character = 0; character <= 0x10FFFF; character++) {
        char bytes[UTF8_LONGEST];
        uint32_t decoded = 0;
        size_t length = utf8_encode(character, bytes);
        bool is_surrogate = character >= 0xD800 && character <= 0xDFFF;
        CHECK(utf8_decode(bytes, length, &decoded) == (is_surrogate ? 0 : length));
        CHECK(is_surrogate || decoded == character);
        CHECK(length == 1 || utf8_decode(bytes, length - 1, &decoded) == 0);
    }
    uint32_t ignored;
    CHECK(utf8_decode("\xC0\x80", 2, &ignored) == 0);
    CHECK(utf8_decode("\xF4\x90\x80\x80", 4, &ignored) == 0);
}

static void
check_escapes(Arena *arena)
{
    const char *hostile = "é\n\033[0m\xFF\xC2\x9B</\"\\";
    Output text = {.arena = arena}, json = {.arena = arena};
    output_escaped(&text, hostile);
    CHECK_TEXT(output_collected(&text), "é\\n\\x1b[0m\\xff\\x9b</\"\\");
    json_string(&(Json){.output = &json}, NULL, hostile);
    CHECK_TEXT(output_collected(&json), "\"é\\u000a\\u001b[0m\\ufffd\\u009b\\u003c/\\\"\\\\\"");
}

static void
check_figures(Arena *arena)
{
    Output output = {.arena = arena};
    output_integer(&output, INT64_MIN);
    output_integer(&output, 0);
    output_integer(&output, 10);
    CHECK_TEXT(output_collected(&output), "-9223372036854775808010");
    CHECK_TEXT(grouped(-1204311).text, "-1,204,311");
    CHECK_TEXT(with_sign(grouped(999)).text, "+999");
    CHECK_TEXT(readable_size(999).text, "999 B");
    CHECK_TEXT(readable_size(999950).text, "1.0 MB");
    CHECK_TEXT(readable_size(INT64_MIN).text, "-9.2 EB");
}

static bool
check_all(void *context, Error *error)
{
    (void)error;
    Arena *arena = *(Arena **)context = arena_new(NULL);
    for (uint64_t seed = 0; seed < 5; seed++) {
        check_address_table(arena, seed);
    }
    check_names(arena);
    check_utf8();
    check_escapes(arena);
    check_figures(arena);
    ALLOCATE(arena, uint64_t, SIZE_MAX / 4);
    return true;
}

int
main(void)
{
    Arena *arena = NULL;
    Error error;
    CHECK(!arena_protect(check_all, (void *)&arena, &error) && error.kind == ERROR_MEMORY);
    arena_destroy(arena);
    return 0;
}
