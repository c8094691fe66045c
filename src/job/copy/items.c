#include "src/job/copy/items.h"

#include "src/array/catalog.h"
#include "src/cf/related.h"
#include "src/cf/time_variable.h"
#include "src/diff/exclusion.h"
#include "src/format/attribute.h"
#include "src/format/axes.h"

#include <stdlib.h>
#include <string.h>

struct walk {
    struct items *items;
    struct map first_paths; /* by identity */
    struct error *error;
};

static void add(struct items *items, struct item item)
{
    items->item = array_with_room(items->item, items->count, sizeof item);
    items->item[items->count++] = item;
}

static bool walk_object(struct walk *walk, struct variable *object, const char *path);

/* A soft link stays one. In another file than the first, its path may mean nothing in the copy. */
static bool walk_member(struct walk *walk, struct variable *group, const char *own,
                        const char *path)
{
    char *target;
    const enum link link = file_link(group->file, own, &target);
    const bool stays_link = link == LINK_SOFT && group->file == walk->items->file;
    struct variable *member =
        stays_link ? NULL : variable_open(group->file, own, NULL, walk->error);
    const bool dangles = !member && link == LINK_EXTERNAL && group->file == walk->items->file;
    walk->items->is_whole &= link != LINK_EXTERNAL;
    if (stays_link)
        add(walk->items,
            (struct item){text_copy(path), ITEM_SOFT_LINK, text_copy(target), .parent = NULL});
    else if (dangles)
        add(walk->items,
            (struct item){text_copy(path), ITEM_DANGLING_LINK, text_copy(target), .parent = NULL});
    const bool ok = stays_link || dangles ||
                    (member ? walk_object(walk, member, path)
                            : FAIL_WITHIN(walk->error, "%s:%s", walk->items->file->path, path));
    variable_close(member);
    free(target);
    return ok;
}

static bool walk_object(struct walk *walk, struct variable *object, const char *path)
{
    void **first = map_slot(&walk->first_paths, variable_identity(object).text);
    add(walk->items, (struct item){text_copy(path),
                                   *first                           ? ITEM_HARD_LINK
                                   : object->kind == VARIABLE_GROUP ? ITEM_GROUP
                                   : object->kind == VARIABLE_TYPE  ? ITEM_TYPE
                                                                    : ITEM_ARRAY,
                                   text_copy(*first), object->is_dimension, .parent = NULL});
    if (*first)
        return true;
    *first = text_copy(path);
    struct text_list names = {0};
    bool ok = object->kind != VARIABLE_GROUP ||
              object->file->format->list(object, &names, walk->error) ||
              FAIL_WITHIN(walk->error, "%s:%s", walk->items->file->path, path);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *own = path_within(object->path, names.text[i]),
             *shown = path_within(path, names.text[i]);
        ok = walk_member(walk, object, own, shown);
        free(shown);
        free(own);
    }
    text_list_free(&names);
    return ok;
}

/* Adds the variable, and all that its axes and attributes name. `wanted` has each by its path. */
static void want(struct file *file, struct variable *variable, const char *path, struct map *wanted)
{
    static const char *const naming[] = {"bounds",        "climatology",   "grid_mapping",
                                         "cell_measures", "formula_terms", "ancillary_variables",
                                         "quantization",  "geometry",      "compress"};
    if (map_put(wanted, path, wanted) || variable->file != file)
        return;
    for (int d = 0; d < variable->layout.shape.ndim; d++) {
        struct variable *dimension = axis_dimension(variable, d),
                        *labels = dimension ? related_variable(variable, basename(dimension->path))
                                            : NULL;
        if (dimension)
            want(file, dimension, dimension->path, wanted);
        if (labels)
            want(file, labels, labels->path, wanted);
    }
    struct times times = {0};
    if (time_variable_find(variable, &times))
        for (int i = 0; i < 2; i++) {
            const char *dated = i ? times.bounds_path : times.path;
            struct variable *dates = dated ? file_keep(file, dated) : NULL;
            if (dates)
                want(file, dates, dated, wanted);
        }
    times_free(&times);
    for (size_t i = 0; i <= COUNT_OF(naming); i++) {
        struct text_list names = i == 0 ? related_coordinates(variable)
                                        : text_words(attribute_text(variable, naming[i - 1]), " :");
        for (size_t k = 0; k < names.count; k++) {
            struct variable *named = related_variable(variable, names.text[k]);
            if (named)
                want(file, named, named->path, wanted);
        }
        text_list_free(&names);
    }
}

