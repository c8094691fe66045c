#include "src/storage/catalog.h"

#include "src/core/memory.h"
#include "src/storage/attribute.h"
#include "src/storage/companion.h"
#include "src/storage/file.h"
#include "src/storage/mappings.h"
#include "src/storage/nexus.h"

#include <fnmatch.h>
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
    struct object_names *names; /* null in another file */
    const char *prefix;         /* the path of the group that the walk started in */
    struct text_list *entered;  /* the identities of such groups */
};

static bool walk_group(hid_t group, struct walk walk);

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *info, void *data)
{
    const struct walk *walk = data;
    char *path = text_format("%s/%s", walk->prefix, name);
    char *link = info->type == H5L_TYPE_HARD ? NULL : link_target(root, name);
    struct entry entry = {path,
                          link,
                          info->type == H5L_TYPE_EXTERNAL,
                          H5Oopen(root, name, H5P_DEFAULT),
                          NULL,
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
    const bool ok =
        !entry.is_external || entry.dataset < 0 || H5Iget_type(entry.dataset) != H5I_GROUP ||
        walk_group(entry.dataset,
                   (struct walk){walk->visit, walk->context, NULL, path, walk->entered});
    h5_close(entry.dataset);
    free(link);
    free(path);
    return ok ? 0 : -1;
}

static bool walk_group(hid_t group, struct walk walk)
{
    const struct phrase identity = h5_identity(group);
    if (text_list_has(walk.entered, identity.text))
        return true;
    text_list_add(walk.entered, "%s", identity.text);
    return H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, visit_link, &walk) >= 0;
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
    struct text_list entered = {0};
    bool ok = walk_group(file, (struct walk){visit, context, &names, "", &entered}) ||
              FAIL_H5(error, "cannot list its datasets");
    text_list_free(&entered);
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

/* Data is taken from the first of the numeric pools that has any. */
enum pool {
    POOL_STORED,
    POOL_LINKED,
    POOL_ENUMERATIONS,
    POOL_SCALES,
    POOL_NOT_NUMERIC,
    POOL_COUNT
};

/* What a dataset is to another that names it in an attribute. */
enum service { AS_COORDINATE, AS_TERM, AS_FIELD, SERVICE_COUNT };

struct candidates {
    struct text_list pool[POOL_COUNT];
    struct text_list named[SERVICE_COUNT];
};

static bool has_dimension(hid_t dataset, int ndim, const char *name)
{
    bool has = false;
    for (int d = 0; d < ndim && !has; d++) {
        char *own = dimensions_name(dataset, d, NULL);
        has = texts_equal(own, name);
        free(own);
    }
    return has;
}

/* A formula's term is a field if it has a dimension that its coordinate lacks, as the surface
 * pressure of hybrid levels has. A measure of cells is one if it changes with time. */
static bool is_field(const struct entry *owner, const char *name, bool is_measure)
{
    hid_t term = companion_find(owner->dataset, name), space = H5Dget_space(term);
    struct times times = {0};
    bool is = term >= 0 && is_measure && time_variable_find(term, &times) && times.axis != NO_AXIS;
    for (int d = 0; term >= 0 && !is_measure && !is && d < H5Sget_simple_extent_ndims(space); d++) {
        char *dimension = dimensions_name(term, d, owner->names);
        is = dimension && !has_dimension(owner->dataset, owner->layout->shape.ndim, dimension);
        free(dimension);
    }
    times_free(&times);
    h5_close(space);
    h5_close(term);
    return is;
}

/* Adds each path that a name may mean: beside the dataset that has it, or in a group above. */
static void add_meanings(struct text_list *paths, const char *owner, const char *name)
{
    while (strncmp(name, "../", 3) == 0 || strncmp(name, "./", 2) == 0)
        name = strchr(name, '/') + 1;
    if (*name == '/')
        text_list_add(paths, "%s", name);
    for (const char *slash = owner; *name != '/' && (slash = strchr(slash, '/')); slash++)
        text_list_add(paths, "%.*s/%s", (int)(slash - owner), owner, name);
}

static void collect_named(const struct entry *entry, struct candidates *found)
{
    enum { MAPPING = 3, MEASURES, TERMS };
    static const char *const attributes[] = {"coordinates",  "bounds",        "climatology",
                                             "grid_mapping", "cell_measures", "formula_terms"};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        char *list = i == 0 ? companion_coordinates(entry->dataset)
                            : attribute_text(entry->dataset, attributes[i]),
             *rest = list;
        /* Before a colon stands a grid mapping, or else what the next variable is. */
        for (char *word; (word = strsep(&rest, " "));) {
            char *colon = strchr(word, ':'), *name = colon ? colon + 1 : word;
            if (colon && i == MAPPING) {
                *colon = '\0';
                add_meanings(&found->named[AS_COORDINATE], entry->path, word);
            }
            if (*name)
                add_meanings(&found->named[i < MEASURES                           ? AS_COORDINATE
                                           : is_field(entry, name, i == MEASURES) ? AS_FIELD
                                                                                  : AS_TERM],
                             entry->path, name);
        }
        free(list);
    }
}

