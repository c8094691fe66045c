#include "src/job/copy/others.h"

#include "src/array/axis.h"
#include "src/array/catalog.h"
#include "src/array/likeness.h"
#include "src/cf/related.h"
#include "src/cf/units.h"
#include "src/diff/contents.h"

#include <stdlib.h>

struct looking {
    const struct copy *copy;
    const char *path;
    struct error *error;
    bool ok;
};

/* A dimension without values is no loss. */
static void find_in_first(const struct entry *entry, void *context)
{
    struct looking *own = context;
    struct file *first = own->copy->items.file;
    own->ok = own->ok && ((entry->variable && entry->variable->is_bare) ||
                          file_link(first, entry->path, NULL) != LINK_ABSENT ||
                          items_exclude(own->copy->request.input.excluded, entry->path) ||
                          FAIL(own->error, "%s has %s, which %s lacks; leave it out with --exclude",
                               own->path, entry->path, first->path));
}

/* A stage has compared the numbers that it has found to be one copy. */
static bool is_from_first_file(const struct variable *variable, const struct form *form)
{
    return !form->is_input && !variable->is_bare &&
           !(form->coordinate && form->coordinate->coordinate.input);
}

static bool units_differ(struct variable *const pair[2])
{
    const char *a = attribute_text(pair[0], "units"), *b = attribute_text(pair[1], "units");
    return units_are_stated(a) && units_are_stated(b) && !texts_equal(a, b) && !units_same(a, b);
}

/* A coordinate is the same within its precision, as it is for any job. */
static bool coordinates_differ(const struct copy *copy, struct variable *const pair[2])
{
    const struct coordinate own[2] = {coordinate_of_variable(pair[0]),
                                      coordinate_of_variable(pair[1])};
    const struct pick all = pick_range(0, *own->shape.size);
    const enum role role = role_of_variable(*pair, basename(pair[0]->path));
    const struct axis_line line[2] = {axis_line_of(&own[0], all, role),
                                      axis_line_of(&own[1], all, role)};
    if (copy->request.reading.by_position || pair[1]->is_bare)
        return false;
    if (!box_equal(&own[0].shape, &own[1].shape))
        return true;
    char *doubt = axis_lines_differ(&line[0], &line[1]);
    free(doubt);
    return doubt != NULL;
}

static bool is_same(const struct copy *copy, struct variable *const pair[2], struct error *error)
{
    const struct layout *layout = &pair[0]->layout;
    struct value_tally tally = {0};
    bool differs = false;
    if (pair[0]->is_dimension && layout->numeric && layout->shape.ndim == 1)
        differs =
            !(copy->request.reading.stack && holds_dates(*pair)) && coordinates_differ(copy, pair);
    else if (layout->is_unwritten && pair[1]->layout.is_unwritten)
        return true;
    else if (contents_compare_datasets(pair, (struct tolerance){0, 0}, &tally, error))
        differs = tally.different > 0 || units_differ(pair);
    else if (!(differs = error->status == STATUS_DIFFERENT))
        return false;
    return !differs || FAIL(error,
                            "it lacks the axis that joins the files, but is not the same as in %s; "
                            "leave it out with --exclude",
                            copy->items.file->path);
}

static bool is_rounded_alike(const struct copy *copy, struct variable *const pair[2],
                             struct error *error)
{
    struct attribute_numbers bits[2];
    return !attribute_numbers(pair[0], "quantization_nsb", &bits[0]) || bits[0].count != 1 ||
           !attribute_numbers(pair[1], "quantization_nsb", &bits[1]) || bits[1].count != 1 ||
           *bits[1].value >= *bits[0].value ||
           (copy->request.output.kept_bits > 0 &&
            *bits[1].value >= copy->request.output.kept_bits) ||
           FAIL(error, "it was rounded to fewer bits than in %s; give --keep-bits %.0Lf",
                copy->items.file->path, *bits[1].value);
}

static bool check_item(const struct copy *copy, size_t number, struct file *file,
                       struct error *error)
{
    const struct item *item = &copy->items.item[number];
    struct variable *const pair[2] = {item_open(&copy->items, item, error),
                                      variable_open(file, item->path, NULL, NULL)};
    const bool ok =
        *pair &&
        (!pair[1] ||
         (likeness_check(pair[1], pair[0], copy->items.file->path, false, error) &&
          is_rounded_alike(copy, pair, error) &&
          (!is_from_first_file(*pair, copy->form[number]) || is_same(copy, pair, error))) ||
         FAIL_WITHIN(error, "%s:%s", file->path, item->path));
    variable_close(pair[0]);
    variable_close(pair[1]);
    return ok;
}

static bool check_file(const struct copy *copy, const char *path, struct error *error)
{
    struct looking own = {copy, path, error, true};
    struct file *file = file_open(NULL, path, error);
    bool ok =
        file && (copy->has_chosen || (catalog_walk(file, find_in_first, &own, error) && own.ok));
    for (size_t i = 0; ok && i < copy->items.count; i++)
        ok = !copy->form[i] || check_item(copy, i, file, error);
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
