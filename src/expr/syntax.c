#include "src/expr/syntax.h"

#include "src/core/map.h"
#include "src/core/memory.h"
#include "src/core/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

/* A tree has room for three copies of each node: for a value, its mask and its weights. */
enum { SPARE_NODES = 8 };

struct parser {
    struct syntax_tree *tree;
    const char *text, *at;
    int nesting;
    struct error *error;
    struct map steps; /* the nodes that have been given names */
};

struct syntax *syntax_add(struct syntax_tree *tree, struct syntax node, const char *name)
{
    if (!tree->node)
        tree->node = allocate(3 * MAX_SYNTAX_NODES + SPARE_NODES, sizeof node);
    node.name = name ? text_copy(name) : NULL;
    tree->node[tree->nodes] = node;
    return &tree->node[tree->nodes++];
}

bool *syntax_needed(const struct syntax_tree *tree, const struct syntax *root)
{
    bool *needed = allocate(tree->nodes, sizeof *needed);
    needed[root - tree->node] = true;
    for (ptrdiff_t n = root - tree->node; n >= 0; n--)
        for (int i = 0; needed[n] && !tree->node[n].stage && i < tree->node[n].arguments; i++)
            needed[tree->node[n].argument[i] - tree->node] = true;
    return needed;
}

struct syntax *syntax_copy(struct syntax_tree *tree, const struct syntax_tree *from,
                           const struct syntax *root)
{
    bool *needed = syntax_needed(from, root);
    int *place = allocate(from->nodes, sizeof *place);
    for (int n = 0; n < from->nodes; n++) {
        struct syntax node = from->node[n];
        if (!needed[n])
            continue;
        if (node.stage) {
            node.kind = SYNTAX_NAME;
            node.arguments = 0;
            node.stage = NULL;
        }
        for (int i = 0; i < node.arguments; i++)
            node.argument[i] = &tree->node[place[node.argument[i] - from->node]];
        if (node.index)
            node.index = memcpy(allocate(1, sizeof *node.index), node.index, sizeof *node.index);
        place[n] = tree->nodes;
        syntax_add(tree, node, node.name);
    }
    free(place);
    free(needed);
    return &tree->node[tree->nodes - 1];
}

static void free_terms(struct stage_terms *terms)
{
    if (terms)
        stage_terms_free(terms);
    free(terms);
}

void syntax_free(struct syntax_tree *tree)
{
    for (int i = 0; i < tree->nodes; i++) {
        free_terms(tree->node[i].stage);
        free(tree->node[i].name);
        free(tree->node[i].index);
    }
    free(tree->node);
    *tree = (struct syntax_tree){0};
}

bool syntax_blame(const struct syntax *node, struct error *error)
{
    enum { SHOWN = 40 };
    /* A place within the node has been named already. */
    if (!node->text || strstr(error->text, "<HERE>"))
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
        return fail(parser, TOO_MANY_NODES);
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
                  {"!", "write not, or ~"},
                  {";", "only a step, NAME = EXPR, ends with a semicolon"}};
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

/* Takes NAME= and gives the name, or null. The caller frees it. */
static char *take_keyword(struct parser *parser)
{
    skip_blanks(parser);
    const char *start = parser->at;
    const size_t length = syntax_name_length(start);
    parser->at += length;
    if (length > 0 && texts_equal(TAKE(parser, "==", "="), "="))
        return text_format("%.*s", (int)length, start);
    parser->at = start;
    return NULL;
}

/* Takes a name, a number or a text in quotes. The caller frees it. */
static char *take_word(struct parser *parser)
{
    const char *quote = TAKE(parser, "\"", "'"), *start = parser->at;
    const size_t length = strcspn(start, quote ? quote : " \t\r\n,()[];=*/<>\"'");
    if (quote ? !start[length] : length == 0) {
        fail(parser, quote ? "this text has no closing quote" : "expected an axis or a number");
        return NULL;
    }
    parser->at += length + (quote != NULL);
    return text_format("%.*s", (int)length, start);
}

