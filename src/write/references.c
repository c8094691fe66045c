#include "src/write/references.h"

#include "src/cf/related.h"

#include <stdlib.h>

/* A list of variables in one attribute, on its way to the output. */
struct listing {
    const struct copier *copier;
    struct seen seen;
    const struct coordinate *parent; /* for bounds */
    bool is_formula, is_measures;
    char kept[4096];
};

/* The measures of cells hold as long as no more than time is reduced or taken away. */
static bool keeps_cells(const struct provenance *provenance)
{
    bool keeps = true;
    for (int d = 0; d < provenance->ndim; d++) {
        const struct provenance_axis *axis = &provenance->axis[d];
        keeps &= !axis->reduced || (axis->input && axis->input->times.are_read &&
                                    axis->input->times.axis == view_own_axis(axis->view, d));
    }
    return keeps;
}

/* The CF conventions let a measure be in another file, if the root lists it. */
static bool keep_external(const struct copier *copier, const char *name, bool *kept)
{
    struct new_variable *root = new_file_group(copier->group->file, "/");
    const char *old = map_get(&root->texts, "external_variables");
    char *all = text_format("%s%s%s", old ? old : "", old ? " " : "", name);
    *kept = keeps_cells(copier->provenance);
    const bool ok = !*kept || (old && text_has_word(old, name)) ||
                    new_attribute_text(root, "external_variables", all, copier->error);
    free(all);
    return ok;
}

/* Sets `*kept` if the output has the variable afterwards, or with `only_ask` would have it. A name
 * that is taken is that of a dimension, or of a variable that was copied before. */
static bool keep(const struct listing *listing, const char *name, bool only_ask, bool *kept)
{
    const struct copier *copier = listing->copier;
    struct coordinate variable;
    const bool exists = coordinate_named(&variable, listing->seen.input, name, listing->parent),
               is_result = copier_is_result(copier, basename(name));
    if ((!exists && listing->is_measures) ||
        (is_result && (listing->is_formula || listing->is_measures))) {
        *kept = exists && copier->provenance->results_are_fields;
        return exists || keep_external(copier, name, kept);
    }
    const struct series *series = listing->seen.input->series;
    const bool is_of_one_file = exists && series && !variable.input &&
                                text_list_has(&series->varying, variable.variable->path);
    *kept = exists && !is_result && !is_of_one_file &&
            copier_can_copy(copier, listing->seen, &variable);
    if (!*kept || only_ask || !copier_name_is_free(copier, basename(name)))
        return true;
    struct new_variable *copy =
        copier_copy(copier, listing->seen, &variable, listing->parent, basename(name));
    return copy && references_copy(copier, listing->seen, &variable, "", copy);
}

static void add_word(struct listing *listing, const char *word, const char *after)
{
    text_append(listing->kept, sizeof listing->kept, "%s%s%s", *listing->kept ? " " : "",
                basename(word), after);
}

/* A word with a colon says what the names after it are, as in "area: areacella", and stays only if
 * one of them does. In "crs: lat lon" it is a variable too. Counts the names that are lost. */
static bool keep_list(struct listing *listing, const char *text, bool labels_are_variables,
                      bool only_ask, int *lost)
{
    char *list = text_copy(text), *label = NULL; /* until it has been added */
    bool ok = true, kept, has_label = true;
    *listing->kept = '\0';
    for (char *rest = list; ok && rest;) {
        const bool is_label = rest[strcspn(rest, " :")] == ':';
        char *name = strsep(&rest, " :");
        label = is_label ? name : label;
        if (is_label || !*name)
            continue;
        ok = keep(listing, name, only_ask, &kept);
        if (ok && kept && label) {
            ok = !labels_are_variables || keep(listing, label, only_ask, &has_label);
            if (has_label)
                add_word(listing, label, ":");
            label = NULL;
        }
        if (kept && has_label)
            add_word(listing, name, "");
        *lost += !kept;
    }
    free(list);
    return ok;
}

static bool is_one_date(const struct new_variable *variable)
{
    const char *units = variable ? map_get(&variable->texts, "units") : NULL;
    return units && units_are_dates(units) && variable->shape.ndim == 0;
}

/* A scalar date is listed on the group; see related_coordinates. */
static bool copy_coordinates(const struct copier *copier, struct seen seen, const char *extra,
                             struct new_variable *to)
{
    struct text_list names = related_coordinates(seen.input->variable);
    struct listing all = {copier, seen, .parent = NULL}, lists[2] = {{0}};
    bool ok = true, kept;
    for (size_t i = 0; ok && i < names.count; i++) {
        ok = keep(&all, names.text[i], false, &kept);
        if (kept)
            add_word(&all, names.text[i], "");
    }
    text_list_free(&names);
    text_append(all.kept, sizeof all.kept, " %s", extra);
    for (char *rest = all.kept, *name; (name = strsep(&rest, " "));) {
        struct listing *list = &lists[is_one_date(copier_find(copier, name))];
        if (*name && !text_has_word(list->kept, name))
            add_word(list, name, "");
    }
    return ok &&
           (!*lists[0].kept ||
            new_attribute_text(to, "coordinates", lists[0].kept, copier->error)) &&
           (!*lists[1].kept || map_get(&copier->group->texts, "coordinates") ||
            new_attribute_text(copier->group, "coordinates", lists[1].kept, copier->error));
}

/* True for an attribute of the input that a map has left without meaning. */
static bool describes_old_cells(const struct provenance *provenance, const char *attribute)
{
    bool is_mapped = false;
    for (int d = 0; d < provenance->ndim; d++)
        is_mapped |= provenance->axis[d].is_mapped;
    return provenance->is_regridded ||
           (is_mapped && !keeps_cells(provenance) && strcmp(attribute, "cell_measures") == 0);
}

/* A formula is of no use without all its terms. */
static bool copy_list(const struct copier *copier, struct seen seen, const struct coordinate *from,
                      const char *attribute, struct new_variable *to)
{
    const bool is_formula = strcmp(attribute, "formula_terms") == 0;
    const char *text = from || !describes_old_cells(copier->provenance, attribute)
                           ? attribute_text(from ? from->variable : seen.input->variable, attribute)
                           : NULL;
    struct listing listing = {
        copier, seen, is_formula ? NULL : from, is_formula, strcmp(attribute, "cell_measures") == 0,
        ""};
    int lost = 0;
    if (text && is_formula)
        keep_list(&listing, text, false, true, &lost);
    return !text || lost > 0 ||
           (keep_list(&listing, text, strcmp(attribute, "grid_mapping") == 0, false, &lost) &&
            (!*listing.kept || new_attribute_text(to, attribute, listing.kept, copier->error)));
}

bool references_copy(const struct copier *copier, struct seen seen, const struct coordinate *from,
                     const char *extra, struct new_variable *to)
{
    return from ? copy_list(copier, seen, from, "bounds", to) &&
                      copy_list(copier, seen, from, "climatology", to) &&
                      copy_list(copier, seen, from, "formula_terms", to)
                : copy_coordinates(copier, seen, extra, to) &&
                      copy_list(copier, seen, NULL, "grid_mapping", to) &&
                      copy_list(copier, seen, NULL, "cell_measures", to);
}
