#include "model/compiler.h"

enum {
    AS_STORE = OP_STORE_NAME - OP_LOAD_NAME,
    AS_DELETE = OP_DELETE_NAME - OP_LOAD_NAME,
};

static bool expression(Compiler *compiler);

void
compiler_init(Compiler *compiler, Arena *arena, Names *names)
{
    *compiler = (Compiler){.arena = arena};
    lexer_init(&compiler->lexer, arena, names);
    compiler->show = names_add_text(names, "show");
}

/* Returns true, to end a chain of steps that can fail. */
static inline bool
emit(Compiler *compiler, Opcode opcode, uint32_t operand, uint32_t count)
{
    ARRAY_PUSH(compiler->arena, &compiler->code, (Instruction){opcode, operand, count});
    return true;
}

/* The code is postfix, so this is the outermost operation of the expression just compiled. */
static Instruction *
last_instruction(Compiler *compiler)
{
    return &compiler->code.items[compiler->code.count - 1];
}

static bool
invalid(Compiler *compiler)
{
    return lexer_fail(&compiler->lexer, "invalid syntax");
}

static bool
at(const Compiler *compiler, int kind)
{
    return compiler->lexer.token.kind == kind;
}

static bool
accept(Compiler *compiler, int kind)
{
    if (!at(compiler, kind)) {
        return false;
    }
    lexer_advance(&compiler->lexer);
    return true;
}

static bool
expect(Compiler *compiler, int kind)
{
    return accept(compiler, kind) || invalid(compiler);
}

static bool
accept_keyword(Compiler *compiler, Name keyword)
{
    return compiler->lexer.token.name == keyword && accept(compiler, TOKEN_NAME);
}

static bool
identifier(Compiler *compiler, Name *name)
{
    *name = compiler->lexer.token.name;
    return (*name > LAST_KEYWORD && accept(compiler, TOKEN_NAME)) || invalid(compiler);
}

static bool
at_statement_end(const Compiler *compiler)
{
    return at(compiler, TOKEN_END) || at(compiler, ';');
}

/* Whether a comma was a trailing one. */
static bool
at_series_end(const Compiler *compiler)
{
    return at_statement_end(compiler) || at(compiler, ')') || at(compiler, ']') ||
           at(compiler, '}') || at(compiler, '=');
}

/* Expressions */

static bool
item(Compiler *compiler)
{
    return expression(compiler) && emit(compiler, OP_OWN, 0, 0);
}

/* The rest of a display that has `count` values so far. */
static bool
display(Compiler *compiler, Opcode build, uint32_t count)
{
    while (!at_series_end(compiler)) {
        if (!item(compiler) ||
            (build == OP_BUILD_DICT && !(expect(compiler, ':') && item(compiler)))) {
            return false;
        }
        count += build == OP_BUILD_DICT ? 2 : 1;
        if (!accept(compiler, ',')) {
            break;
        }
    }
    return emit(compiler, build, 0, count);
}

/* One expression, or a tuple if a comma follows. */
static bool
expressions(Compiler *compiler)
{
    return expression(compiler) &&
           (!accept(compiler, ',') ||
            (emit(compiler, OP_OWN, 0, 0) && display(compiler, OP_BUILD_TUPLE, 1)));
}

static bool
list_display(Compiler *compiler)
{
    return display(compiler, OP_BUILD_LIST, 0);
}

static bool
dict_display(Compiler *compiler)
{
    return display(compiler, OP_BUILD_DICT, 0);
}

static bool
parenthesized(Compiler *compiler)
{
    return at(compiler, ')') ? emit(compiler, OP_BUILD_TUPLE, 0, 0) : expressions(compiler);
}

static bool
subscript(Compiler *compiler)
{
    return expressions(compiler) && emit(compiler, OP_LOAD_ITEM, 0, 0);
}

static bool
argument(Compiler *compiler, Name *keyword)
{
    if (!expression(compiler)) {
        return false;
    }
    const Instruction *last = last_instruction(compiler);
    if (last->opcode == OP_LOAD_NAME && last->operand > LAST_KEYWORD && accept(compiler, '=')) {
        *keyword = last->operand;
        compiler->code.count--;
        return expression(compiler);
    }
    return true;
}

/* No function of the model has more than one keyword argument. */
static bool
arguments(Compiler *compiler)
{
    if (last_instruction(compiler)->opcode == OP_LOAD_ATTRIBUTE) {
        last_instruction(compiler)->opcode = OP_LOAD_METHOD;
    }
    Name keyword = NO_NAME;
    uint32_t count = 0;
    while (!at(compiler, ')') && keyword == NO_NAME) {
        if (!argument(compiler, &keyword)) {
            return false;
        }
        count++;
        if (!accept(compiler, ',')) {
            break;
        }
    }
    return emit(compiler, OP_CALL, keyword, count);
}

/* The current token is the opening bracket. */
static bool
bracketed(Compiler *compiler, bool (*contents)(Compiler *), int closing)
{
    if (++compiler->depth > DEEPEST_NESTING) {
        return lexer_fail(&compiler->lexer, "too many nested parentheses (the limit is %d deep)",
                          DEEPEST_NESTING);
    }
    lexer_advance(&compiler->lexer);
    bool compiled = contents(compiler) && expect(compiler, closing);
    compiler->depth--;
    return compiled;
}

