#include "src/job/copy/copy.h"

#include "src/format/memory/memory.h"
#include "src/job/copy/forms.h"
#include "src/job/copy/indices.h"
#include "src/job/copy/others.h"
#include "src/job/copy/skeleton.h"
#include "src/job/copy/transfer.h"
#include "src/job/variables.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <sys/stat.h>

/* FILE:DATASET is short for --vars. The stages then get the files alone. */
static bool find_files(struct copy *copy, struct text_list *chosen, struct error *error)
{
    struct request_input *input = &copy->request.input;
    if (!file_set_of_operands(&copy->files, copy_team(copy), input->operand, input->operands,
                              input->lists, error))
        return false;
    const char *dataset = copy->files.name.dataset;
    copy->has_chosen = input->variables || dataset;
    if (dataset && input->variables)
        return FAIL_USAGE(error, "--vars names the datasets, so give only files");
    if (dataset) {
        input->variables = dataset;
        input->operand = &copy->files.name.file;
    }
    return !copy->has_chosen || variables_list(copy->job, &copy->request, chosen, error);
}

/* Ranks with different items would wait for each other in different collectives. */
static bool list_items(struct copy *copy, const char *path, const struct text_list *chosen,
                       struct error *error)
{
    const struct team *team = copy_team(copy);
    items_free(&copy->items);
    if (!team_agree(team,
                    items_list(&copy->items, &copy->job->resources.files, path,
                               copy->has_chosen ? chosen : NULL, copy->request.input.excluded,
                               error),
                    error))
        return false;
    if (copy->items.file->format == &format_memory)
        return FAIL_USAGE(error, "copy takes files; calc writes an array in memory to one");
    uint64_t seen[3] = {0, copy->items.file->status.st_size, copy->items.file->status.st_mtime};
    for (const struct item *item = copy->items.item; item < copy->items.item + copy->items.count;
         item++)
        *seen = libdeflate_crc32((uint32_t)*seen, item->path, strlen(item->path) + 1);
    const int rank = team_first_different(team, seen, sizeof seen);
    return rank == 0 || FAIL(error, "%s is not the same file on rank 0 and rank %d", path, rank);
}

/* The file that starts a series in time gives the copy its attributes. */
static bool find_items(struct copy *copy, const struct text_list *chosen, struct error *error)
{
    const struct text_list *paths = &copy->files.paths;
    if (!list_items(copy, *paths->text, chosen, error))
        return false;
    if (paths->count == 1 && !copy->request.reading.stack)
        return true;
    if (!cuts_join(&copy->cuts, &copy->items, &copy->request, &copy->job->resources, error))
        return false;
    const char *first = copy->cuts.series->variable->file->path;
    return strcmp(first, *paths->text) == 0 || !text_list_has(paths, first) ||
           list_items(copy, first, chosen, error);
}

static bool check_output(const struct copy *copy, struct error *error)
{
    const char *name = copy->job->resources.output.name.file;
    struct stat status;
    return (!file_set_includes(&copy->files, name) &&
            (stat(name, &status) < 0 || !dependencies_include(&copy->inputs, &status))) ||
           FAIL(error, ALSO_AN_INPUT, name);
}

static bool write_copy(struct copy *copy, struct error *error)
{
    const struct team *team = copy_team(copy);
    struct replica replica = {&copy->job->resources.output.file, .is_cut = copy_is_cut(copy)};
    const bool ok = team_agree(team,
                               team->rank != 0 || (check_output(copy, error) &&
                                                   skeleton_write(copy, &replica, error)),
                               error) &&
                    transfer_all(copy, &replica, error) &&
                    team_agree(team, dependencies_unchanged(&copy->inputs, error), error);
    replica_free(&replica);
    return ok;
}

bool copy_run(struct job *job, struct error *error)
{
    struct copy *copy = allocate(1, sizeof *copy);
    struct text_list chosen = {0};
    *copy = (struct copy){job, *job->request, .has_chosen = false};
    const bool ok =
        (!job->resources.output.names_dataset ||
         FAIL_USAGE(error,
                    "copy keeps the names of the datasets, so its output is a file alone")) &&
        find_files(copy, &chosen, error) && find_items(copy, &chosen, error) &&
        cuts_select(&copy->cuts, &copy->items, &copy->request, job, error) &&
        indices_check(copy, error) && forms_find(copy, error) && others_check(copy, error) &&
        write_copy(copy, error);
    job->copied.files = copy->files.paths.count;
    for (size_t i = 0; i < copy->items.count; i++)
        job->copied.datasets += copy->items.item[i].kind == ITEM_ARRAY;
    forms_free(copy);
    cuts_free(&copy->cuts);
    items_free(&copy->items);
    dependencies_free(&copy->inputs);
    file_set_free(&copy->files);
    text_list_free(&chosen);
    free(copy);
    return ok;
}
