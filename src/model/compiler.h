/* Turns one line into instructions for a stack machine.
 *
 *   line       = [statement {";" statement} [";"]]
 *   statement  = "show" | "pass" | "import" names | "del" target {"," target}
 *              | {target "="} expressions
 *   expression = primary ["is" ["not"] primary]
 *   primary    = atom {"." NAME | "[" expressions "]" | "(" arguments ")"}
 *   atom       = NAME | STRING | ["-" | "+"] NUMBER | a list, tuple or dict display
 *
 * A target is a name, an attribute or a subscript. Only brackets make the compiler recurse, and
 * nothing makes the machine do so. */
#pragma once

#include "model/lexer.h"

enum {
    DEEPEST_NESTING = 200, /* CPython's own limit */
};

/* A load is followed by its store and its delete, so that a target can be compiled as a load. */
typedef enum {
    OP_LOAD_NAME, /* the operand is a Name */
    OP_STORE_NAME,
    OP_DELETE_NAME,
    OP_LOAD_ATTRIBUTE, /* the operand is a Name */
    OP_STORE_ATTRIBUTE,
    OP_DELETE_ATTRIBUTE,
    OP_LOAD_ITEM,
    OP_STORE_ITEM,
    OP_DELETE_ITEM,
    OP_LOAD_METHOD, /* an attribute that is about to be called */
    OP_CALL,        /* `count` arguments; the operand is the last one's keyword, or NO_NAME */
    OP_STRING,      /* `count` bytes of the lexer's literals, from the operand on */
    OP_INTEGER,
    OP_FLOAT,
    OP_BUILD_LIST, /* from `count` values */
    OP_BUILD_TUPLE,
    OP_BUILD_DICT,
    OP_IS,      /* the operand is 1 for "is not" */
    OP_OWN,     /* makes the top value an owned reference, for a display to take over */
    OP_ADMIT,   /* brings the top value to life if it is a ghost */
    OP_DISCARD, /* ends an expression statement */
    OP_SHOW,
} Opcode;

typedef struct {
    Opcode opcode;
    uint32_t operand, count;
} Instruction;

/* An assignment's value is written last and evaluated first. So a statement runs its instructions
 * from `value` up to `end`, and then those from `first` up to `value`. */
typedef struct {
    const char *text;
    uint32_t length;
    uint32_t first, value, end;
} Statement;

typedef struct {
    Arena *arena;
    Lexer lexer;
    Name show;
    int depth;
    ARRAY(Instruction) code;
    ARRAY(Statement) statements;
} Compiler;

/* `names` must be empty. */
void compiler_init(Compiler *compiler, Arena *arena, Names *names);

/* Replaces the code and the statements, which point into `line`. On failure the reason is in
 * `lexer.message`, and the whole line is the one statement, which must not be run. */
bool compiler_compile(Compiler *compiler, const char *line, size_t length);
