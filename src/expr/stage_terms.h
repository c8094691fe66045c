/* The functions of an expression that take a stage of their own, and what they are given beside
 * their value: reductions, and functions along one axis, which are called windows here. */
#pragma once

#include "kernels/common/window.h"
#include "src/core/error.h"
#include "src/reduce/reduction.h"

/* The texts are its own, and each may be null. */
struct stage_terms {
    const char *function;
    enum figure figure; /* of a reduction */
    struct window window;
    bool is_difference; /* diff, whose window is the shift that it subtracts */

    char *axes; /* with commas between */
    char *by;   /* as "time.month" */
    char *sel;
    uint64_t ddof, min_count;
    bool has_min_count, has_length, is_centred, has_quantile;
    struct fraction quantile;
};

static inline bool stage_is_window(const struct stage_terms *terms)
{
    return terms->window.kind != WINDOW_NONE;
}

/* False if there is no such function. */
bool stage_terms_begin(struct stage_terms *terms, const char *function);

/* Takes an argument that is no expression. `keyword` may be null. */
bool stage_terms_take(struct stage_terms *terms, const char *keyword, const char *text,
                      struct error *error);

/* After the last argument. */
bool stage_terms_finish(struct stage_terms *terms, bool has_weights, struct error *error);

/* True if the two differ in their function at most. */
bool stage_terms_alike(const struct stage_terms *a, const struct stage_terms *b);
void stage_terms_free(struct stage_terms *terms);

/* Appends the names of the functions, each with a comma after it. */
void stage_terms_list_functions(char *text, size_t capacity);
