#include "src/job/variables.h"

#include "src/array/axis.h"
#include "src/array/catalog.h"
#include "src/cf/related.h"
#include "src/job/staging.h"

#include <fnmatch.h>
#include <stdlib.h>

static bool has_grid(struct variable *variable)
{
    char *name = related_of_role(variable, ROLE_LATITUDE);
    const struct variable *auxiliary = name ? related_variable(variable, name) : NULL;
    free(name);
    return (auxiliary && auxiliary->layout.shape.ndim > 0) ||
           (variable_has_axis(variable, "lat", false) && variable_has_axis(variable, "lon", false));
}

/* The axis of --stack is one that every variable will have. */
static bool has_reduced_axes(const struct request *request, struct file *file, const char *path)
{
    struct text_list axes = text_words(request->reduction.axes, ", ");
    const char *by = request->reduction.by, *dot = by ? strrchr(by, '.') : NULL;
    struct text_list blocks = text_words(request->map.blocks, ", ");
    for (size_t i = 0; i < blocks.count; i++)
        if (strchr(blocks.text[i], '='))
            text_list_add(&axes, "%.*s", (int)strcspn(blocks.text[i], "="), blocks.text[i]);
        else
            text_list_add(&axes, "%zu", i);
    text_list_free(&blocks);
    if (dot)
        text_list_add(&axes, "%.*s", (int)(dot - by), by);
    struct variable *variable =
        axes.count > 0 || request_regrids(request) ? variable_open(file, path, NULL, NULL) : NULL;
    bool has = !variable || !request_regrids(request) || has_grid(variable);
    for (size_t i = 0; variable && has && i < axes.count; i++)
        has = variable_has_axis(
            variable, texts_equal(axes.text[i], request->reading.stack) ? "0" : axes.text[i],
            dot && i + 1 == axes.count);
    variable_close(variable);
    text_list_free(&axes);
    return has;
}

/* Adds those that match the pattern or lie in a group that does, if they are no coordinates and
 * have the axes that are reduced. A null pattern takes all. */
static bool add_matches(const struct request *request, struct file *file, const char *pattern,
                        struct text_list *paths, struct error *error)
{
    struct text_list all = {0};
    const size_t before = paths->count;
    const bool ok = catalog_list(file, CATALOG_VARIABLES, &all, error);
    for (size_t i = 0; ok && i < all.count; i++)
        if ((!pattern || fnmatch(pattern, all.text[i], FNM_LEADING_DIR) == 0) &&
            has_reduced_axes(request, file, all.text[i]))
            text_list_add(paths, "%s", all.text[i]);
    text_list_free(&all);
    return ok && (paths->count > before ||
                  FAIL(error, "%s: --vars %s: no variable has the axes that are to be reduced",
                       file->path, pattern ? pattern + 1 : "all"));
}

/* An item of the list is a variable, a group or a pattern. */
static bool add_item(const struct request *request, struct file *file, const char *word,
                     struct text_list *paths, struct error *error)
{
    char *path = text_format("/%s", word + strspn(word, " /"));
    struct variable *found = variable_open(file, path, NULL, NULL);
    bool ok =
        *basename(path) || FAIL_USAGE(error, "--vars: '%s' is not a list of variables such as u,v",
                                      request->input.variables);
    if (ok && (found ? found->kind == VARIABLE_GROUP : operand_is_pattern(path)))
        ok = add_matches(request, file, path, paths, error);
    else
        text_list_add(paths, "%s", path);
    variable_close(found);
    free(path);
    return ok;
}

static bool list_in(struct job *job, const struct request *request, const char *name,
                    struct text_list *paths, struct error *error)
{
    struct file *file = file_open(&job->resources.files, name, error);
    char *list = text_copy(request->input.variables), *rest = list;
    const bool takes_all = strcmp(list, "all") == 0;
    bool ok = file && (!takes_all || add_matches(request, file, NULL, paths, error));
    for (const char *word; ok && !takes_all && (word = strsep(&rest, ","));)
        ok = add_item(request, file, word, paths, error);
    free(list);
    file_close(file);
    return ok;
}

/* The first operand that is a file has them. */
static bool list_on_every_rank(struct job *job, const struct request *request,
                               struct text_list *paths, struct error *error)
{
    const struct request_input *input = &request->input;
    const struct team *team = job->resources.context->team;
    struct number ignored;
    struct file_set files = {0};
    const int first = input->operands > 1 && syntax_number(*input->operand, &ignored);
    bool ok = file_set_find(&files, team, input->operand[first], input->lists, error) &&
              team_agree(team, list_in(job, request, *files.paths.text, paths, error), error);
    const int rank = ok ? team_first_different(team, &paths->count, sizeof paths->count) : 0;
    ok = ok && (rank == 0 || FAIL(error, "%s is not the same file on rank 0 and rank %d",
                                  files.name.file, rank));
    file_set_free(&files);
    return ok;
}

/* The first path, or with `by_name` the first last step of one, that stands twice; or null. */
static const char *first_repeat(const struct text_list *paths, bool by_name)
{
    struct map seen = {0};
    const char *repeat = NULL;
    for (size_t i = 0; !repeat && i < paths->count; i++)
        repeat =
            map_put(&seen, by_name ? basename(paths->text[i]) : paths->text[i], paths->text[i]);
    map_free(&seen, NULL);
    return repeat;
}

bool variables_list(struct job *job, const struct request *request, struct text_list *paths,
                    struct error *error)
{
    return list_on_every_rank(job, request, paths, error) &&
           (!first_repeat(paths, false) || FAIL_USAGE(error, "--vars: two variables are called %s",
                                                      first_repeat(paths, false) + 1));
}

/* Results go by their variables' names. If two have one name, as E/x and B/x do, all keep their
 * groups. */
static const char *name_of(const char *path, bool keeps_groups)
{
    return keeps_groups ? path + 1 : basename(path);
}

bool variables_run(struct job *job, struct error *error)
{
    const char *group = job->resources.output.name.dataset;
    struct request request = *job->request;
    struct text_list paths = {0};
    bool ok = variables_list(job, job->request, &paths, error);
    const bool keeps_groups = first_repeat(&paths, true) != NULL;
    for (size_t i = 0; group && i < paths.count; i++)
        text_list_add(&job->resources.results, "%s/%s", group[1] ? group : "",
                      name_of(paths.text[i], keeps_groups));
    text_list_sort(&job->resources.results);
    for (size_t i = 0; ok && i < paths.count; i++) {
        request.stage = (struct request_stage){paths.text[i], name_of(paths.text[i], keeps_groups),
                                               .is_one_of_many = paths.count > 1};
        ok = staging_run(job, &request, error);
    }
    text_list_free(&paths);
    return ok;
}
