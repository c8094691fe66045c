/* A job's operands, and the inputs and numbers that they and the names in its expressions stand
 * for. */
#pragma once

#include "src/expr/syntax.h"
#include "src/format/file.h"
#include "src/query/request.h"
#include "src/query/stage_result.h"

enum { MAX_INPUTS = 16 };

/* Those of --where, --weights and --labels. */
enum { OPTION_OPERANDS = 3 };

struct scope_operand {
    char *binding; /* the NAME of NAME=OPERAND, or null; empty for an option's */
    bool is_number;
    struct number number;
    struct file_set files;
    int input; /* negative until it is opened */
};

/* What a query is opened with. */
struct query_resources {
    const struct team *team;
    struct open_files *files;
    uint64_t memory, device_memory; /* that a rank may take */
};

struct scope {
    const struct request *request;
    const struct team *team;
    struct open_files *files;
    size_t budget;
    struct scope_operand *operand; /* those without a binding come first */
    int operands, unbound;
    struct input *input;
    int inputs;
    struct {
        const struct file_set *files;
        char *name;                        /* that an expression calls it by, or null */
        const struct stage_result *result; /* that it is, or null */
    } about[MAX_INPUTS];
};

/* All of these are collective. Start from a zeroed scope, and close it after a failure too. */
bool scope_open(struct scope *scope, const struct request *request,
                const struct query_resources *resources, struct error *error);
void scope_close(struct scope *scope);

bool scope_names_files(const struct team *team, const char *text);

/* For the text of an option, which may be an operand or an expression. What the job's own files can
 * give a meaning is an expression, whatever other files are about. It fails if both would do. */
bool scope_takes_as_operand(const struct scope *scope, const char *text, bool *is_operand,
                            struct error *error);

/* Each sets `*input`, or makes the node a number and `*input` negative. The first takes the operand
 * at this position among those without a binding, and the second one that an option has given. */
bool scope_take_operand(struct scope *scope, int position, struct syntax *node, int *input,
                        struct error *error);
bool scope_take_text(struct scope *scope, const char *text, struct syntax *node, int *input,
                     struct error *error);
bool scope_resolve(struct scope *scope, struct syntax *node, int *input, struct error *error);

/* True if the name is bound, or a variable of one of the files. */
bool scope_knows(const struct scope *scope, const char *name);

/* These set `*input` to the variable at a path in some files, or in those of that input. */
bool scope_open_variable(struct scope *scope, const struct file_set *files, const char *path,
                         int *input, struct error *error);
bool scope_open_beside(struct scope *scope, const char *path, int *input, struct error *error);

/* The user's markers that an element of any input can equal, in this stage or an earlier one. Not
 * collective. */
unsigned scope_markers_met(const struct scope *scope);

/* True if --shift has moved the times of the input, or of one that it is a result of. Not
 * collective. */
bool scope_is_shifted(const struct scope *scope, int input);

/* Once all inputs are open, joins the files of each. Inputs of the same files are joined alike. */
bool scope_join(struct scope *scope, struct error *error);
