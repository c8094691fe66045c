#include "src/job/copy/others.h"

#include "src/array/catalog.h"
#include "src/diff/contents.h"

struct looking {
    const struct copy *copy;
    const char *path;
    struct error *error;
    bool ok;
};

static void find_in_first(const struct entry *entry, void *context)
{
    struct looking *own = context;
    struct file *first = own->copy->items.file;
    own->ok =
        own->ok && (file_link(first, entry->path, NULL) != LINK_ABSENT ||
                    FAIL(own->error, "%s has %s, which %s lacks; name what to copy with --vars",
                         own->path, entry->path, first->path));
}

/* A guide or a stage has compared the numbers that are data or a dimension. */
static bool is_unchecked(const struct item *item, const struct form *form)
{
    return form && form->way != BY_STAGE && form->way != BY_NOTHING &&
           !(item->is_dimension && form->layout.numeric) &&
           !(form->coordinate && form->coordinate->coordinate.input);
}

static bool is_same(const struct copy *copy, const struct item *item, struct file *file,
                    struct error *error)
{
    struct variable *pair[2] = {item_open(&copy->items, item, error),
                                variable_open(file, item->path, NULL, NULL)};
    struct value_tally tally = {0};
    const bool are_read =
        *pair &&
        (!pair[1] || contents_compare_datasets(pair, (struct tolerance){0, 0}, &tally, error));
    const bool differs = are_read ? tally.different > 0 : error->status == STATUS_DIFFERENT;
    variable_close(pair[0]);
    variable_close(pair[1]);
    return differs ? FAIL(error,
                          "%s lacks the axis that joins the files, but is not the same in %s and "
                          "%s; name what to copy with --vars",
                          item->path, copy->items.file->path, file->path)
                   : are_read || FAIL_WITHIN(error, "%s:%s", file->path, item->path);
}

static bool check_file(const struct copy *copy, const char *path, struct error *error)
{
    struct looking own = {copy, path, error, true};
    struct file *file = file_open(NULL, path, error);
    bool ok =
        file && (copy->has_chosen || (catalog_walk(file, find_in_first, &own, error) && own.ok));
    for (size_t i = 0; ok && i < copy->items.count; i++)
        ok = !is_unchecked(&copy->items.item[i], copy->form[i]) ||
             is_same(copy, &copy->items.item[i], file, error);
    file_close(file);
    return ok;
}

bool others_check(const struct copy *copy, struct error *error)
{
    const struct team *team = copy_team(copy);
    uint64_t first, count = team_share(team, copy->files.paths.count, &first);
    bool ok = true;
    for (uint64_t i = first; ok && copy->cuts.series && i < first + count; i++)
        ok = strcmp(copy->files.paths.text[i], copy->items.file->path) == 0 ||
             check_file(copy, copy->files.paths.text[i], error);
    return team_agree(team, ok, error);
}
