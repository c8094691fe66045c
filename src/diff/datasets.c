#include "src/diff/datasets.h"

#include "src/diff/attributes.h"
#include "src/diff/exclusion.h"

#include <stdlib.h>

/* As "(time, lat)". A job pairs axes by name, so their order is then no difference. */
static char *describe_dimensions(const struct object_pair *pair, int side, int ndim, bool by_job)
{
    struct text_list names = {0};
    char list[4096] = "";
    bool are_all_named = true;
    for (int d = 0; d < ndim; d++) {
        char *name = dimensions_name(pair->values.owner[side], d, pair->values.names[side]),
             *label = dimensions_label(pair->values.owner[side], d);
        const bool has_both = label && !texts_equal(name, label);
        text_list_add(&names, "%s%s%s", name ? name : "unnamed", has_both ? " labelled " : "",
                      has_both ? label : "");
        are_all_named &= name != NULL;
        free(name);
        free(label);
    }
    if (by_job && are_all_named)
        text_list_sort(&names);
    text_append_list(list, sizeof list, &names, SIZE_MAX);
    text_list_free(&names);
    return text_format("(%s)", list);
}

static void compare_dimensions(const struct object_pair *pair, const struct dataset dataset[2],
                               bool by_job)
{
    const int ndim = dataset[0].layout.shape.ndim;
    if (ndim != dataset[1].layout.shape.ndim)
        return;
    char *names[2] = {describe_dimensions(pair, 0, ndim, by_job),
                      describe_dimensions(pair, 1, ndim, by_job)};
    if (strcmp(names[0], names[1]) != 0)
        pair_differs(pair, FOUND_METADATA, pair->path, "the dimensions are %s and %s", names[0],
                     names[1]);
    free(names[0]);
    free(names[1]);
}

/* Only variables tell how long an unlimited dimension is, or one of a netCDF-3 file. */
static void compare_bare_dimensions(const struct object_pair *pair, const struct dataset dataset[2])
{
    const struct layout *a = &dataset[0].layout, *b = &dataset[1].layout;
    if (!a->unlimited && !b->unlimited && !h5_is_in_memory(dataset[0].id) &&
        !h5_is_in_memory(dataset[1].id) && !pair->is_divided_otherwise &&
        !box_equal(&a->shape, &b->shape))
        pair_differs(pair, FOUND_METADATA, pair->path, "the dimension's lengths are %s and %s",
                     box_describe(&a->shape).text, box_describe(&b->shape).text);
}

static hid_t type_of(hid_t dataset, const char *field)
{
    hid_t whole = H5Dget_type(dataset);
    if (!field)
        return whole;
    hid_t member = H5Tget_member_type(whole, H5Tget_member_index(whole, field));
    h5_close(whole);
    return member;
}

/* A job takes an enumeration's numbers, which may stand for other names in the other file. */
static bool suit_job(const struct dataset dataset[2], const char *field)
{
    struct layout layout[2] = {dataset[0].layout, dataset[1].layout};
    struct error ignored;
    for (int side = 0; side < 2; side++)
        if (!layout_take_field(dataset[side].id, field, &layout[side], &ignored) ||
            !layout[side].numeric)
            return false;
    if (!layout[0].is_enumeration || !layout[1].is_enumeration)
        return true;
    hid_t type[2] = {type_of(dataset[0].id, field), type_of(dataset[1].id, field)};
    const bool are_equal = H5Tequal(type[0], type[1]) > 0;
    h5_close(type[0]);
    h5_close(type[1]);
    return are_equal;
}

static bool compare_here(const struct object_pair *pair, const struct dataset dataset[2],
                         const char *field, const char *path, struct error *error)
{
    struct value_tally tally;
    bool ok = contents_compare_datasets(dataset, field, &pair->values, &tally, error);
    if (pair->is_divided_otherwise &&
        (ok ? tally.different > 0 : error->status == STATUS_DIFFERENT))
        ok = FAIL(error, "only numbers can be compared across files that are divided differently");
    if (!ok)
        return pair_take_failure(pair, FOUND_DATASET, path, error);
    findings_add(pair->findings, FOUND_DATASET, path, NULL)->tally = tally;
    return true;
}

/* False if DATASET.FIELD would lead a job somewhere else. */
static bool is_name_of_field(const struct object_pair *pair, const char *field, const char *path)
{
    return !strchr(field, '/') && H5Lexists(pair->values.owner[0], path, H5P_DEFAULT) <= 0 &&
           H5Lexists(pair->values.owner[1], path, H5P_DEFAULT) <= 0;
}

static bool compare_field(const struct object_pair *pair, const struct dataset dataset[2],
                          const struct text_list fields[2], const char *field, struct error *error)
{
    char *path = text_format("%s.%s", pair->path, field);
    const bool in_second = text_list_has(&fields[1], field);
    bool ok = true;
    if (excludes_object(pair->terms->excluded, path, false)) {
        free(path);
        return true;
    }
    if (!in_second || !text_list_has(&fields[0], field))
        pair_differs(pair, FOUND_DATASET, path, "only in %s", pair->file[in_second]);
    else if (suit_job(dataset, field) && is_name_of_field(pair, field, path))
        findings_add(pair->findings, FOUND_NUMBERS, path, NULL);
    else
        ok = compare_here(pair, dataset, field, path, error);
    free(path);
    return ok;
}

static bool compare_other_types(const struct object_pair *pair, const struct dataset dataset[2],
                                struct error *error)
{
    struct text_list fields[2] = {{0}};
    const bool are_compounds = layout_list_fields(dataset[0].id, &fields[0]) &&
                               layout_list_fields(dataset[1].id, &fields[1]);
    bool ok = are_compounds || compare_here(pair, dataset, NULL, pair->path, error);
    for (int side = 0; are_compounds && side < 2; side++)
        for (size_t i = 0; ok && i < fields[side].count; i++)
            if (side == 0 || !text_list_has(&fields[0], fields[1].text[i]))
                ok = compare_field(pair, dataset, fields, fields[side].text[i], error);
    text_list_free(&fields[0]);
    text_list_free(&fields[1]);
    return ok;
}

static bool compare_open(const struct object_pair *pair, const struct dataset dataset[2],
                         struct error *error)
{
    const bool is_bare[2] = {dimensions_is_bare(dataset[0].id), dimensions_is_bare(dataset[1].id)},
               by_job = suit_job(dataset, NULL);
    if (is_bare[0] != is_bare[1])
        pair_differs(pair, FOUND_DATASET, pair->path, "only in %s", pair->file[is_bare[0]]);
    else if (is_bare[0] && !pair->terms->data_only)
        compare_bare_dimensions(pair, dataset);
    if (is_bare[0] || is_bare[1])
        return true;
    if (by_job)
        findings_add(pair->findings, FOUND_NUMBERS, pair->path, NULL);
    else if (!compare_other_types(pair, dataset, error))
        return false;
    if (pair->terms->data_only)
        return true;
    compare_dimensions(pair, dataset, by_job);
    return attributes_compare(pair, by_job, error);
}

bool datasets_compare(const struct object_pair *pair, struct error *error)
{
    struct dataset dataset[2] = {{0}};
    bool ok = true;
    for (int side = 0; ok && side < 2; side++) {
        H5Iinc_ref(pair->values.owner[side]);
        ok = dataset_adopt_any(&dataset[side], pair->values.owner[side], error) ||
             pair_take_failure(pair, FOUND_DATASET, pair->path, error);
    }
    ok = ok && compare_open(pair, dataset, error);
    dataset_close(&dataset[0]);
    dataset_close(&dataset[1]);
    return ok;
}
