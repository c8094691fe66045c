#include "src/diff/datasets.h"

#include "src/diff/attributes.h"
#include "src/diff/exclusion.h"
#include "src/format/axes.h"
#include "src/format/file.h"

#include <stdlib.h>

/* As "(time, lat)". A job pairs axes by name, so their order is then no difference. */
static char *describe_dimensions(struct variable *dataset, bool by_job)
{
    struct text_list names = {0};
    char list[4096] = "";
    bool are_all_named = true;
    for (int d = 0; d < dataset->layout.shape.ndim; d++) {
        const char *name = axis_name(dataset, d), *label = axis_label(dataset, d);
        const bool has_both = label && !texts_equal(name, label);
        text_list_add(&names, "%s%s%s", name ? name : "unnamed", has_both ? " labelled " : "",
                      has_both ? label : "");
        are_all_named &= name != NULL;
    }
    if (by_job && are_all_named)
        text_list_sort(&names);
    text_append_list(list, sizeof list, &names, SIZE_MAX);
    text_list_free(&names);
    return text_format("(%s)", list);
}

static void compare_dimensions(const struct object_pair *pair, bool by_job)
{
    struct variable *const *dataset = pair->object;
    if (dataset[0]->layout.shape.ndim != dataset[1]->layout.shape.ndim)
        return;
    char *names[2] = {describe_dimensions(dataset[0], by_job),
                      describe_dimensions(dataset[1], by_job)};
    if (strcmp(names[0], names[1]) != 0)
        pair_differs(pair, FOUND_METADATA, pair->path, "the dimensions are %s and %s", names[0],
                     names[1]);
    else if (dataset[0]->is_dimension != dataset[1]->is_dimension)
        pair_differs(pair, FOUND_METADATA, pair->path, "a dimension only in %s",
                     pair->file[dataset[1]->is_dimension]);
    free(names[0]);
    free(names[1]);
}

/* Only variables tell how long an unlimited dimension is. */
static void compare_bare_dimensions(const struct object_pair *pair)
{
    const struct layout *a = &pair->object[0]->layout, *b = &pair->object[1]->layout;
    if (!a->unlimited && !b->unlimited && !pair->is_divided_otherwise &&
        !box_equal(&a->shape, &b->shape))
        pair_differs(pair, FOUND_METADATA, pair->path, "the dimension's lengths are %s and %s",
                     box_describe(&a->shape).text, box_describe(&b->shape).text);
}

/* A job takes an enumeration's numbers, which may stand for other names in the other file. */
static bool suit_job(struct variable *const dataset[2])
{
    return dataset[0]->layout.numeric && dataset[1]->layout.numeric &&
           (!dataset[0]->definition || !dataset[1]->definition ||
            strcmp(dataset[0]->definition, dataset[1]->definition) == 0);
}

static bool compare_here(const struct object_pair *pair, struct variable *const dataset[2],
                         const char *path, struct error *error)
{
    struct value_tally tally;
    bool ok = contents_compare_datasets(dataset, pair->terms->tolerance, &tally, error);
    if (pair->is_divided_otherwise &&
        (ok ? tally.different > 0 : error->status == STATUS_DIFFERENT))
        ok = FAIL(error, "only numbers can be compared across files that are divided differently");
    if (!ok)
        return pair_take_failure(pair, FOUND_DATASET, path, error);
    findings_add(pair->findings, FOUND_DATASET, path, NULL)->tally = tally;
    return true;
}

/* False if DATASET.FIELD would lead a job somewhere else. */
static bool is_name_of_field(const struct variable *field)
{
    char *path = text_format("%s.%s", field->path, field->field);
    const bool is = !strchr(field->field, '/') && file_link(field->file, path, NULL) == LINK_ABSENT;
    free(path);
    return is;
}

static bool compare_shared_field(const struct object_pair *pair, const char *name, const char *path,
                                 struct error *error)
{
    struct variable *field[2] = {NULL, NULL};
    for (int side = 0; side < 2 && (side == 0 || *field); side++)
        field[side] =
            variable_open(pair->object[side]->file, pair->object[side]->path, name, error);
    bool ok = true;
    if (!field[0] || !field[1])
        ok = pair_take_failure(pair, FOUND_DATASET, path, error);
    else if (suit_job(field) && is_name_of_field(field[0]) && is_name_of_field(field[1]))
        findings_add(pair->findings, FOUND_NUMBERS, path, NULL);
    else
        ok = compare_here(pair, field, path, error);
    variable_close(field[0]);
    variable_close(field[1]);
    return ok;
}

static bool compare_fields(const struct object_pair *pair, struct error *error)
{
    bool ok = true;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; ok && i < pair->object[side]->fields.count; i++) {
            const char *name = pair->object[side]->fields.text[i];
            char *path = text_format("%s.%s", pair->path, name);
            const bool is_wanted = !excludes_object(pair->terms->excluded, path, false);
            if (is_wanted && !text_list_has(&pair->object[!side]->fields, name))
                pair_differs(pair, FOUND_DATASET, path, "only in %s", pair->file[side]);
            else if (is_wanted && side == 0)
                ok = compare_shared_field(pair, name, path, error);
            free(path);
        }
    return ok;
}

bool datasets_compare(const struct object_pair *pair, struct error *error)
{
    struct variable *const *dataset = pair->object;
    const bool by_job = suit_job(dataset);
    if (dataset[0]->is_bare != dataset[1]->is_bare)
        pair_differs(pair, FOUND_DATASET, pair->path, "only in %s",
                     pair->file[dataset[0]->is_bare]);
    else if (dataset[0]->is_bare && !pair->terms->data_only)
        compare_bare_dimensions(pair);
    if (dataset[0]->is_bare || dataset[1]->is_bare)
        return true;
    if (by_job)
        findings_add(pair->findings, FOUND_NUMBERS, pair->path, NULL);
    else if (!(dataset[0]->fields.count > 0 && dataset[1]->fields.count > 0
                   ? compare_fields(pair, error)
                   : compare_here(pair, dataset, pair->path, error)))
        return false;
    if (pair->terms->data_only)
        return true;
    compare_dimensions(pair, by_job);
    return attributes_compare(pair, by_job, error);
}
