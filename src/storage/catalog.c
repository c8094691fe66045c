#include "src/storage/catalog.h"

#include "src/core/memory.h"
#include "src/storage/attribute.h"
#include "src/storage/mappings.h"

#include <stdlib.h>

/* Where a link leads, or null if there is no soft or external link at `path`. */
static char *link_target(hid_t group, const char *path)
{
    H5L_info_t info;
    if (H5Lget_info(group, path, &info, H5P_DEFAULT) < 0 || info.type == H5L_TYPE_HARD)
        return NULL;
    char *value = allocate(info.u.val_size + 1, 1);
    const char *file, *object;
    H5Lget_val(group, path, value, info.u.val_size, H5P_DEFAULT);
    if (info.type != H5L_TYPE_EXTERNAL ||
        H5Lunpack_elink_val(value, info.u.val_size, NULL, &file, &object) < 0)
        return value;
    char *target = text_format("%s:%s", file, object);
    free(value);
    return target;
}

struct walk {
    void (*visit)(const struct entry *entry, void *context);
    void *context;
    struct object_names *names;
};

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *info, void *data)
{
    const struct walk *walk = data;
    char *path = text_format("/%s", name);
    char *link = info->type == H5L_TYPE_HARD ? NULL : link_target(root, name);
    struct entry entry = {path, link, H5Oopen(root, name, H5P_DEFAULT),
                          NULL, 0,    link ? NULL : walk->names};
    struct layout layout;
    struct error ignored;
    bool is_dataset = entry.dataset >= 0 && H5Iget_type(entry.dataset) == H5I_DATASET;
    if (is_dataset && layout_read(entry.dataset, &layout, &ignored)) {
        struct mappings mappings = {0};
        struct box shape = layout.shape;
        if (layout.storage == STORAGE_VIRTUAL &&
            mappings_list(entry.dataset, &shape, &mappings, &ignored))
            layout.shape = shape;
        mappings_free(&mappings);
        entry.layout = &layout;
        entry.stored_bytes = H5Dget_storage_size(entry.dataset);
    }
    if (is_dataset || entry.dataset < 0)
        walk->visit(&entry, walk->context);
    h5_close(entry.dataset);
    free(link);
    free(path);
    return 0;
}

static bool walk_file(hid_t file, void (*visit)(const struct entry *entry, void *context),
                      void *context, struct error *error)
{
    struct object_names names = {.file = file};
    struct walk walk = {visit, context, &names};
    bool ok = H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &walk) >= 0 ||
              FAIL_H5(error, "cannot list its datasets");
    object_names_free(&names);
    return ok;
}

bool catalog_walk(const char *path, void (*visit)(const struct entry *entry, void *context),
                  void *context, struct error *error)
{
    hid_t file;
    bool ok = h5_open_file(path, &file, error) &&
              (walk_file(file, visit, context, error) || FAIL_WITHIN(error, "%s", path));
    h5_close(file);
    return ok;
}

struct names {
    char **name;
    size_t count;
};

static void names_add(struct names *names, const char *name)
{
    names->name = array_with_room(names->name, names->count, sizeof *names->name);
    names->name[names->count++] = text_format("%s", name);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The names must have been sorted. */
static bool names_have(const struct names *names, const char *name)
{
    return names->count > 0 && bsearch(&name, names->name, names->count, sizeof name, by_text);
}

static void names_free(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->name[i]);
    free(names->name);
}

struct candidates {
    struct names stored, linked, scales;
    struct names coordinates; /* what these attributes name: */
};

static const char *const COORDINATE_LISTS[] = {"coordinates", "bounds", "climatology",
                                               "grid_mapping"};

static void collect_candidate(const struct entry *entry, void *context)
{
    struct candidates *found = context;
    /* What cannot be opened may be the one that the user means, and trying it gives the reason. */
    if (!entry->layout)
        names_add(entry->link ? &found->linked : &found->stored, entry->path);
    if (!entry->layout || !entry->layout->numeric)
        return;
    names_add(dimensions_is_scale(entry->dataset) ? &found->scales
              : entry->link                       ? &found->linked
                                                  : &found->stored,
              entry->path);
    for (size_t i = 0; i < COUNT_OF(COORDINATE_LISTS); i++) {
        char *list = attribute_text(entry->dataset, COORDINATE_LISTS[i]), *rest = list;
        for (const char *name = strsep(&rest, " :"); name; name = strsep(&rest, " :"))
            names_add(&found->coordinates, name);
        free(list);
    }
}

