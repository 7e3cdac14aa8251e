/* What a reference is called and whether it counts, in one word: 2 bits of strength, 4 of kind and
 * 26 of operand. These numbers are part of the file format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t Label;

typedef enum {
    STRENGTH_OWNED,    /* included in the target's count. Only these keep anything alive */
    STRENGTH_BORROWED, /* a pointer that relies on someone else's reference */
    STRENGTH_WEAK,
    STRENGTH_COUNT,
} Strength;

typedef enum {
    /* The operand is a position. */
    LABEL_INDEX,  /* sequence[3] */
    LABEL_OPAQUE, /* the nth thing that tp_traverse reported; nothing more is known */
    /* The operand is a Name; NO_NAME where it is the user's data or there is none. */
    LABEL_ATTRIBUTE, /* object.name */
    LABEL_GLOBAL,    /* a module's variable */
    LABEL_LOCAL,     /* a frame's variable */
    LABEL_CLOSURE,   /* from a function's closure to the cell of a free variable */
    LABEL_VALUE,     /* mapping[key] */
    LABEL_KEY,       /* the key itself */
    LABEL_MEMBER,    /* of a set */
    LABEL_INTERNAL,  /* a C field that Python cannot spell, such as "lru_cache" */
    LABEL_IMPLIED,   /* an attribute that Python follows unasked: __dict__, cell_contents */
    LABEL_CONTEXT,   /* an attribute that leads back to a definition: __class__, __globals__ */
    LABEL_KIND_COUNT,
} LabelKind;

enum {
    LABEL_OPERAND_BITS = 26,
    LABEL_STRENGTH_SHIFT = 30,
    /* Stands for this position and every later one. */
    LABEL_LAST_POSITION = (1 << LABEL_OPERAND_BITS) - 1,
};

static inline bool
label_kind_is_named(LabelKind kind)
{
    return kind >= LABEL_ATTRIBUTE;
}

/* An owned reference. An operand that does not fit is lost, never wrapped. */
static inline Label
label_new(LabelKind kind, uint64_t operand)
{
    if (operand > LABEL_LAST_POSITION) {
        operand = label_kind_is_named(kind) ? 0 : LABEL_LAST_POSITION;
    }
    return (Label)kind << LABEL_OPERAND_BITS | (Label)operand;
}

/* `label` must be an owned one. */
static inline Label
label_with_strength(Label label, Strength strength)
{
    return label | (Label)strength << LABEL_STRENGTH_SHIFT;
}

static inline Strength
label_strength(Label label)
{
    return (Strength)(label >> LABEL_STRENGTH_SHIFT);
}

static inline LabelKind
label_kind(Label label)
{
    return (LabelKind)(label >> LABEL_OPERAND_BITS & 0xF);
}

static inline uint32_t
label_operand(Label label)
{
    return label & LABEL_LAST_POSITION;
}

static inline const char *
strength_name(Strength strength)
{
    return strength == STRENGTH_OWNED ? "owned" : strength == STRENGTH_WEAK ? "weak" : "borrowed";
}
