#include "src/expr/syntax.h"

#include "src/core/memory.h"
#include "src/core/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

enum { SPARE_NODES = 8 };

struct parser {
    struct syntax_tree *tree;
    const char *text, *at;
    int nesting;
    struct error *error;
};

struct syntax *syntax_add(struct syntax_tree *tree, struct syntax node, const char *name)
{
    if (!tree->node)
        tree->node = allocate(MAX_SYNTAX_NODES + SPARE_NODES, sizeof node);
    node.name = name ? text_copy(name) : NULL;
    tree->node[tree->nodes] = node;
    return &tree->node[tree->nodes++];
}

void syntax_free(struct syntax_tree *tree)
{
    for (int i = 0; i < tree->nodes; i++) {
        free(tree->node[i].name);
        free(tree->node[i].index);
    }
    free(tree->node);
    *tree = (struct syntax_tree){0};
}

bool syntax_blame(const struct syntax *node, struct error *error)
{
    enum { SHOWN = 40 };
    if (!node->text)
        return false;
    const int place = (int)(node->at - node->text), before = MIN(place, SHOWN);
    text_append(error->text, sizeof error->text, "; at character %d: %s%.*s<HERE>%.*s%s", place + 1,
                place > SHOWN ? "..." : "", before, node->at - before, SHOWN, node->at,
                strlen(node->at) > SHOWN ? "..." : "");
    return false;
}

/* Is null, so that a failure passes up through the functions below. */
static struct syntax *fail(const struct parser *parser, const char *text)
{
    error_set(parser->error, STATUS_USAGE, "%s", text);
    syntax_blame(&(struct syntax){.text = parser->text, .at = parser->at}, parser->error);
    return NULL;
}

static struct syntax *add(const struct parser *parser, const char *at, struct syntax node,
                          const char *name)
{
    node.text = parser->text;
    node.at = at;
    if (parser->tree->nodes >= MAX_SYNTAX_NODES)
        return fail(parser,
                    "the expressions are past the limit of 1024 names, numbers and operations");
    return syntax_add(parser->tree, node, name);
}

static struct syntax *call(const struct parser *parser, const char *at, const char *symbol,
                           struct syntax *a, struct syntax *b)
{
    return add(parser, at, (struct syntax){SYNTAX_CALL, .arguments = b ? 2 : 1, .argument = {a, b}},
               symbol);
}

static bool starts_name(char letter)
{
    return isalpha((unsigned char)letter) || letter == '_' || (unsigned char)letter >= 0x80;
}

/* A dot joins a compound and its field. */
size_t syntax_name_length(const char *text)
{
    size_t length = 0;
    while (starts_name(text[length]) ||
           (length > 0 && (isdigit((unsigned char)text[length]) ||
                           (text[length] == '.' && starts_name(text[length + 1])))))
        length++;
    return length;
}

static void skip_blanks(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
}

/* Takes the first of the symbols that comes next, of which a longer one must stand before its own
 * start. Gives it, or null. */
static const char *take(struct parser *parser, const char *const *symbols)
{
    skip_blanks(parser);
    for (; *symbols; symbols++) {
        const size_t length = strlen(*symbols);
        if (strncmp(parser->at, *symbols, length) == 0 &&
            (!starts_name(**symbols) || syntax_name_length(parser->at) == length)) {
            parser->at += length;
            return *symbols;
        }
    }
    return NULL;
}

#define TAKE(parser, ...) take(parser, (const char *const[]){__VA_ARGS__, NULL})

/* An integer of more than 36 digits is taken as a float. */
static size_t read_number(const char *text, struct number *number)
{
    static const char decimal[] = "0123456789";
    const size_t digits = strspn(text, decimal);
    char *end;
    if (digits == 0 && !(*text == '.' && isdigit((unsigned char)text[1])))
        return 0;
    *number = (struct number){.real = strtod(text, &end)};
    number->is_integer = end == text + digits && digits <= 36;
    for (size_t i = 0; number->is_integer && i < digits; i++)
        number->integer = 10 * number->integer + (text[i] - '0');
    if (digits == 1 && tolower((unsigned char)text[1]) == 'x' &&
        strspn(text + 2, "0123456789abcdefABCDEF") + 2 == (size_t)(end - text) && end - text <= 18)
        *number = (struct number){true, strtoull(text, NULL, 16), number->real};
    return end - text;
}

bool syntax_number(const char *text, struct number *number)
{
    const bool negative = *text == '-';
    text += negative || *text == '+';
    *number = (struct number){.real = *text == 'n' ? NAN : INFINITY};
    const size_t length =
        strcmp(text, "nan") == 0 || strcmp(text, "inf") == 0 ? 3 : read_number(text, number);
    if (negative)
        *number = (struct number){number->is_integer, -number->integer,
                                  number->is_integer ? 0 - number->real : -number->real};
    return length > 0 && !text[length];
}

static struct syntax *parse_level(struct parser *parser, int level);
static struct syntax *parse_signed(struct parser *parser);

/* Every way in which the parser calls itself without limit leads through this. */
static struct syntax *nested(struct parser *parser, int level)
{
    if (parser->nesting == MAX_NESTING)
        return fail(parser, "the expression is nested past the limit of 64");
    parser->nesting++;
    struct syntax *node = level < 0 ? parse_signed(parser) : parse_level(parser, level);
    parser->nesting--;
    return node;
}

