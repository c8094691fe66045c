#include "src/array/catalog.h"

#include "src/array/operand.h"
#include "src/cf/nexus.h"
#include "src/cf/related.h"
#include "src/cf/time_variable.h"
#include "src/cf/times.h"
#include "src/format/attribute.h"
#include "src/format/axes.h"
#include "src/format/file.h"

#include <fnmatch.h>
#include <stdlib.h>

struct walk {
    void (*visit)(const struct entry *entry, void *context);
    void *context;
    struct map entered; /* has the identity of each group */
    struct error *error;
};

/* `shown` is the path by which the walk has come to the group. */
static bool walk_group(struct walk *walk, struct variable *group, const char *shown)
{
    struct text_list names = {0};
    bool ok = map_put(&walk->entered, variable_identity(group).text, walk) ||
              variable_list(group, &names, walk->error);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *own = path_within(group->path, names.text[i]),
             *path = path_within(shown, names.text[i]), *target;
        const enum link link = file_link(group->file, own, &target);
        const struct entry entry = {path, target, link == LINK_EXTERNAL,
                                    variable_open(group->file, own, NULL, NULL)};
        if (!entry.variable || entry.variable->kind == VARIABLE_ARRAY)
            walk->visit(&entry, walk->context);
        else if (entry.variable->kind == VARIABLE_GROUP && link != LINK_SOFT)
            ok = walk_group(walk, entry.variable, path);
        variable_close(entry.variable);
        free(target);
        free(path);
        free(own);
    }
    text_list_free(&names);
    return ok;
}

bool catalog_walk(struct file *file, void (*visit)(const struct entry *entry, void *context),
                  void *context, struct error *error)
{
    struct walk walk = {visit, context, .error = error};
    struct variable *root = variable_open(file, "/", NULL, error);
    const bool ok = root && walk_group(&walk, root, "");
    variable_close(root);
    map_free(&walk.entered, NULL);
    return ok || FAIL_WITHIN(error, "%s: cannot list its datasets", file->path);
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

static bool has_dimension(struct variable *variable, const char *name)
{
    bool has = false;
    for (int d = 0; d < variable->layout.shape.ndim; d++)
        has |= texts_equal(axis_name(variable, d), name);
    return has;
}

/* A formula's term is a field if it has a dimension that its coordinate lacks, as the surface
 * pressure of hybrid levels has. A measure of cells is one if it changes with time. */
static bool is_field(struct variable *owner, const char *name, bool is_measure)
{
    struct variable *term = related_variable(owner, name);
    struct times times = {0};
    bool is = term && is_measure && time_variable_find(term, &times) && times.axis != NO_AXIS;
    for (int d = 0; term && !is_measure && d < term->layout.shape.ndim; d++)
        is |= axis_name(term, d) && !has_dimension(owner, axis_name(term, d));
    times_free(&times);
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
        struct text_list words =
            i == 0 ? related_coordinates(entry->variable)
                   : text_words(attribute_text(entry->variable, attributes[i]), " ");
        /* Before a colon stands a grid mapping, or else what the next variable is. */
        for (size_t k = 0; k < words.count; k++) {
            char *word = words.text[k], *colon = strchr(word, ':'),
                 *name = colon ? colon + 1 : word;
            if (colon && i == MAPPING) {
                *colon = '\0';
                add_meanings(&found->named[AS_COORDINATE], entry->path, word);
            }
            if (*name)
                add_meanings(
                    &found->named[i < MEASURES                                     ? AS_COORDINATE
                                  : is_field(entry->variable, name, i == MEASURES) ? AS_FIELD
                                                                                   : AS_TERM],
                    entry->path, name);
        }
        text_list_free(&words);
    }
}

static enum pool pool_of(const struct entry *entry)
{
    const enum pool usual = entry->link && !entry->is_external ? POOL_LINKED : POOL_STORED;
    /* What cannot be opened may be the one that the user means, and trying it gives the reason. */
    if (!entry->variable)
        return usual;
    const struct layout *layout = &entry->variable->layout;
    if (!layout->numeric)
        return POOL_NOT_NUMERIC;
    if (layout->shape.ndim <= 1 && entry->variable->is_dimension)
        return POOL_SCALES;
    return layout->is_enumeration || layout->is_bitfield ? POOL_ENUMERATIONS : usual;
}

