#include "src/expr/stage_terms.h"

#include "src/core/memory.h"
#include "src/core/parse.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct stage_function {
    const char *name;
    enum figure figure;
    enum window_kind window;
    const char *keywords;
} functions[] = {
    {"sum", FIGURE_SUM, WINDOW_NONE, "weights, min_count, sel"},
    {"mean", FIGURE_MEAN, WINDOW_NONE, "weights, min_count, sel"},
    {"min", FIGURE_MIN, WINDOW_NONE, "min_count, sel"},
    {"max", FIGURE_MAX, WINDOW_NONE, "min_count, sel"},
    {"var", FIGURE_VAR, WINDOW_NONE, "weights, ddof, min_count, sel"},
    {"std", FIGURE_STD, WINDOW_NONE, "weights, ddof, min_count, sel"},
    {"count", FIGURE_COUNT, WINDOW_NONE, "sel"},
    {"median", FIGURE_MEDIAN, WINDOW_NONE, "min_count, sel"},
    {"quantile", FIGURE_QUANTILE, WINDOW_NONE, "q, min_count, sel"},
    {"diff", FIGURE_MEAN, WINDOW_SHIFT, ""},
    {"shift", FIGURE_MEAN, WINDOW_SHIFT, ""},
    {"cumsum", FIGURE_SUM, WINDOW_CUMULATIVE_SUM, "min_count"},
    {"run_length", FIGURE_COUNT, WINDOW_RUN_LENGTH, ""},
    {"rolling_sum", FIGURE_SUM, WINDOW_SUM, "center, min_count"},
    {"rolling_mean", FIGURE_MEAN, WINDOW_MEAN, "center, min_count"},
    {"rolling_min", FIGURE_MIN, WINDOW_MIN, "center, min_count"},
    {"rolling_max", FIGURE_MAX, WINDOW_MAX, "center, min_count"},
};

static const struct stage_function *function_called(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

void stage_terms_list_functions(char *text, size_t capacity)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        text_append(text, capacity, "%s, ", functions[i].name);
}

bool stage_terms_begin(struct stage_terms *terms, const char *function)
{
    const struct stage_function *row = function_called(function);
    if (row)
        *terms = (struct stage_terms){row->name,
                                      row->figure,
                                      {.kind = row->window},
                                      .is_difference = strcmp(function, "diff") == 0,
                                      .has_quantile = row->figure == FIGURE_MEDIAN,
                                      .quantile = {1, 2}};
    return row != NULL;
}

static bool takes_length(const struct stage_terms *terms)
{
    return stage_is_window(terms) && !window_is_cumulative(&terms->window) && !terms->is_difference;
}

static bool refuse_form(const struct stage_terms *terms, struct error *error)
{
    return FAIL_USAGE(error, "write %s(x, DIM%s)", terms->function,
                      takes_length(terms) ? ", N" : "");
}

/* A negative shift takes later elements. */
static bool take_length(struct stage_terms *terms, const char *text, struct error *error)
{
    const bool is_shift = terms->window.kind == WINDOW_SHIFT,
               looks_ahead = is_shift && *text == '-';
    uint64_t count;
    if (!takes_length(terms) || terms->has_length)
        return refuse_form(terms, error);
    if (!parse_count(text + looks_ahead, !is_shift, MAX_WINDOW, &count, error))
        return FAIL_WITHIN(error, "the steps of %s", terms->function);
    terms->has_length = true;
    *(looks_ahead ? &terms->window.after : &terms->window.before) = count - !is_shift;
    return true;
}

static bool take_axis(struct stage_terms *terms, const char *text, struct error *error)
{
    const bool is_key = strchr(text, '.') != NULL;
    if (is_key && strspn(text, "0123456789.") == strlen(text))
        return FAIL_USAGE(error, "%s is no axis%s", text,
                          terms->figure == FIGURE_QUANTILE ? "; a quantile follows q=" : "");
    if (is_key && (terms->by || stage_is_window(terms)))
        return FAIL_USAGE(error, "%s takes %s such as time.month", terms->function,
                          terms->by ? "only one key" : "an axis, and no key");
    char **list = is_key ? &terms->by : &terms->axes, *before = *list;
    *list = text_format("%s%s%s", before ? before : "", before ? "," : "", text);
    free(before);
    return true;
}