static enum pool pool_of(const struct entry *entry)
{
    const struct layout *layout = entry->layout;
    const enum pool usual = entry->link && !entry->is_external ? POOL_LINKED : POOL_STORED;
    /* What cannot be opened may be the one that the user means, and trying it gives the reason. */
    if (!layout)
        return usual;
    if (!layout->numeric)
        return POOL_NOT_NUMERIC;
    if (layout->shape.ndim <= 1 && dimensions_is_scale(entry->dataset))
        return POOL_SCALES;
    return layout->is_enumeration || layout->is_bitfield ? POOL_ENUMERATIONS : usual;
}

static void collect_candidate(const struct entry *entry, void *context)
{
    struct candidates *found = context;
    if (entry->layout && dimensions_is_bare(entry->dataset))
        return;
    text_list_add(&found->pool[pool_of(entry)], "%s", entry->path);
    if (entry->layout && entry->layout->numeric)
        collect_named(entry, found);
    /* Names are the coordinate of a dimension as a scale, or where the dimension has that, beside
     * it. */
    if (entry->layout && (dimensions_is_scale(entry->dataset) ||
                          (!entry->layout->numeric && strstr(entry->path, "/" NOT_A_COORDINATE))))
        text_list_add(&found->named[AS_COORDINATE], "%s", entry->path);
}

static bool serves(const struct candidates *found, const char *path, enum service service)
{
    return text_list_has_sorted(&found->named[service], path);
}

static bool is_chosen(const struct candidates *found, const char *path, enum catalog_choice choice)
{
    const bool is_coordinate = serves(found, path, AS_COORDINATE);
    if (choice == CATALOG_NUMERIC || choice == CATALOG_COORDINATES)
        return choice == CATALOG_NUMERIC || is_coordinate;
    return !is_coordinate && !serves(found, path, AS_TERM) &&
           (choice == CATALOG_VARIABLES || !serves(found, path, AS_FIELD));
}

static bool list_datasets(hid_t file, enum catalog_choice choice, struct text_list *paths,
                          struct error *error)
{
    const bool takes_one_pool = choice == CATALOG_DATA || choice == CATALOG_VARIABLES;
    const int pools = choice <= CATALOG_VARIABLES ? POOL_NOT_NUMERIC : POOL_COUNT;
    const size_t before = paths->count;
    struct candidates found = {0};
    const bool ok = walk_file(file, collect_candidate, &found, error);
    for (int i = 0; i < SERVICE_COUNT; i++)
        text_list_sort(&found.named[i]);
    for (const struct text_list *pool = found.pool; ok && pool < found.pool + pools; pool++) {
        for (size_t i = 0; i < pool->count; i++)
            if (is_chosen(&found, pool->text[i], choice) ||
                (takes_one_pool && pool == &found.pool[POOL_SCALES]))
                text_list_add(paths, "%s", pool->text[i]);
        /* A file that holds only an area or a formula's term is about that. */
        if (takes_one_pool && pool->count == 1 && paths->count == before)
            text_list_add(paths, "%s", *pool->text);
        if (takes_one_pool && pool->count > 0)
            break;
    }
    for (int i = 0; i < POOL_COUNT; i++)
        text_list_free(&found.pool[i]);
    for (int i = 0; i < SERVICE_COUNT; i++)
        text_list_free(&found.named[i]);
    return ok;
}