static void collect_candidate(const struct entry *entry, void *context)
{
    struct candidates *found = context;
    const struct variable *variable = entry->variable;
    if (variable && variable->is_bare)
        return;
    text_list_add(&found->pool[pool_of(entry)], "%s", entry->path);
    if (variable && variable->layout.numeric)
        collect_named(entry, found);
    /* Names are the coordinate of a dimension as a scale, or where the dimension has that, beside
     * it. */
    if (variable && (variable->is_dimension ||
                     (!variable->layout.numeric && strstr(entry->path, "/" NOT_A_COORDINATE))))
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

bool catalog_list(struct file *file, enum catalog_choice choice, struct text_list *paths,
                  struct error *error)
{
    const bool takes_one_pool = choice == CATALOG_DATA || choice == CATALOG_VARIABLES;
    const int pools = takes_one_pool || choice == CATALOG_NUMERIC ? POOL_NOT_NUMERIC : POOL_COUNT;
    const size_t before = paths->count;
    struct candidates found = {0};
    const bool ok = catalog_walk(file, collect_candidate, &found, error);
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

bool catalog_default(struct file *file, char **path, struct error *error)
{
    enum { LISTED = 12 };
    struct text_list found = {0};
    char list[2048] = "";
    if ((*path = nexus_default_signal(file)))
        return true;
    bool ok = catalog_list(file, CATALOG_DATA, &found, error);
    text_append_list(list, sizeof list, &found, LISTED);
    if (ok && found.count == 0)
        ok =
            FAIL(error, "%s: it has no numeric dataset; cudist ls shows what it holds", file->path);
    else if (ok && found.count > 1)
        ok = FAIL(error,
                  "%s: it has %zu numeric datasets, so name one as FILE:DATASET, or several with "
                  "--vars: %s%s",
                  file->path, found.count, list,
                  found.count > LISTED ? ", and more that cudist ls shows" : "");
    else if (ok)
        *path = text_copy(*found.text);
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
    if (entry->variable && distance < best->distance) {
        free(best->path);
        *best = (struct suggestion){best->typed, distance, text_copy(entry->path)};
    }
}

/* Looks for the first step of the path that cannot be taken. The error holds the format's reason
 * for the whole path. */
static void explain_absence(struct file *file, const char *path, struct error *error)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char *prefix = text_format("%.*s", (int)(end - path), path), *target;
        struct variable *step = variable_open(file, prefix, NULL, NULL);
        const bool is_absent = file_link(file, prefix, &target) == LINK_ABSENT ||
                               (step && *end && step->kind != VARIABLE_GROUP),
                   is_last = is_absent || !step;
        if (!step && target)
            error_set(
                error, STATUS_FAILED,
                "%s is a dangling link to %s; restore what it leads to, or name another dataset",
                prefix, target);
        free(target);
        free(prefix);
        variable_close(step);
        if (is_absent) {
            struct suggestion best = {path, 3 + strlen(strrchr(path, '/')) / 4, NULL};
            catalog_walk(file, consider, &best, error);
            if (best.path)
                error_set(error, STATUS_FAILED, "no such dataset; did you mean %s?", best.path);
            else
                error_set(error, STATUS_FAILED, "no such dataset; cudist ls lists the file's");
            free(best.path);
        }
        if (is_last)
            return;
    }
}

/* The path of the compound whose field the path names, or null. The caller frees it. */
static char *compound_in(struct file *file, const char *path)
{
    for (const char *dot = strchr(basename(path), '.'); dot; dot = strchr(dot + 1, '.')) {
        char *table = text_format("%.*s", (int)(dot - path), path);
        struct variable *variable = variable_open_shown(file, table, NULL, NULL);
        const bool is_compound = variable && variable->fields.count > 0;
        variable_close(variable);
        if (is_compound)
            return table;
        free(table);
    }
    return NULL;
}