/* A ragged array needs the variable that says which row each element is in. */
static void want_rows(const struct items *all, struct map *wanted)
{
    struct error ignored;
    for (const struct item *item = all->item; item < all->item + all->count; item++) {
        struct variable *rows = item->kind == ITEM_ARRAY ? item_open(all, item, &ignored) : NULL;
        const char *samples = attribute_text(rows, "sample_dimension"),
                   *instances = attribute_text(rows, "instance_dimension");
        const struct variable *along = samples ? related_dimension(rows, samples)
                                       : instances && rows && rows->layout.shape.ndim > 0
                                           ? axis_dimension(rows, 0)
                                           : NULL;
        if (rows && along && map_get(wanted, along->path))
            want(all->file, rows, item->path, wanted);
        variable_close(rows);
    }
}

/* The groups on the way to a path, and the object itself. */
static void add_with_groups(struct walk *walk, const char *path, struct map *taken, bool *ok)
{
    for (const char *end = path; *ok && *end;) {
        end = strchrnul(end + 1, '/');
        char *step = text_format("%.*s", (int)(end - path), path);
        struct variable *object =
            map_put(taken, step, taken) ? NULL : variable_open(walk->items->file, step, NULL, NULL);
        if (object && *end)
            add(walk->items, (struct item){text_copy(step), ITEM_GROUP, .parent = NULL});
        else if (object)
            *ok = walk_object(walk, object, step);
        variable_close(object);
        free(step);
    }
}

/* The rest of the file need not be readable, but gives the order as far as it is. netCDF needs its
 * named types, and for a dimension of several axes the numbers of all dimensions. */
static bool take_chosen(struct walk *walk, const struct text_list *chosen)
{
    struct items *items = walk->items, all = *items;
    struct map wanted = {0}, taken = {0};
    bool ok = true, needs_dimensions = false;
    *items = (struct items){all.file, .has_all_dimensions = true};
    map_free(&walk->first_paths, free);
    walk->first_paths = (struct map){0};
    for (size_t i = 0; ok && i < chosen->count; i++) {
        struct variable *variable = catalog_open(all.file, chosen->text[i], walk->error);
        char *stored = file_stored_path(all.file, chosen->text[i]);
        ok = variable &&
             (!variable->field ||
              FAIL_USAGE(walk->error,
                         "%s is a field, and copy takes whole datasets; calc writes a field",
                         chosen->text[i]));
        if (ok)
            want(all.file, variable, stored, &wanted);
        variable_close(variable);
        free(stored);
    }
    want_rows(&all, &wanted);
    for (const struct map_entry *entry = wanted.first; entry; entry = entry->next) {
        const struct variable *kept = map_get(&all.file->kept, entry->key);
        needs_dimensions |= kept && kept->is_dimension && kept->layout.shape.ndim > 1;
    }
    add(items, (struct item){text_copy("/"), ITEM_GROUP, .parent = NULL});
    for (const struct item *item = all.item; item < all.item + all.count; item++) {
        if (map_get(&wanted, item->path) || item->kind == ITEM_TYPE ||
            (item->is_dimension && needs_dimensions))
            add_with_groups(walk, item->path, &taken, &ok);
        else
            items->has_all_dimensions &= !item->is_dimension;
    }
    for (const struct map_entry *entry = wanted.first; entry; entry = entry->next)
        add_with_groups(walk, entry->key, &taken, &ok);
    map_free(&taken, NULL);
    map_free(&wanted, NULL);
    all.file = NULL;
    items_free(&all);
    return ok;
}