static bool parse_term(struct parser *parser, struct syntax *node)
{
    char *keyword = take_keyword(parser), *word = NULL;
    const struct syntax place = {.text = parser->text, .at = parser->at};
    bool ok;
    if (texts_equal(keyword, "weights") && node->arguments == 1) {
        ok = (node->argument[node->arguments++] = nested(parser, 0)) != NULL;
    } else {
        word = take_word(parser);
        ok = word && (stage_terms_take(node->stage, keyword, word, parser->error) ||
                      syntax_blame(&place, parser->error));
    }
    free(word);
    free(keyword);
    return ok;
}

/* diff(x, DIM) is x - shift(x, DIM, 1). */
static struct syntax *parse_stage(struct parser *parser, const char *at, struct stage_terms terms)
{
    struct syntax node = {SYNTAX_STAGE,
                          parser->text,
                          at,
                          .arguments = 1,
                          .argument = {nested(parser, 0)},
                          .stage = memcpy(allocate(1, sizeof terms), &terms, sizeof terms)};
    bool ok = *node.argument != NULL;
    while (ok && TAKE(parser, ","))
        ok = parse_term(parser, &node);
    ok = ok && (TAKE(parser, ")") || unexpected(parser, "expected , or )")) &&
         (stage_terms_finish(node.stage, node.arguments > 1, parser->error) ||
          syntax_blame(&node, parser->error));
    char *spelling = text_format("%.*s", (int)(parser->at - at), at);
    struct syntax *added = ok ? add(parser, at, node, spelling) : NULL;
    free(spelling);
    if (!added)
        free_terms(node.stage);
    return added && terms.is_difference ? call(parser, at, "-", *node.argument, added) : added;
}

static struct syntax *parse_position(struct parser *parser, const char *at)
{
    char *axis = take_word(parser);
    struct syntax *added = axis && (TAKE(parser, ")") || fail(parser, "write index(DIM)"))
                               ? add(parser, at, (struct syntax){.kind = SYNTAX_INDEX}, axis)
                               : NULL;
    free(axis);
    return added;
}

static struct syntax *parse_named(struct parser *parser, const char *at, const char *name)
{
    struct syntax node = {.kind = SYNTAX_NAME}, *added = NULL;
    struct stage_terms terms;
    const bool is_call = TAKE(parser, "(") != NULL;
    if (is_call && stage_terms_begin(&terms, name))
        return parse_stage(parser, at, terms);
    if (is_call && strcmp(name, "index") == 0)
        return parse_position(parser, at);
    if (!is_call && map_get(&parser->steps, name))
        return *parser->at == '[' ? fail(parser, "a step cannot be indexed; index the names in it")
                                  : map_get(&parser->steps, name);
    if (is_call ? parse_arguments(parser, &node)
                : !TAKE(parser, "[") || parse_brackets(parser, &node))
        added = add(parser, at, node, name);
    if (!added)
        free(node.index);
    return added;
}

/* NumPy's functions may be written with their module. */
static struct syntax *parse_name(struct parser *parser)
{
    const char *at = parser->at, *start = at + (strncmp(at, "np.", 3) == 0 ? 3 : 0);
    parser->at += syntax_name_length(at);
    char *name = text_format("%.*s", (int)(parser->at - MIN(start, parser->at)), start);
    struct syntax *node = parse_named(parser, at, name);
    free(name);
    return node;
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

/* Each is NAME = EXPR; */
static bool parse_steps(struct parser *parser)
{
    bool ok = true;
    for (char *name; ok && strchr(parser->at, ';') && (name = take_keyword(parser)); free(name)) {
        struct syntax *value = parse_level(parser, 0);
        ok = value && (TAKE(parser, ";") || unexpected(parser, "expected an operator or ;"));
        *map_slot(&parser->steps, name) = value;
    }
    return ok;
}

bool syntax_parse(struct syntax_tree *tree, const char *text, struct syntax **root,
                  struct error *error)
{
    struct parser parser = {tree, text, text, .error = error};
    if (strlen(text) > MAX_EXPRESSION_LENGTH)
        return FAIL_USAGE(error, "an expression has at most %d characters", MAX_EXPRESSION_LENGTH);
    *root = parse_steps(&parser) ? parse_level(&parser, 0) : NULL;
    map_free(&parser.steps, NULL);
    skip_blanks(&parser);
    return *root && (!*parser.at || unexpected(&parser, "expected an operator"));
}
