#include "src/diff/walk.h"

#include "src/core/json.h"
#include "src/diff/attributes.h"
#include "src/diff/datasets.h"
#include "src/diff/exclusion.h"
#include "src/storage/catalog.h"
#include "src/storage/file.h"

#include <stdlib.h>

struct side {
    hid_t file;
    struct text_list coordinates; /* that are left out */
    struct object_names names;    /* of the file that held the last object */
    char *names_are_of;
};

struct walk {
    struct object_pair pair; /* what is alike for all objects */
    struct side side[2];
    json *seen; /* has a key for each pair of objects that has been met */

    /* Paths still to be taken. Soft links wait, so that an object is reported by its own name. */
    struct queue {
        struct text_list paths;
        size_t next;
    } direct, soft;
};

static struct object_names *names_for(struct side *side, hid_t object)
{
    char *file = h5_name(H5Fget_name, object);
    if (!texts_equal(file, side->names_are_of)) {
        object_names_free(&side->names);
        h5_close(side->names.file);
        side->names = (struct object_names){.file = H5Iget_file_id(object)};
    }
    free(side->names_are_of);
    side->names_are_of = file;
    return &side->names;
}

/* So a cycle of links ends, and an object with several names is compared once. */
static bool is_first_meeting(struct walk *walk, const hid_t object[2])
{
    char *key = text_format("%s, %s", object[0] < 0 ? "" : h5_identity(object[0]).text,
                            object[1] < 0 ? "" : h5_identity(object[1]).text);
    const bool is_first = !json_at(walk->seen, key);
    json_put(walk->seen, key, json_flag(true));
    free(key);
    return is_first;
}

static bool queue_members(struct walk *walk, const char *path, const hid_t group[2],
                          struct error *error)
{
    struct text_list names[2] = {{0}};
    bool ok = true;
    for (int side = 0; side < 2; side++) {
        ok =
            ok && (group[side] < 0 || h5_list_links(group[side], ".", &names[side]) ||
                   FAIL_H5(error, "%s:%s: cannot list what it holds", walk->pair.file[side], path));
        text_list_sort(&names[side]);
        for (size_t i = 0; ok && i < names[side].count; i++) {
            const char *name = names[side].text[i];
            H5L_info_t link;
            if (side == 1 && text_list_has_sorted(&names[0], name))
                continue;
            const bool is_soft = H5Lget_info(group[side], name, &link, H5P_DEFAULT) >= 0 &&
                                 link.type == H5L_TYPE_SOFT;
            text_list_add(is_soft ? &walk->soft.paths : &walk->direct.paths, "%s/%s",
                          path[1] ? path : "", name);
        }
    }
    text_list_free(&names[0]);
    text_list_free(&names[1]);
    return ok;
}

static const char *name_of_kind(H5I_type_t kind)
{
    return kind == H5I_GROUP ? "group" : kind == H5I_DATASET ? "dataset" : "named type";
}

static bool report_alone(struct walk *walk, const struct object_pair *pair, int side,
                         struct error *error)
{
    const hid_t *object = pair->values.owner;
    const H5I_type_t kind = object[side] < 0 ? H5I_DATASET : H5Iget_type(object[side]);
    const bool is_dimension = object[side] >= 0 && dimensions_is_bare(object[side]);
    if (kind == H5I_DATASET && !is_dimension)
        pair_differs(pair, FOUND_DATASET, pair->path, "only in %s", pair->file[side]);
    else if (!pair->terms->data_only)
        pair_differs(pair, FOUND_METADATA, pair->path, "a %s only in %s",
                     is_dimension ? "dimension" : name_of_kind(kind), pair->file[side]);
    return kind != H5I_GROUP || !is_first_meeting(walk, object) ||
           queue_members(walk, pair->path, object, error);
}

static bool compare_objects(struct walk *walk, struct object_pair *pair, struct error *error)
{
    const hid_t *object = pair->values.owner;
    const H5I_type_t kind = H5Iget_type(object[0]);
    if (kind != H5Iget_type(object[1])) {
        pair_differs(pair, FOUND_DATASET, pair->path, "a %s against a %s", name_of_kind(kind),
                     name_of_kind(H5Iget_type(object[1])));
        return true;
    }
    if (!is_first_meeting(walk, object))
        return true;
    for (int side = 0; side < 2; side++)
        pair->values.names[side] = names_for(&walk->side[side], object[side]);
    if (kind == H5I_DATASET)
        return datasets_compare(pair, error);
    if (kind == H5I_DATATYPE && !pair->terms->data_only && H5Tequal(object[0], object[1]) <= 0)
        pair_differs(pair, FOUND_METADATA, pair->path, "the named types differ");
    return (kind != H5I_GROUP || queue_members(walk, pair->path, object, error)) &&
           (pair->terms->data_only || attributes_compare(pair, false, error));
}

