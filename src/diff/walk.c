#include "src/diff/walk.h"

#include "src/array/catalog.h"
#include "src/diff/attributes.h"
#include "src/diff/datasets.h"
#include "src/diff/exclusion.h"

#include <stdlib.h>

struct walk {
    struct object_pair pair; /* what is alike for all objects */
    struct file *file[2];
    struct text_list coordinates[2]; /* that are left out */
    struct map seen;                 /* has a key for each pair of objects that has been met */

    /* Paths still to be taken. Soft links wait, so that an object is reported by its own name. */
    struct waiting {
        struct text_list paths;
        size_t next;
    } direct, soft;
};

/* So a cycle of links ends, and an object with several names is compared once. */
static bool is_first_meeting(struct walk *walk, struct variable *const object[2])
{
    char *key = text_format("%s, %s", object[0] ? variable_identity(object[0]).text : "",
                            object[1] ? variable_identity(object[1]).text : "");
    const bool is_first = !map_put(&walk->seen, key, walk);
    free(key);
    return is_first;
}

static bool queue_members(struct walk *walk, const struct object_pair *pair, struct error *error)
{
    struct text_list names[2] = {{0}};
    bool ok = true;
    for (int side = 0; ok && side < 2; side++) {
        struct variable *group = pair->object[side];
        ok = !group || variable_list(group, &names[side], error) ||
             FAIL_WITHIN(error, "%s:%s", pair->file[side], pair->path);
        for (size_t i = 0; ok && group && i < names[side].count; i++) {
            const char *name = names[side].text[i];
            if (side == 1 && text_list_has_sorted(&names[0], name))
                continue;
            char *own = path_within(group->path, name);
            text_list_add(file_link(group->file, own, NULL) == LINK_SOFT ? &walk->soft.paths
                                                                         : &walk->direct.paths,
                          "%s/%s", pair->path[1] ? pair->path : "", name);
            free(own);
        }
    }
    text_list_free(&names[0]);
    text_list_free(&names[1]);
    return ok;
}

static const char *name_of_kind(const struct variable *object)
{
    return object->kind == VARIABLE_GROUP  ? "group"
           : object->kind == VARIABLE_TYPE ? "named type"
           : object->is_bare               ? "dimension"
                                           : "dataset";
}

static bool report_alone(struct walk *walk, const struct object_pair *pair, int side,
                         struct error *error)
{
    const struct variable *object = pair->object[side];
    if (!object || (object->kind == VARIABLE_ARRAY && !object->is_bare))
        pair_differs(pair, FOUND_DATASET, pair->path, "only in %s", pair->file[side]);
    else if (!pair->terms->data_only)
        pair_differs(pair, FOUND_METADATA, pair->path, "a %s only in %s", name_of_kind(object),
                     pair->file[side]);
    return !object || object->kind != VARIABLE_GROUP || !is_first_meeting(walk, pair->object) ||
           queue_members(walk, pair, error);
}

static bool compare_objects(struct walk *walk, const struct object_pair *pair, struct error *error)
{
    const struct variable *a = pair->object[0], *b = pair->object[1];
    if (a->kind != b->kind) {
        pair_differs(pair, FOUND_DATASET, pair->path, "a %s against a %s", name_of_kind(a),
                     name_of_kind(b));
        return true;
    }
    if (!is_first_meeting(walk, pair->object))
        return true;
    if (a->kind == VARIABLE_ARRAY)
        return datasets_compare(pair, error);
    if (!pair->terms->data_only && !texts_equal(a->definition, b->definition))
        pair_differs(pair, FOUND_METADATA, pair->path, "the named types differ");
    return (a->kind != VARIABLE_GROUP || queue_members(walk, pair, error)) &&
           (pair->terms->data_only || attributes_compare(pair, false, error));
}

/* The catalog says why it cannot be opened. */
static bool refuse_unreadable(struct file *file, const char *path, struct error *error)
{
    error_set(error, STATUS_FAILED, "%s:%s: cannot open it", file->path, path);
    variable_close(catalog_open(file, path, error));
    text_append(error->text, sizeof error->text, "; --exclude leaves it out");
    return false;
}

