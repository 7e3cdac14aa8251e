/* A string table: each distinct text is stored once and known by a small number. */
#pragma once

#include "base/array.h"
#include "base/map.h"

typedef uint32_t Name;

/* The empty text, which every table has. */
#define NO_NAME ((Name)0)

typedef struct {
    ARRAY(const char *) texts;
    Map by_hash;
} Names;

void names_init(Names *names, Arena *arena);

/* `text` must hold no NUL byte. New names count up from 1. */
Name names_add(Names *names, const char *text, size_t length);
Name names_add_text(Names *names, const char *text);

/* The text is NUL-terminated and lives as long as the arena. */
static inline const char *
names_text(const Names *names, Name name)
{
    return names->texts.items[name];
}