static bool choose_only(struct candidates *found, char **path, struct error *error)
{
    enum { LISTED = 12 };
    const struct names *pool = found->stored.count   ? &found->stored
                               : found->linked.count ? &found->linked
                                                     : &found->scales;
    const char *only = NULL;
    char list[2048] = "";
    size_t count = 0;
    if (found->coordinates.count > 0)
        qsort(found->coordinates.name, found->coordinates.count, sizeof(char *), by_text);
    for (size_t i = 0; i < pool->count; i++) {
        if (names_have(&found->coordinates, strrchr(pool->name[i], '/') + 1))
            continue;
        only = pool->name[i];
        if (count++ < LISTED)
            text_append(list, sizeof list, "%s%s", *list ? ", " : "", only);
    }
    if (count == 0)
        return FAIL(error, "it has no numeric dataset; cudist ls shows what it holds");
    if (count > 1)
        return FAIL(error, "it has %zu numeric datasets, so name one as FILE:DATASET: %s%s", count,
                    list, count > LISTED ? ", and more that cudist ls shows" : "");
    *path = text_format("%s", only);
    return true;
}

static bool find_only(hid_t file, char **path, struct error *error)
{
    struct candidates found = {0};
    bool ok = walk_file(file, collect_candidate, &found, error) && choose_only(&found, path, error);
    names_free(&found.stored);
    names_free(&found.linked);
    names_free(&found.scales);
    names_free(&found.coordinates);
    return ok;
}

struct suggestion {
    const char *typed;
    size_t distance;
    char *path;
};

/* The right name in another group counts as one edit. */
static void consider(const struct entry *entry, void *context)
{
    struct suggestion *best = context;
    size_t whole = text_distance(best->typed, entry->path);
    size_t last = 1 + text_distance(strrchr(best->typed, '/'), strrchr(entry->path, '/'));
    size_t distance = whole < last ? whole : last;
    if (entry->layout && distance < best->distance) {
        free(best->path);
        *best = (struct suggestion){best->typed, distance, text_format("%s", entry->path)};
    }
}

/* Looks for the first step of the path that cannot be taken. The error holds the library's reason
 * for the whole path. */
static void explain_absence(hid_t file, const char *path, struct error *error)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char *prefix = text_format("%.*s", (int)(end - path), path);
        hid_t object = H5Oopen(file, prefix, H5P_DEFAULT);
        char *target = object < 0 ? link_target(file, prefix) : NULL;
        bool absent = object < 0 && H5Lexists(file, prefix, H5P_DEFAULT) == 0;
        absent |= object >= 0 && *end && H5Iget_type(object) != H5I_GROUP;
        if (target)
            error_set(
                error, STATUS_FAILED,
                "%s is a dangling link to %s; restore what it leads to, or name another dataset",
                prefix, target);
        free(target);
        free(prefix);
        h5_close(object);
        if (absent) {
            struct suggestion best = {path, 3 + strlen(strrchr(path, '/')) / 4, NULL};
            walk_file(file, consider, &best, error);
            if (best.path)
                error_set(error, STATUS_FAILED, "no such dataset; did you mean %s?", best.path);
            else
                error_set(error, STATUS_FAILED, "no such dataset; cudist ls lists the file's");
            free(best.path);
        }
        if (absent || object < 0)
            return;
    }
}

/* netCDF renames a variable that has a dimension's name without being its coordinate. */
static hid_t open_object(hid_t file, const char *path, hid_t access)
{
    const char *name = strrchr(path, '/') + 1;
    char *renamed = text_format("%.*s_nc4_non_coord_%s", (int)(name - path), path, name);
    bool is_renamed = H5Lexists(file, renamed, H5P_DEFAULT) > 0;
    hid_t object = H5Oopen(file, is_renamed ? renamed : path, access);
    free(renamed);
    return object;
}

static bool open_named(hid_t file, const char *path, hid_t access, hid_t *dataset,
                       struct error *error)
{
    *dataset = open_object(file, path, access);
    if (*dataset >= 0)
        return H5Iget_type(*dataset) == H5I_DATASET ||
               FAIL(error, "this is a group, not a dataset; cudist ls lists the file's datasets");
    h5_take_reason(error);
    error_prefix(error, "cannot open it");
    explain_absence(file, path, error);
    return false;
}

bool catalog_open(const char *file_name, char **path, hid_t access, hid_t *dataset,
                  struct error *error)
{
    hid_t file;
    bool ok = h5_open_file(file_name, &file, error) &&
              (*path || find_only(file, path, error) || FAIL_WITHIN(error, "%s", file_name)) &&
              (open_named(file, *path, access, dataset, error) ||
               FAIL_WITHIN(error, "%s:%s", file_name, *path));
    h5_close(file);
    return ok;
}
