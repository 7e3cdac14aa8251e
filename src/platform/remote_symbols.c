/* Symbol lookup as the dynamic linker does it, by the GNU hash table, in another process's memory.
 * That memory may hold anything, so each loop has a bound. */
#include "platform/remote.h"

#include <elf.h>
#include <string.h>

enum {
    MOST_ENTRIES = 4096, /* of a dynamic section or a hash chain */
    LONGEST_NAME = 64,
};

typedef struct {
    uint64_t bias; /* from the addresses in the file to those in memory */
    uint64_t hash_table, symbols, names;
} Image;

#define READ_ITEM(remote, base, index, item) \
    remote_read(remote, (base) + (uint64_t)(index) * sizeof *(item), item, sizeof *(item))

/* Returns the address of the dynamic section, or 0. */
static uint64_t
find_dynamic_section(const Remote *remote, uint64_t start, Image *image)
{
    Elf64_Ehdr header;
    if (!READ_ITEM(remote, start, 0, &header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64) {
        return 0;
    }
    Elf64_Phdr segment;
    uint64_t dynamic = 0;
    for (int index = 0;
         index < header.e_phnum && READ_ITEM(remote, start + header.e_phoff, index, &segment);
         index++) {
        if (segment.p_type == PT_LOAD && segment.p_offset == 0) {
            image->bias = start - segment.p_vaddr;
        }
        dynamic = segment.p_type == PT_DYNAMIC ? segment.p_vaddr : dynamic;
    }
    return dynamic ? image->bias + dynamic : 0;
}

static bool
read_image(const Remote *remote, uint64_t start, Image *image)
{
    *image = (Image){0};
    uint64_t dynamic = find_dynamic_section(remote, start, image);
    Elf64_Dyn entry;
    for (int index = 0; dynamic != 0 && index < MOST_ENTRIES &&
                        READ_ITEM(remote, dynamic, index, &entry) && entry.d_tag != DT_NULL;
         index++) {
        /* glibc relocates these in place, and musl does not. */
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < start ? image->bias : 0);
        image->hash_table = entry.d_tag == DT_GNU_HASH ? address : image->hash_table;
        image->symbols = entry.d_tag == DT_SYMTAB ? address : image->symbols;
        image->names = entry.d_tag == DT_STRTAB ? address : image->names;
    }
    return image->hash_table != 0 && image->symbols != 0 && image->names != 0;
}

static uint32_t
gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name != '\0'; name++) {
        hash = hash * 33 + (uint8_t)*name;
    }
    return hash;
}

static uint64_t
address_if_named(const Remote *remote, const Image *image, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    char found[LONGEST_NAME];
    size_t size = SMALLER(strlen(name) + 1, sizeof found);
    bool matches = READ_ITEM(remote, image->symbols, index, &symbol) &&
                   symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC &&
                   remote_read(remote, image->names + symbol.st_name, found, size) &&
                   memcmp(found, name, size) == 0;
    return matches ? image->bias + symbol.st_value : 0;
}

static uint64_t
look_up(const Remote *remote, const Image *image, const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } table;
    if (!READ_ITEM(remote, image->hash_table, 0, &table) || table.bucket_count == 0) {
        return 0;
    }
    uint64_t buckets = image->hash_table + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + table.bucket_count * sizeof(uint32_t);
    uint32_t first, link = 0;
    if (!READ_ITEM(remote, buckets, gnu_hash(name) % table.bucket_count, &first) || first == 0) {
        return 0;
    }
    uint64_t address = 0;
    /* The low bit of a link marks the end of its chain. */
    for (uint32_t index = first; address == 0 && link % 2 == 0 && index - first < MOST_ENTRIES &&
                                 READ_ITEM(remote, chains, index - table.first_symbol, &link);
         index++) {
        address = address_if_named(remote, image, index, name);
    }
    return address;
}

uint64_t
remote_symbol(const Remote *remote, const char *name)
{
    ARRAY_EACH (mapping, &remote->mappings) {
        bool may_be_code = mapping->offset == 0 && mapping->path[0] == '/' &&
                           strncmp(mapping->path, "/dev/", 5) != 0;
        Image image;
        uint64_t address = may_be_code && read_image(remote, mapping->start, &image)
                               ? look_up(remote, &image, name)
                               : 0;
        if (address != 0) {
            return address;
        }
    }
    return 0;
}
