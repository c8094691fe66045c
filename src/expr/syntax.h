/* Parsing expressions, which have Python's syntax and precedence. */
#pragma once

#include "src/core/slice.h"
#include "src/expr/stage_terms.h"

enum { MAX_EXPRESSION_LENGTH = 4096, MAX_NESTING = 64, MAX_SYNTAX_NODES = 1024, MAX_ARGUMENTS = 3 };

#define TOO_MANY_NODES "the expressions are past the limit of 1024 names, numbers and operations"

/* A number as Python has it: of no type yet. */
struct number {
    bool is_integer;
    int128 integer;
    double real; /* also of an integer */
};

/* An operator is a call of its symbol, as "<=" or "and". A sign is a call with one argument. The
 * arguments of a stage are its value and any weights. The name of index(DIM) is the axis. */
struct syntax {
    enum { SYNTAX_NUMBER, SYNTAX_NAME, SYNTAX_CALL, SYNTAX_STAGE, SYNTAX_INDEX } kind;
    const char *text,
        *at; /* the expression and the place in it; null for a command's own operands */
    struct number number;
    char *name;
    struct slice *index; /* of a name, or null */
    int arguments;
    struct syntax *argument[MAX_ARGUMENTS];
    struct stage_terms *stage; /* of a stage */

    /* For the caller to set. */
    int use;     /* of a name */
    int operand; /* of a name without a text: which of the command's operands it stands for */
    const void *result; /* of a stage, and of the name that a copy has in its place */
};

/* The nodes of all of a job's expressions. Each comes after its arguments. One that a step has
 * named may be the argument of several. Start from a zeroed one. */
struct syntax_tree {
    struct syntax *node;
    int nodes;
};

/* The text must outlive the tree. */
bool syntax_parse(struct syntax_tree *tree, const char *text, struct syntax **root,
                  struct error *error);

/* For what no text spells. Room is kept for a few. The tree takes a copy of the name. */
struct syntax *syntax_add(struct syntax_tree *tree, struct syntax node, const char *name);

/* Adds all that a root of another tree needs, and gives its copy. A stage becomes a name, without
 * its arguments. */
struct syntax *syntax_copy(struct syntax_tree *tree, const struct syntax_tree *from,
                           const struct syntax *root);

/* A flag for each node of the tree: whether the root needs it, other than within a stage. The
 * caller frees them. */
bool *syntax_needed(const struct syntax_tree *tree, const struct syntax *root);

void syntax_free(struct syntax_tree *tree);

/* True if the whole text is a number, with any sign. */
bool syntax_number(const char *text, struct number *number);

/* The length of the name that the text starts with, or 0. */
size_t syntax_name_length(const char *text);

/* Adds the node's place to the error's text, if it has one. It is false. */
bool syntax_blame(const struct syntax *node, struct error *error);

#define FAIL_AT(error, node, ...)                                                                  \
    (error_set(error, STATUS_USAGE, __VA_ARGS__), syntax_blame(node, error), false)