bool catalog_list(const char *path, enum catalog_choice choice, struct text_list *paths,
                  struct error *error)
{
    hid_t file;
    bool ok = file_open(path, NULL, &file, error) &&
              (list_datasets(file, choice, paths, error) || FAIL_WITHIN(error, "%s", path));
    h5_close(file);
    return ok;
}

static bool find_only(hid_t file, char **path, struct error *error)
{
    enum { LISTED = 12 };
    struct text_list found = {0};
    char list[2048] = "";
    bool ok = list_datasets(file, CATALOG_DATA, &found, error);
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

bool catalog_default(const char *file_name, char **path, struct error *error)
{
    hid_t file;
    const bool ok = file_open(file_name, NULL, &file, error) &&
                    ((*path = nexus_default_signal(file)) || find_only(file, path, error) ||
                     FAIL_WITHIN(error, "%s", file_name));
    h5_close(file);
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

bool catalog_open(const char *file_name, const char *path, const char **field, hid_t access,
                  hid_t *dataset, struct error *error)
{
    hid_t file;
    bool ok = file_open(file_name, NULL, &file, error) &&
              (open_named(file, path, field, access, dataset, error) ||
               FAIL_WITHIN(error, "%s:%s", file_name, path));
    h5_close(file);
    return ok;
}

/* `rest` is the part of the pattern that is still to be matched in the group at `group`. */
static void match_in(hid_t file, const char *group, const char *rest, struct text_list *paths)
{
    char *step = text_format("%.*s", (int)strcspn(rest, "/"), rest),
         *own = text_format("%s/%s", group, step);
    const char *after = rest + strlen(step) + strspn(rest + strlen(step), "/");
    struct text_list names = {0};
    const bool is_literal = H5Lexists(file, own, H5P_DEFAULT) > 0;
    if (is_literal)
        text_list_add(&names, "%s", step);
    else if (operand_is_pattern(step) && h5_list_links(file, *group ? group : "/", &names))
        text_list_sort_naturally(&names);
    for (size_t i = 0; i < names.count; i++) {
        if (!is_literal && fnmatch(step, names.text[i], 0) != 0)
            continue;
        char *path = text_format("%s/%s", group, names.text[i]);
        hid_t object = H5Oopen(file, path, H5P_DEFAULT);
        if (object < 0)
            text_list_add(paths, "%s%s%s", path, *after ? "/" : "", after);
        else if (*after && H5Iget_type(object) == H5I_GROUP)
            match_in(file, path, after, paths);
        else if (!*after && (is_literal || H5Iget_type(object) == H5I_DATASET))
            text_list_add(paths, "%s", path);
        h5_close(object);
        free(path);
    }
    text_list_free(&names);
    free(own);
    free(step);
}

/* For the paths from `first` on. */
static bool check_repeats(hid_t file, const struct text_list *paths, size_t first,
                          struct error *error)
{
    struct text_list objects = {0};
    bool ok = true;
    for (size_t i = first; i < paths->count; i++) {
        hid_t object = H5Oopen(file, paths->text[i], H5P_DEFAULT);
        if (object >= 0)
            text_list_add(&objects, "%s:%s", h5_identity(object).text, paths->text[i]);
        h5_close(object);
    }
    text_list_sort(&objects);
    for (size_t i = 1; ok && i < objects.count; i++) {
        const char *a = objects.text[i - 1], *b = objects.text[i];
        const size_t length = strcspn(a, ":") + 1;
        ok = strncmp(a, b, length) != 0 ||
             FAIL(error,
                  "%s and %s are one dataset, through a link; give a pattern that matches only one",
                  a + length, b + length);
    }
    text_list_free(&objects);
    return ok;
}

bool catalog_match(const char *file_name, const char *pattern, struct text_list *paths,
                   struct error *error)
{
    const char *field;
    hid_t file;
    if (!file_open(file_name, operand_is_pattern(pattern) ? NULL : pattern, &file, error))
        return false;
    hid_t dataset = file_open_object(file, pattern, H5P_DEFAULT);
    if (dataset < 0)
        dataset = open_field(file, pattern, H5P_DEFAULT, &field);
    const size_t before = paths->count;
    if (dataset >= 0)
        text_list_add(paths, "%s", pattern);
    else
        match_in(file, "", pattern + 1, paths);
    const bool ok =
        check_repeats(file, paths, before, error) || FAIL_WITHIN(error, "%s", file_name);
    h5_close(dataset);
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