struct variable *catalog_open(struct file *file, const char *path, struct error *error)
{
    struct variable *variable = variable_open_shown(file, path, NULL, error);
    char *table = variable ? NULL : compound_in(file, path);
    if (table)
        variable = variable_open_shown(file, table, path + strlen(table) + 1, error);
    else if (!variable)
        explain_absence(file, path, error);
    free(table);
    if (!variable)
        error_prefix(error, "%s:%s", file->path, path);
    return variable;
}

/* `rest` is the part of the pattern that is still to be matched in the group, which has the path
 * `shown`. `objects` gets the identity and the path of each match. */
static void match_in(struct variable *group, const char *shown, const char *rest,
                     struct text_list *paths, struct text_list *objects)
{
    char *step = text_format("%.*s", (int)strcspn(rest, "/"), rest),
         *literal = path_within(group->path, step);
    const char *after = rest + strlen(step) + strspn(rest + strlen(step), "/");
    struct text_list names = {0};
    const bool is_literal = file_link(group->file, literal, NULL) != LINK_ABSENT;
    if (is_literal)
        text_list_add(&names, "%s", step);
    else if (operand_is_pattern(step) && variable_list(group, &names, NULL))
        text_list_sort_naturally(&names);
    for (size_t i = 0; i < names.count; i++) {
        if (!is_literal && fnmatch(step, names.text[i], 0) != 0)
            continue;
        char *own = path_within(group->path, names.text[i]),
             *path = path_within(shown, names.text[i]);
        struct variable *member = variable_open(group->file, own, NULL, NULL);
        if (!member) {
            text_list_add(paths, "%s%s%s", path, *after ? "/" : "", after);
        } else if (*after && member->kind == VARIABLE_GROUP) {
            match_in(member, path, after, paths, objects);
        } else if (!*after && (is_literal || member->kind == VARIABLE_ARRAY)) {
            text_list_add(paths, "%s", path);
            text_list_add(objects, "%s:%s", variable_identity(member).text, path);
        }
        variable_close(member);
        free(path);
        free(own);
    }
    text_list_free(&names);
    free(literal);
    free(step);
}

bool catalog_match(struct file *file, const char *pattern, struct text_list *paths,
                   struct error *error)
{
    struct variable *variable = variable_open_shown(file, pattern, NULL, NULL);
    char *table = variable ? NULL : compound_in(file, pattern);
    struct text_list objects = {0};
    bool ok = true;
    if (variable || table)
        text_list_add(paths, "%s", pattern);
    else if (file_keep(file, "/"))
        match_in(file_keep(file, "/"), "", pattern + 1, paths, &objects);
    text_list_sort(&objects);
    for (size_t i = 1; ok && i < objects.count; i++) {
        const char *a = objects.text[i - 1], *b = objects.text[i];
        const size_t length = strcspn(a, ":") + 1;
        ok = strncmp(a, b, length) != 0 || FAIL(error,
                                                "%s: %s and %s are one dataset, through a link; "
                                                "give a pattern that matches only one",
                                                file->path, a + length, b + length);
    }
    text_list_free(&objects);
    variable_close(variable);
    free(table);
    return ok;
}

bool catalog_lacks(const char *path, const char *pattern)
{
    struct text_list found = {0};
    struct error ignored;
    struct file *file = file_open(NULL, path, &ignored);
    const bool lacks = file && catalog_match(file, pattern, &found, &ignored) && found.count == 0;
    text_list_free(&found);
    file_close(file);
    return lacks;
}

char *catalog_find(struct file *file, const char *group, const char *name, bool *is_coordinate)
{
    char *path = NULL;
    for (int length = (int)strlen(group); !path && length >= 0; length--) {
        if (group[length] != '/' && group[length] != '\0')
            continue;
        path = text_format("%.*s/%s", length, group, name);
        struct variable *variable = variable_open_shown(file, path, NULL, NULL);
        char *table = variable ? NULL : compound_in(file, path);
        *is_coordinate = variable && variable->is_dimension;
        if (!table && (!variable || variable->kind != VARIABLE_ARRAY || variable->is_bare)) {
            free(path);
            path = NULL;
        }
        variable_close(variable);
        free(table);
    }
    return path;
}