static void find_coordinates(struct items *items)
{
    struct text_list coordinates = {0}, contents = {0};
    struct map parents = {0};
    struct error ignored;
    catalog_list(items->file, CATALOG_COORDINATES, &coordinates, &ignored);
    catalog_list(items->file, CATALOG_CONTENTS, &contents, &ignored);
    text_list_sort(&coordinates);
    text_list_sort(&contents);
    for (struct item *item = items->item; item < items->item + items->count; item++) {
        item->is_coordinate = item->is_dimension || text_list_has_sorted(&coordinates, item->path);
        item->is_term = !item->is_coordinate && !text_list_has_sorted(&contents, item->path);
        struct variable *variable = item->is_coordinate ? item_open(items, item, &ignored) : NULL;
        const char *name = attribute_text(
            variable, attribute_exists(variable, "bounds") ? "bounds" : "climatology");
        const struct variable *bounds = name ? related_variable(variable, name) : NULL;
        if (bounds)
            map_put(&parents, bounds->path, item->path);
        variable_close(variable);
    }
    for (struct item *item = items->item; item < items->item + items->count; item++)
        item->parent = text_copy(map_get(&parents, item->path));
    map_free(&parents, NULL);
    text_list_free(&contents);
    text_list_free(&coordinates);
}

bool items_exclude(const struct text_list *patterns, const char *path)
{
    bool is_excluded = excludes_object(patterns, path, false);
    for (const char *end = path; !is_excluded && (end = strchr(end + 1, '/'));) {
        char *group = text_format("%.*s", (int)(end - path), path);
        is_excluded = excludes_object(patterns, group, true);
        free(group);
    }
    return is_excluded;
}

static void free_item(struct item *item)
{
    free(item->path);
    free(item->target);
    free(item->parent);
}

/* Dimensions stay, and so their groups, since variables of any group may lie along them. */
static bool drop_excluded(struct items *items, const struct text_list *patterns,
                          struct error *error)
{
    size_t kept = 0;
    for (const struct item *item = items->item; item < items->item + items->count; item++) {
        if (item->is_dimension && text_list_has(patterns, basename(item->path)))
            return FAIL_USAGE(error, "--exclude %s: a dimension cannot be left out",
                              basename(item->path));
        if (item->kind == ITEM_HARD_LINK && !items_exclude(patterns, item->path) &&
            items_exclude(patterns, item->target))
            return FAIL_USAGE(error, "--exclude: %s is also called %s; leave out both or neither",
                              item->target, item->path);
    }
    for (size_t i = 0; i < patterns->count; i++)
        if (strchr(patterns->text[i], '@'))
            return FAIL_USAGE(error, "--exclude %s: copy leaves out objects, and no attributes",
                              patterns->text[i]);
    for (size_t i = 0; i < items->count; i++) {
        struct item *item = &items->item[i];
        if (item->kind == ITEM_GROUP || item->is_dimension || !items_exclude(patterns, item->path))
            items->item[kept++] = *item;
        else
            free_item(item);
    }
    items->has_excluded = kept < items->count;
    items->is_whole &= !items->has_excluded;
    items->count = kept;
    return true;
}

bool items_list(struct items *items, struct open_files *shared, const char *path,
                const struct text_list *chosen, const struct text_list *excluded,
                struct error *error)
{
    struct walk walk = {items, .error = error};
    *items = (struct items){file_open(shared, path, error), .is_whole = true,
                            .has_all_dimensions = true};
    struct variable *root = items->file ? variable_open(items->file, "/", NULL, error) : NULL;
    bool ok = root && walk_object(&walk, root, "/");
    ok = root && chosen ? take_chosen(&walk, chosen) : ok;
    ok = ok && drop_excluded(items, excluded, error);
    if (ok)
        find_coordinates(items);
    variable_close(root);
    map_free(&walk.first_paths, free);
    return ok;
}

void items_free(struct items *items)
{
    for (struct item *item = items->item; item < items->item + items->count; item++)
        free_item(item);
    free(items->item);
    file_close(items->file);
    *items = (struct items){0};
}

struct variable *item_open(const struct items *items, const struct item *item, struct error *error)
{
    struct variable *variable = variable_open(items->file, item->path, NULL, error);
    return variable || FAIL_IN_ITEM(error, items, item) ? variable : NULL;
}