static bool
number(Compiler *compiler)
{
    bool negative = accept(compiler, '-');
    if (!negative) {
        accept(compiler, '+');
    }
    Token token = compiler->lexer.token;
    if (accept(compiler, TOKEN_INTEGER)) {
        negative &= compiler->lexer.literals.bytes[token.offset] != '0';
        return emit(compiler, OP_INTEGER, token.offset - negative, token.length + negative);
    }
    return expect(compiler, TOKEN_FLOAT) && emit(compiler, OP_FLOAT, token.offset - negative, 0);
}

/* Adjacent literals are one string. */
static bool
string(Compiler *compiler)
{
    Lexer *lexer = &compiler->lexer;
    uint32_t offset = lexer->token.offset;
    uint32_t length = 0;
    for (; at(compiler, TOKEN_STRING); lexer_advance(lexer)) {
        char *literals = lexer->literals.bytes;
        memmove(literals + offset + length, literals + lexer->token.offset, lexer->token.length);
        length += lexer->token.length;
    }
    return emit(compiler, OP_STRING, offset, length);
}

static bool
atom(Compiler *compiler)
{
    Name name = compiler->lexer.token.name;
    switch (compiler->lexer.token.kind) {
    case TOKEN_NAME:
        return (name <= KEYWORD_FALSE ? accept(compiler, TOKEN_NAME)
                                      : identifier(compiler, &name)) &&
               emit(compiler, OP_LOAD_NAME, name, 0);
    case TOKEN_STRING:
        return string(compiler);
    case '[':
        return bracketed(compiler, list_display, ']');
    case '{':
        return bracketed(compiler, dict_display, '}');
    case '(':
        return bracketed(compiler, parenthesized, ')');
    default:
        return number(compiler);
    }
}

static bool
primary(Compiler *compiler)
{
    bool compiled = atom(compiler);
    while (compiled) {
        Name name;
        if (accept(compiler, '.')) {
            compiled = identifier(compiler, &name) && emit(compiler, OP_LOAD_ATTRIBUTE, name, 0);
        }
        else if (at(compiler, '[')) {
            compiled = bracketed(compiler, subscript, ']');
        }
        else if (at(compiler, '(')) {
            compiled = bracketed(compiler, arguments, ')');
        }
        else {
            break;
        }
    }
    return compiled;
}

static bool
expression(Compiler *compiler)
{
    if (!primary(compiler)) {
        return false;
    }
    if (!accept_keyword(compiler, KEYWORD_IS)) {
        return true;
    }
    bool negated = accept_keyword(compiler, KEYWORD_NOT);
    return primary(compiler) && emit(compiler, OP_IS, negated, 0);
}

/* Statements */

static bool
make_target(Compiler *compiler, int conversion)
{
    Instruction *last = last_instruction(compiler);
    bool is_variable = last->opcode == OP_LOAD_NAME && last->operand > LAST_KEYWORD;
    if (!is_variable && last->opcode != OP_LOAD_ATTRIBUTE && last->opcode != OP_LOAD_ITEM) {
        return invalid(compiler);
    }
    last->opcode += conversion;
    return true;
}

static bool
deletion(Compiler *compiler)
{
    do {
        if (!primary(compiler) || !make_target(compiler, AS_DELETE)) {
            return false;
        }
    } while (accept(compiler, ',') && !at_statement_end(compiler));
    return true;
}

/* The modules are there already. */
static bool
import(Compiler *compiler)
{
    Name name;
    do {
        if (!identifier(compiler, &name)) {
            return false;
        }
    } while (accept(compiler, ',') || accept(compiler, '.'));
    return true;
}

static bool
assignment_or_expression(Compiler *compiler, Statement *statement)
{
    while (expressions(compiler)) {
        if (accept(compiler, '=')) {
            if (!make_target(compiler, AS_STORE)) {
                return false;
            }
            statement->value = (uint32_t)compiler->code.count;
            continue;
        }
        if (statement->value > statement->first) {
            return emit(compiler, OP_ADMIT, 0, 0);
        }
        Instruction *last = last_instruction(compiler);
        if (last->opcode == OP_LOAD_NAME && last->operand == compiler->show) {
            last->opcode = OP_SHOW;
            return true;
        }
        return emit(compiler, OP_DISCARD, 0, 0);
    }
    return false;
}

static bool
statement(Compiler *compiler)
{
    uint32_t first = (uint32_t)compiler->code.count;
    Statement result = {compiler->lexer.token.start, .first = first, .value = first};
    bool compiled = accept_keyword(compiler, KEYWORD_DEL)      ? deletion(compiler)
                    : accept_keyword(compiler, KEYWORD_IMPORT) ? import(compiler)
                    : accept_keyword(compiler, KEYWORD_PASS)
                        ? true
                        : assignment_or_expression(compiler, &result);
    if (!compiled || !at_statement_end(compiler)) {
        return invalid(compiler);
    }
    result.length = (uint32_t)(compiler->lexer.previous_end - result.text);
    result.end = (uint32_t)compiler->code.count;
    ARRAY_PUSH(compiler->arena, &compiler->statements, result);
    return true;
}

bool
compiler_compile(Compiler *compiler, const char *line, size_t length)
{
    compiler->code.count = compiler->statements.count = 0;
    compiler->depth = 0;
    lexer_start(&compiler->lexer, line, length);
    const char *start = compiler->lexer.token.start;
    while (!at(compiler, TOKEN_END)) {
        if (!statement(compiler)) {
            compiler->statements.count = 0;
            ARRAY_PUSH(compiler->arena, &compiler->statements,
                       (Statement){start, (uint32_t)(line + length - start)});
            return false;
        }
        accept(compiler, ';');
    }
    return true;
}