/* The catalog says why it cannot be opened. */
static bool refuse_unreadable(const char *file, const char *path, struct error *error)
{
    const char *field;
    hid_t dataset = H5I_INVALID_HID;
    if (catalog_open(file, path, &field, H5P_DEFAULT, &dataset, error))
        error_set(error, STATUS_FAILED, "%s:%s: cannot open it", file, path);
    h5_close(dataset);
    text_append(error->text, sizeof error->text, "; --exclude leaves it out");
    return false;
}

static bool take_objects(struct walk *walk, struct object_pair *pair, const bool is_there[2],
                         struct error *error)
{
    const hid_t *object = pair->values.owner;
    /* The user has named a field of a compound, or something that a job will say is not there. */
    if (!is_there[0] && !is_there[1]) {
        findings_add(pair->findings, FOUND_NUMBERS, pair->path, NULL);
        return true;
    }
    if (!is_there[0] || !is_there[1])
        return report_alone(walk, pair, is_there[1], error);
    if (object[0] < 0 || object[1] < 0)
        return refuse_unreadable(pair->file[object[0] >= 0], pair->path, error);
    return compare_objects(walk, pair, error);
}

static bool visit(struct walk *walk, const char *path, struct error *error)
{
    struct object_pair pair = walk->pair;
    hid_t *object = pair.values.owner;
    bool is_there[2], may_be_group = false, is_coordinate = pair.terms->without_coordinates;
    pair.path = path;
    for (int s = 0; s < 2; s++) {
        const struct side *side = &walk->side[s];
        object[s] = pair.terms->chosen ? file_open_object(side->file, path, H5P_DEFAULT)
                                       : H5Oopen(side->file, path, H5P_DEFAULT);
        is_there[s] = object[s] >= 0 || H5Lexists(side->file, path, H5P_DEFAULT) > 0;
        may_be_group |= is_there[s] && (object[s] < 0 || H5Iget_type(object[s]) == H5I_GROUP);
        is_coordinate &= !is_there[s] || text_list_has_sorted(&side->coordinates, path);
    }
    const bool ok = is_coordinate ||
                    (path[1] && excludes_object(pair.terms->excluded, path, may_be_group)) ||
                    take_objects(walk, &pair, is_there, error);
    h5_close(object[0]);
    h5_close(object[1]);
    return ok;
}

static bool take_queues(struct walk *walk, struct error *error)
{
    for (;;) {
        struct queue *queue =
            walk->direct.next < walk->direct.paths.count ? &walk->direct : &walk->soft;
        if (queue->next == queue->paths.count)
            return true;
        if (!visit(walk, queue->paths.text[queue->next++], error))
            return false;
    }
}

static bool walk_pair(const struct object_pair *pair, struct error *error)
{
    const struct text_list *chosen = pair->terms->chosen;
    struct walk walk = {.pair = *pair, .seen = json_map()};
    bool ok = true;
    for (int s = 0; ok && s < 2; s++) {
        struct side *side = &walk.side[s];
        ok = (!pair->terms->without_coordinates ||
              catalog_list(pair->file[s], CATALOG_COORDINATES, &side->coordinates, error)) &&
             file_open(pair->file[s], NULL, &side->file, error);
        text_list_sort(&side->coordinates);
    }
    for (size_t i = 0; i < (chosen ? chosen->count : 1); i++)
        text_list_add(&walk.direct.paths, "%s", chosen ? chosen->text[i] : "/");
    ok = ok && take_queues(&walk, error);
    for (struct side *side = walk.side; side < walk.side + 2; side++) {
        object_names_free(&side->names);
        h5_close(side->names.file);
        h5_close(side->file);
        text_list_free(&side->coordinates);
        free(side->names_are_of);
    }
    json_object_put(walk.seen);
    text_list_free(&walk.direct.paths);
    text_list_free(&walk.soft.paths);
    return ok;
}

bool walk_files(const struct text_list *const files[2], const struct diff_terms *terms,
                struct findings *findings, struct error *error)
{
    const bool in_pairs = files[0]->count == files[1]->count;
    struct object_pair pair = {.terms = terms,
                               .is_of_series = files[0]->count > 1 || files[1]->count > 1,
                               .is_divided_otherwise = !in_pairs,
                               .values = {.atol = terms->atol, .rtol = terms->rtol},
                               .findings = findings};
    bool ok = true;
    for (int side = 0; side < (in_pairs ? 1 : 2); side++)
        for (size_t i = side; ok && i < files[side]->count; i++) {
            pair.file[side] = files[side]->text[i];
            pair.file[!side] = files[!side]->text[in_pairs ? i : 0];
            ok = walk_pair(&pair, error);
        }
    findings_merge(findings);
    return ok;
}
