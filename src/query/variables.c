#include "src/query/variables.h"

#include "src/query/syntax.h"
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
        has = texts_equal(name, word) || texts_equal(label, word);
        free(name);
        free(label);
    }
    has = has || ((is_grouped || strcmp(word, "time") == 0) && times_find(entry->dataset, &times) &&
                  times.axis != NO_AXIS && times_are_called(&times, word));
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
    bool ok = catalog_list(file, false, &candidates, error) &&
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

struct contents {
    struct text_list *paths, *others;
};

static void note_other(const struct contents *contents, const char *path)
{
    if (!text_list_has(contents->others, path))
        text_list_add(contents->others, "%s", path);
}

/* A damaged dataset is listed, so that trying it gives the reason. */
static void note_contents(const struct entry *entry, void *context)
{
    const struct contents *contents = context;
    struct text_list fields = {0};
    if (entry->layout && dimensions_is_bare(entry->dataset))
        return;
    if (entry->layout ? entry->layout->numeric : !entry->link)
        text_list_add(contents->paths, "%s", entry->path);
    else if (!entry->layout || !layout_list_fields(entry->dataset, &fields))
        note_other(contents, entry->path);
    for (size_t i = 0; i < fields.count; i++) {
        struct layout field = *entry->layout;
        struct error ignored;
        char *path = text_format("%s.%s", entry->path, fields.text[i]);
        if (layout_take_field(entry->dataset, fields.text[i], &field, &ignored) && field.numeric)
            text_list_add(contents->paths, "%s", path);
        else
            note_other(contents, path);
        free(path);
    }
    text_list_free(&fields);
}

bool variables_of_files(const struct team *team, const struct file_set *files, bool all,
                        struct text_list *paths, struct text_list *others, struct error *error)
{
    const char *file = *files->paths.text;
    const bool ok =
        all ? catalog_walk(file, note_contents, &(struct contents){paths, others}, error)
            : catalog_list(file, false, paths, error);
    return team_agree(team, ok, error) && is_listed_alike(team, files, paths, error);
}

/* The first operand that is a file has them. */
static bool list_on_every_rank(const struct request *request, const struct team *team,
                               struct text_list *paths, struct error *error)
{
    struct number ignored;
    struct file_set files = {0};
    const int first = request->operands > 1 && syntax_number(*request->operand, &ignored);
    bool ok = file_set_find(&files, team, request->operand[first], error) &&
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
