#include "src/query/variables.h"

#include "src/query/syntax.h"
#include "src/storage/axis.h"
#include "src/storage/catalog.h"

#include <stdlib.h>

struct filter_by_axes {
    const struct text_list *candidates, *axes;
    const char *grouped; /* the one of those that --by names, or null */
    struct text_list *paths;
};

/* By the names that a job takes, for a dataset that is not yet an input. */
static bool has_axis(const struct entry *entry, const char *word, bool is_grouped)
{
    const int ndim = entry->layout->shape.ndim;
    char *end;
    const long index = strtol(word, &end, 10);
    struct times times = {0};
    bool has = end > word && !*end && index >= -ndim && index < ndim;
    for (int d = 0; d < ndim && !has; d++) {
        char *name = dimensions_name(entry->dataset, d, entry->names),
             *label = dimensions_label(entry->dataset, d);
        hid_t scale =
            role_of_name(word) != ROLE_NONE ? dimensions_scale(entry->dataset, d) : H5I_INVALID_HID;
        has = texts_equal(name, word) || texts_equal(label, word) ||
              (scale >= 0 && axis_role_of_variable(scale, name) == role_of_name(word));
        h5_close(scale);
        free(name);
        free(label);
    }
    has = has || ((is_grouped || strcmp(word, "time") == 0) &&
                  time_variable_find(entry->dataset, &times) && times.axis != NO_AXIS &&
                  times_are_called(&times, word));
    times_free(&times);
    return has;
}

static void consider(const struct entry *entry, void *context)
{
    const struct filter_by_axes *filter = context;
    bool wanted = entry->layout && text_list_has(filter->candidates, entry->path);
    for (size_t i = 0; wanted && i < filter->axes->count; i++)
        wanted = has_axis(entry, filter->axes->text[i], filter->axes->text[i] == filter->grouped);
    if (wanted)
        text_list_add(filter->paths, "%s", entry->path);
}

static void add_words(const char *list, const char *prefix, struct text_list *words)
{
    char *copy = text_format("%s", list), *rest = copy;
    for (const char *word; (word = strsep(&rest, ","));)
        text_list_add(words, "%s%s", prefix, word + strspn(word, " /"));
    free(copy);
}

/* Those that are no coordinates, and have the axes that are reduced. */
static bool list_all(const struct request *request, const char *file, struct text_list *paths,
                     struct error *error)
{
    struct text_list candidates = {0}, axes = {0};
    if (request->axes)
        add_words(request->axes, "", &axes);
    const char *dot = request->by ? strrchr(request->by, '.') : NULL;
    if (dot)
        text_list_add(&axes, "%.*s", (int)(dot - request->by), request->by);
    for (size_t i = 0; i < axes.count; i++)
        if (texts_equal(axes.text[i], request->reading.stack))
            memmove(axes.text[i], "0", 2);
    bool ok = catalog_list(file, CATALOG_VARIABLES, &candidates, error) &&
              catalog_walk(file, consider,
                           &(struct filter_by_axes){&candidates, &axes,
                                                    dot ? axes.text[axes.count - 1] : NULL, paths},
                           error);
    text_list_free(&candidates);
    text_list_free(&axes);
    return ok &&
           (paths->count > 0 ||
            FAIL(error, "%s: --vars all: no variable has the axes that are to be reduced", file));
}

static bool is_listed_alike(const struct team *team, const struct file_set *files,
                            const struct text_list *paths, struct error *error)
{
    const int rank = team_first_different(team, &paths->count, sizeof paths->count);
    return rank == 0 ||
           FAIL(error, "%s is not the same file on rank 0 and rank %d", files->name.file, rank);
}

/* The first operand that is a file has them. */
static bool list_on_every_rank(const struct request *request, const struct team *team,
                               struct text_list *paths, struct error *error)
{
    struct number ignored;
    struct file_set files = {0};
    const int first = request->operands > 1 && syntax_number(*request->operand, &ignored);
    bool ok = file_set_find(&files, team, request->operand[first], request->lists, error) &&
              team_agree(team, list_all(request, *files.paths.text, paths, error), error);
    ok = ok && is_listed_alike(team, &files, paths, error);
    file_set_free(&files);
    return ok;
}

bool variables_list(const struct request *request, const struct team *team, const char *list,
                    struct text_list *paths, struct error *error)
{
    if (strcmp(list, "all") != 0)
        add_words(list, "/", paths);
    else if (!list_on_every_rank(request, team, paths, error))
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        if (!*basename(paths->text[i]))
            return FAIL_USAGE(error, "--vars: '%s' is not a list of variables such as u,v", list);
        for (size_t other = 0; other < i; other++)
            if (strcmp(basename(paths->text[i]), basename(paths->text[other])) == 0)
                return FAIL_USAGE(error, "--vars: two variables are called %s",
                                  basename(paths->text[i]));
    }
    return true;
}