bool stage_terms_take(struct stage_terms *terms, const char *keyword, const char *text,
                      struct error *error)
{
    static const char *const truths[] = {"False", "True"};
    const char *keywords = function_called(terms->function)->keywords;
    int truth = 0;
    if (!keyword || text_has_word("axis, dim", keyword))
        return (stage_is_window(terms) && terms->axes ? take_length : take_axis)(terms, text,
                                                                                 error);
    if (!text_has_word(keywords, keyword))
        return FAIL_USAGE(error, "%s does not take %s=%s%s", terms->function, keyword,
                          *keywords ? "; it takes " : "", keywords);
    if (strcmp(keyword, "weights") == 0)
        return FAIL_USAGE(error, "give one weights=, with the product of the two");
    if (strcmp(keyword, "sel") == 0) {
        const bool is_first = !terms->sel;
        terms->sel = is_first ? text_copy(text) : terms->sel;
        return is_first || FAIL_USAGE(error, "give one sel=, with commas between the axes");
    }
    const bool is_ddof = strcmp(keyword, "ddof") == 0, is_q = strcmp(keyword, "q") == 0,
               is_center = strcmp(keyword, "center") == 0;
    const bool ok =
        is_center ? parse_choice(text, truths, 2, &truth, error)
        : is_q    ? parse_fraction(text, &terms->quantile, error)
               : parse_count(text, 0, INT64_MAX, is_ddof ? &terms->ddof : &terms->min_count, error);
    terms->is_centred |= truth;
    terms->has_quantile |= is_q;
    terms->has_min_count |= !is_ddof && !is_q && !is_center;
    return ok || FAIL_WITHIN(error, "%s", keyword);
}

/* A centred window of even length has one step more before its element than after it. */
static bool finish_window(struct stage_terms *terms, struct error *error)
{
    struct window *window = &terms->window;
    if (!terms->axes || takes_length(terms) != terms->has_length)
        return refuse_form(terms, error);
    window->before += terms->is_difference;
    window->after += terms->is_centred ? window->before / 2 : 0;
    window->before -= terms->is_centred ? window->after : 0;
    window->min_count = terms->has_min_count ? terms->min_count : window_length(window);
    return window_is_cumulative(window) ||
           (window->min_count >= 1 && window->min_count <= window_length(window)) ||
           FAIL_USAGE(error, "min_count must be from 1 to the window's length, %" PRIu64,
                      window_length(window));
}

bool stage_terms_finish(struct stage_terms *terms, bool has_weights, struct error *error)
{
    if (has_weights && !text_has_word(function_called(terms->function)->keywords, "weights"))
        return FAIL_USAGE(error, "%s does not take weights=", terms->function);
    if (terms->figure == FIGURE_QUANTILE && !terms->has_quantile)
        return FAIL_USAGE(error, "say which quantile, as in quantile(x, time, q=0.9)");
    return !stage_is_window(terms) || finish_window(terms, error);
}

bool stage_terms_alike(const struct stage_terms *a, const struct stage_terms *b)
{
    return texts_equal(a->axes, b->axes) && texts_equal(a->by, b->by) &&
           texts_equal(a->sel, b->sel) && a->ddof == b->ddof && a->min_count == b->min_count &&
           a->has_min_count == b->has_min_count && a->window.kind == b->window.kind &&
           a->window.before == b->window.before && a->window.after == b->window.after &&
           a->quantile.above == b->quantile.above && a->quantile.below == b->quantile.below;
}

void stage_terms_free(struct stage_terms *terms)
{
    free(terms->axes);
    free(terms->by);
    free(terms->sel);
}