static struct syntax *unexpected(struct parser *parser, const char *expected)
{
    static const struct {
        const char *symbol, *cure;
    } habits[] = {{"^", "a power is written **"},
                  {"=", "a comparison is written =="},
                  {"if", "write where(CONDITION, A, B) for if and else"},
                  {"[", "only a name can be indexed"},
                  {"!", "write not, or ~"}};
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        if (TAKE(parser, habits[i].symbol)) {
            parser->at -= strlen(habits[i].symbol);
            return fail(parser, habits[i].cure);
        }
    }
    return fail(parser, expected);
}

static bool parse_arguments(struct parser *parser, struct syntax *node)
{
    node->kind = SYNTAX_CALL;
    do {
        if (node->arguments == MAX_ARGUMENTS)
            return fail(parser, "no function takes more than 3 arguments");
        node->argument[node->arguments] = nested(parser, 0);
        if (!node->argument[node->arguments++])
            return false;
    } while (TAKE(parser, ","));
    return TAKE(parser, ")") || unexpected(parser, "expected , or )");
}

static bool parse_brackets(struct parser *parser, struct syntax *node)
{
    node->index = allocate(1, sizeof *node->index);
    if (!slice_read(&parser->at, node->index, parser->error))
        return syntax_blame(&(struct syntax){.text = parser->text, .at = parser->at},
                            parser->error);
    return TAKE(parser, "]") || fail(parser, "expected , or ]");
}

/* NumPy's functions may be written with their module. */
static struct syntax *parse_name(struct parser *parser)
{
    const char *at = parser->at, *start = at + (strncmp(at, "np.", 3) == 0 ? 3 : 0);
    parser->at += syntax_name_length(at);
    char *name = text_format("%.*s", (int)(parser->at - MIN(start, parser->at)), start);
    struct syntax node = {.kind = SYNTAX_NAME}, *added = NULL;
    if (TAKE(parser, "(") ? parse_arguments(parser, &node)
                          : !TAKE(parser, "[") || parse_brackets(parser, &node))
        added = add(parser, at, node, name);
    if (!added)
        free(node.index);
    free(name);
    return added;
}

static struct syntax *parse_atom(struct parser *parser)
{
    struct number number;
    if (TAKE(parser, "(")) {
        struct syntax *inner = nested(parser, 0);
        return !inner || TAKE(parser, ")") ? inner
                                           : unexpected(parser, "expected an operator or )");
    }
    const char *at = parser->at;
    const size_t length = read_number(at, &number);
    parser->at += length;
    if (length > 0)
        return add(parser, at, (struct syntax){SYNTAX_NUMBER, .number = number}, NULL);
    if (syntax_name_length(at) > 0 && !TAKE(parser, "and", "or", "not"))
        return parse_name(parser);
    parser->at = at;
    return fail(parser, "expected a name, a number or (");
}

/* A power binds more tightly than a sign on its left, and less than one on its right. */
static struct syntax *parse_signed(struct parser *parser)
{
    const char *sign = TAKE(parser, "-", "+", "~"), *at = parser->at - 1;
    struct syntax *first = sign ? nested(parser, -1) : parse_atom(parser);
    if (first && sign)
        return call(parser, at, sign, first, NULL);
    if (!first || !TAKE(parser, "**"))
        return first;
    at = parser->at - 2;
    struct syntax *exponent = nested(parser, -1);
    return exponent ? call(parser, at, "**", first, exponent) : NULL;
}

enum { LEVEL_NOT = 2, LEVEL_COMPARISON, LEVEL_COUNT = 8 };

/* From the loosest to the tightest. In a < b < c, both comparisons must hold. */
static struct syntax *parse_level(struct parser *parser, int level)
{
    static const char *const symbols[LEVEL_COUNT][7] = {
        {"or"}, {"and"}, {NULL},     {"<=", ">=", "==", "!=", "<", ">"},
        {"|"},  {"&"},   {"+", "-"}, {"*", "//", "/", "%"}};
    if (level == LEVEL_COUNT)
        return parse_signed(parser);
    if (level == LEVEL_NOT && TAKE(parser, "not")) {
        const char *at = parser->at - 3;
        struct syntax *inner = nested(parser, level);
        return inner ? call(parser, at, "not", inner, NULL) : NULL;
    }
    struct syntax *left = parse_level(parser, level + 1), *compared = NULL;
    for (const char *symbol; left && (symbol = take(parser, symbols[level]));) {
        const char *at = parser->at - strlen(symbol);
        struct syntax *right = parse_level(parser, level + 1);
        struct syntax *both =
            right ? call(parser, at, symbol, compared ? compared : left, right) : NULL;
        left = both && compared ? call(parser, at, "and", left, both) : both;
        compared = level == LEVEL_COMPARISON ? right : NULL;
    }
    return left;
}

bool syntax_parse(struct syntax_tree *tree, const char *text, struct syntax **root,
                  struct error *error)
{
    struct parser parser = {tree, text, text, 0, error};
    if (strlen(text) > MAX_EXPRESSION_LENGTH)
        return FAIL_USAGE(error, "an expression has at most %d characters", MAX_EXPRESSION_LENGTH);
    *root = parse_level(&parser, 0);
    skip_blanks(&parser);
    return *root && (!*parser.at || unexpected(&parser, "expected an operator"));
}
