#include "src/storage/catalog.h"

#include "src/core/memory.h"
#include "src/storage/attribute.h"
#include "src/storage/companion.h"
#include "src/storage/file.h"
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
    struct entry entry = {path, link, H5Oopen(root, name, H5P_DEFAULT), NULL,
                          link ? NULL : walk->names};
    struct layout layout;
    struct error ignored;
    bool is_dataset = entry.dataset >= 0 && H5Iget_type(entry.dataset) == H5I_DATASET;
    if (is_dataset && layout_read(entry.dataset, &layout, &ignored)) {
        struct mappings mappings = {0};
        struct box shape = layout.shape;
        if (layout.storage == STORAGE_VIRTUAL &&
            mappings_list(entry.dataset, NULL, &shape, &mappings, &ignored))
            layout.shape = shape;
        mappings_free(&mappings);
        entry.layout = &layout;
    }
    if (is_dataset || entry.dataset < 0)
        walk->visit(&entry, walk->context);
    h5_close(entry.dataset);
    free(link);
    free(path);
    return 0;
}

uint64_t entry_stored_bytes(const struct entry *entry)
{
    const struct layout *layout = entry->layout;
    return layout->storage == STORAGE_CLASSIC ? layout_bytes(layout, &layout->shape)
                                              : H5Dget_storage_size(entry->dataset);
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
    bool ok = file_open(path, NULL, &file, error) &&
              (walk_file(file, visit, context, error) || FAIL_WITHIN(error, "%s", path));
    h5_close(file);
    return ok;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Datasets are taken from the first of these that has any. */
enum pool { POOL_STORED, POOL_LINKED, POOL_ENUMERATIONS, POOL_SCALES, POOL_COUNT };

struct candidates {
    struct text_list pool[POOL_COUNT];
    struct text_list described; /* the names that these attributes list: */
};

static const char *const DESCRIBING[] = {"coordinates",  "bounds",        "climatology",
                                         "grid_mapping", "cell_measures", "formula_terms"};

static void collect_candidate(const struct entry *entry, void *context)
{
    struct candidates *found = context;
    const struct layout *layout = entry->layout;
    /* What cannot be opened may be the one that the user means, and trying it gives the reason. */
    if (!layout)
        text_list_add(&found->pool[entry->link ? POOL_LINKED : POOL_STORED], "%s", entry->path);
    if (!layout || !layout->numeric)
        return;
    const enum pool pool = dimensions_is_scale(entry->dataset)             ? POOL_SCALES
                           : layout->is_enumeration || layout->is_bitfield ? POOL_ENUMERATIONS
                           : entry->link                                   ? POOL_LINKED
                                                                           : POOL_STORED;
    if (!dimensions_is_bare(entry->dataset))
        text_list_add(&found->pool[pool], "%s", entry->path);
    for (size_t i = 0; i < COUNT_OF(DESCRIBING); i++) {
        char *list = i == 0 ? companion_coordinates(entry->dataset)
                            : attribute_text(entry->dataset, DESCRIBING[i]),
             *rest = list;
        /* Before a colon stands a grid mapping, or else what the next variable is. */
        for (char *name = strsep(&rest, " "); name; name = strsep(&rest, " ")) {
            char *colon = strchr(name, ':');
            if (colon && strcmp(DESCRIBING[i], "grid_mapping") == 0)
                text_list_add(&found->described, "%.*s", (int)(colon - name), name);
            text_list_add(&found->described, "%s", colon ? colon + 1 : name);
        }
        free(list);
    }
}

/* A file that holds only an area or a formula's term is about that. */
static void choose_candidates(struct candidates *found, struct text_list *paths)
{
    const struct text_list *pool = found->pool, *described = &found->described;
    while (pool->count == 0 && pool + 1 < found->pool + POOL_COUNT)
        pool++;
    if (described->count > 0)
        qsort(described->text, described->count, sizeof(char *), by_text);
    for (size_t i = 0; i < pool->count; i++) {
        const char *name = basename(pool->text[i]);
        if (described->count == 0 ||
            !bsearch(&name, described->text, described->count, sizeof name, by_text))
            text_list_add(paths, "%s", pool->text[i]);
    }
    if (paths->count == 0 && pool->count == 1)
        text_list_add(paths, "%s", *pool->text);
}

static bool list_datasets(hid_t file, bool all, struct text_list *paths, struct error *error)
{
    struct candidates found = {0};
    bool ok = walk_file(file, collect_candidate, &found, error);
    if (ok && !all)
        choose_candidates(&found, paths);
    for (struct text_list *pool = found.pool; pool < found.pool + POOL_COUNT; pool++) {
        for (size_t i = 0; all && i < pool->count; i++)
            text_list_add(paths, "%s", pool->text[i]);
        text_list_free(pool);
    }
    text_list_free(&found.described);
    return ok;
}

bool catalog_list(const char *path, bool all, struct text_list *paths, struct error *error)
{
    hid_t file;
    bool ok = file_open(path, NULL, &file, error) &&
              (list_datasets(file, all, paths, error) || FAIL_WITHIN(error, "%s", path));
    h5_close(file);
    return ok;
}

static bool find_only(hid_t file, char **path, struct error *error)
{
    enum { LISTED = 12 };
    struct text_list found = {0};
    char list[2048] = "";
    bool ok = list_datasets(file, false, &found, error);
    text_append_list(list, sizeof list, &found, LISTED);
    if (ok && found.count == 0)
        ok = FAIL(error, "it has no numeric dataset; cudist ls shows what it holds");
    else if (ok && found.count > 1)
        ok = FAIL(error, "it has %zu numeric datasets, so name one as FILE:DATASET: %s%s",
                  found.count, list, found.count > LISTED ? ", and more that cudist ls shows" : "");
    else if (ok)
        *path = text_format("%s", *found.text);
    text_list_free(&found);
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

static bool is_compound(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    const bool is = H5Tget_class(type) == H5T_COMPOUND;
    h5_close(type);
    return is;
}

static hid_t open_field(hid_t file, const char *path, hid_t access, const char **field)
{
    for (const char *dot = strchr(basename(path), '.'); dot; dot = strchr(dot + 1, '.')) {
        char *table = text_format("%.*s", (int)(dot - path), path);
        hid_t dataset = file_open_object(file, table, access);
        free(table);
        if (dataset >= 0 && is_compound(dataset)) {
            *field = dot + 1;
            return dataset;
        }
        h5_close(dataset);
    }
    return H5I_INVALID_HID;
}

static bool open_named(hid_t file, const char *path, const char **field, hid_t access,
                       hid_t *dataset, struct error *error)
{
    *field = NULL;
    *dataset = file_open_object(file, path, access);
    if (*dataset >= 0)
        return H5Iget_type(*dataset) == H5I_DATASET ||
               FAIL(error, "this is a group, not a dataset; cudist ls lists the file's datasets");
    h5_take_reason(error);
    error_prefix(error, "cannot open it");
    *dataset = open_field(file, path, access, field);
    if (*dataset < 0)
        explain_absence(file, path, error);
    return *dataset >= 0;
}

bool catalog_open(const char *file_name, char **path, const char **field, hid_t access,
                  hid_t *dataset, struct error *error)
{
    hid_t file;
    bool ok = file_open(file_name, NULL, &file, error) &&
              (*path || find_only(file, path, error) || FAIL_WITHIN(error, "%s", file_name)) &&
              (open_named(file, *path, field, access, dataset, error) ||
               FAIL_WITHIN(error, "%s:%s", file_name, *path));
    h5_close(file);
    return ok;
}

char *catalog_find(const char *file_name, const char *group, const char *name, bool *is_coordinate)
{
    struct error ignored;
    hid_t file;
    char *path = NULL;
    const char *field;
    if (!file_open(file_name, name, &file, &ignored))
        return NULL;
    for (int length = (int)strlen(group); !path && length >= 0; length--) {
        if (group[length] != '/' && group[length] != '\0')
            continue;
        path = text_format("%.*s/%s", length, group, name);
        hid_t dataset = file_open_object(file, path, H5P_DEFAULT);
        if (dataset < 0)
            dataset = open_field(file, path, H5P_DEFAULT, &field);
        *is_coordinate = dataset >= 0 && dimensions_is_scale(dataset);
        if (dataset < 0 || H5Iget_type(dataset) != H5I_DATASET || dimensions_is_bare(dataset)) {
            free(path);
            path = NULL;
        }
        h5_close(dataset);
    }
    h5_close(file);
    return path;
}