static bool take_objects(struct walk *walk, const struct object_pair *pair, const bool is_there[2],
                         struct error *error)
{
    /* The user has named a field of a compound, or something that a job will say is not there. */
    if (!is_there[0] && !is_there[1]) {
        findings_add(pair->findings, FOUND_NUMBERS, pair->path, NULL);
        return true;
    }
    if (!is_there[0] || !is_there[1])
        return report_alone(walk, pair, is_there[1], error);
    if (!pair->object[0] || !pair->object[1])
        return refuse_unreadable(walk->file[pair->object[0] != NULL], pair->path, error);
    return compare_objects(walk, pair, error);
}

static bool visit(struct walk *walk, const char *path, struct error *error)
{
    struct object_pair pair = walk->pair;
    bool is_there[2], may_be_group = false, is_coordinate = pair.terms->without_coordinates;
    pair.path = path;
    for (int side = 0; side < 2; side++) {
        const struct variable *object = pair.object[side] =
            (pair.terms->chosen ? variable_open_shown : variable_open)(walk->file[side], path, NULL,
                                                                       NULL);
        is_there[side] = object || file_link(walk->file[side], path, NULL) != LINK_ABSENT;
        may_be_group |= is_there[side] && (!object || object->kind == VARIABLE_GROUP);
        is_coordinate &= !is_there[side] || text_list_has_sorted(&walk->coordinates[side], path);
    }
    const bool ok = is_coordinate ||
                    (path[1] && excludes_object(pair.terms->excluded, path, may_be_group)) ||
                    take_objects(walk, &pair, is_there, error);
    variable_close(pair.object[0]);
    variable_close(pair.object[1]);
    return ok;
}

static bool take_queues(struct walk *walk, struct error *error)
{
    for (;;) {
        struct waiting *queue =
            walk->direct.next < walk->direct.paths.count ? &walk->direct : &walk->soft;
        if (queue->next == queue->paths.count)
            return true;
        if (!visit(walk, queue->paths.text[queue->next++], error))
            return false;
    }
}

static bool walk_pair(const struct object_pair *pair, struct open_files *shared,
                      struct error *error)
{
    const struct text_list *chosen = pair->terms->chosen;
    struct walk walk = {.pair = *pair};
    bool ok = true;
    for (int side = 0; ok && side < 2; side++) {
        ok = (walk.file[side] = file_open(shared, pair->file[side], error)) &&
             (!pair->terms->without_coordinates ||
              catalog_list(walk.file[side], CATALOG_COORDINATES, &walk.coordinates[side], error));
        text_list_sort(&walk.coordinates[side]);
    }
    for (size_t i = 0; i < (chosen ? chosen->count : 1); i++)
        text_list_add(&walk.direct.paths, "%s", chosen ? chosen->text[i] : "/");
    ok = ok && take_queues(&walk, error);
    for (int side = 0; side < 2; side++) {
        file_close(walk.file[side]);
        text_list_free(&walk.coordinates[side]);
    }
    map_free(&walk.seen, NULL);
    text_list_free(&walk.direct.paths);
    text_list_free(&walk.soft.paths);
    return ok;
}

bool walk_files(const struct text_list *const files[2], const struct diff_terms *terms,
                struct open_files *shared, struct findings *findings, struct error *error)
{
    const bool in_pairs = files[0]->count == files[1]->count;
    struct object_pair pair = {.terms = terms,
                               .is_of_series = files[0]->count > 1 || files[1]->count > 1,
                               .is_divided_otherwise = !in_pairs,

                               .findings = findings};
    bool ok = true;
    for (int side = 0; side < (in_pairs ? 1 : 2); side++)
        for (size_t i = side; ok && i < files[side]->count; i++) {
            pair.file[side] = files[side]->text[i];
            pair.file[!side] = files[!side]->text[in_pairs ? i : 0];
            ok = walk_pair(&pair, shared, error);
        }
    findings_merge(findings);
    return ok;
}
