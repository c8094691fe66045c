/* Parsing expressions, which have Python's syntax and precedence. */
#pragma once

#include "src/core/slice.h"

enum { MAX_EXPRESSION_LENGTH = 4096, MAX_NESTING = 64, MAX_SYNTAX_NODES = 1024, MAX_ARGUMENTS = 3 };

/* A number as Python has it: of no type yet. */
struct number {
    bool is_integer;
    int128 integer;
    double real; /* also of an integer */
};

/* An operator is a call of its symbol, as "<=" or "and". A sign is a call with one argument. */
struct syntax {
    enum { SYNTAX_NUMBER, SYNTAX_NAME, SYNTAX_CALL } kind;
    const char *text,
        *at; /* the expression and the place in it; null for a command's own operands */
    struct number number;
    char *name;
    struct slice *index; /* of a name, or null */
    int arguments;
    struct syntax *argument[MAX_ARGUMENTS];
    int use; /* of a name: for the caller to set */
};

/* The nodes of all of a job's expressions. Each comes after its arguments. Start from a zeroed one.
 */
struct syntax_tree {
    struct syntax *node;
    int nodes;
};

/* The text must outlive the tree. */
bool syntax_parse(struct syntax_tree *tree, const char *text, struct syntax **root,
                  struct error *error);

/* For what no text spells. Room is kept for a few. The tree takes a copy of the name. */
struct syntax *syntax_add(struct syntax_tree *tree, struct syntax node, const char *name);

void syntax_free(struct syntax_tree *tree);

/* True if the whole text is a number, with any sign. */
bool syntax_number(const char *text, struct number *number);

/* The length of the name that the text starts with, or 0. */
size_t syntax_name_length(const char *text);

/* Adds the node's place to the error's text, if it has one. It is false. */
bool syntax_blame(const struct syntax *node, struct error *error);

#define FAIL_AT(error, node, ...)                                                                  \
    (error_set(error, STATUS_USAGE, __VA_ARGS__), syntax_blame(node, error), false)
