#include "base/names.h"

#include <string.h>

void
names_init(Names *names, Arena *arena)
{
    *names = (Names){.by_hash = {.arena = arena}};
    names_add_text(names, "");
}

Name
names_add(Names *names, const char *text, size_t length)
{
    Arena *arena = names->by_hash.arena;
    /* Texts whose hashes collide take successive keys. */
    for (uint64_t key = hash_bytes(0, text, length);; key++) {
        Name *name = map_slot(&names->by_hash, key);
        if (*name == MAP_ABSENT) {
            ARRAY_PUSH(arena, &names->texts, arena_copy_text(arena, text, length));
            return *name = (Name)names->texts.count - 1;
        }
        const char *known = names_text(names, *name);
        if (strncmp(known, text, length) == 0 && known[length] == '\0') {
            return *name;
        }
    }
}

Name
names_add_text(Names *names, const char *text)
{
    return names_add(names, text, strlen(text));
}
