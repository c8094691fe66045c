#include "src/storage/copier.h"

#include "src/storage/axis.h"
#include "src/storage/dimensions.h"
#include "src/storage/longitudes.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

bool copier_name_is_free(const struct copier *copier, const char *name)
{
    return *name && !strchr(name, '/') && !text_list_has(&copier->results, name) &&
           H5Lexists(copier->group, name, H5P_DEFAULT) == 0;
}

hid_t copier_create(const struct copier *copier, const char *name, hid_t type,
                    const struct box *shape, axis_mask unlimited)
{
    const struct box chunk = grid_of_slabs(shape, MAX(MIB / H5Tget_size(type), 1)).first;
    hid_t space = h5_unlimited_space(shape, unlimited), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    if (unlimited)
        h5_set_chunk(creation, &chunk);
    hid_t variable =
        H5Dcreate2(copier->group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    h5_close(creation);
    h5_close(space);
    return variable;
}

bool copier_make_scale(const struct copier *copier, const char *name, uint64_t length,
                       bool unlimited, hid_t *scale)
{
    char *title =
        *scale > 0 ? text_format("%s", name) : text_format("%s%10" PRIu64, BARE_DIMENSION, length);
    if (*scale <= 0)
        *scale =
            copier_create(copier, name, H5T_IEEE_F32BE, &(struct box){1, {0}, {length}}, unlimited);
    bool ok = H5DSset_scale(*scale, title) >= 0 ||
              FAIL_H5(copier->error, "cannot write the dimension %s", name);
    free(title);
    return ok;
}

bool copier_attach(const struct copier *copier, hid_t variable, int position, hid_t scale)
{
    return H5DSattach_scale(variable, scale, position) >= 0 ||
           FAIL_H5(copier->error, "cannot attach a dimension");
}

bool copier_is_dimension(hid_t object, uint64_t length)
{
    struct layout layout;
    struct error ignored;
    return dimensions_is_scale(object) && layout_read(object, &layout, &ignored) &&
           *layout.shape.size == length;
}

bool copier_attach_named(const struct copier *copier, hid_t variable, int position,
                         const char *wanted, uint64_t length)
{
    hid_t scale = H5I_INVALID_HID;
    bool ok = true;
    for (int attempt = 0; ok && scale < 0; attempt++) {
        char *name = attempt || strchr(wanted, '/')
                         ? text_format("%s_%d", basename(wanted), attempt)
                         : text_format("%s", wanted);
        if (copier_name_is_free(copier, name)) {
            ok = copier_make_scale(copier, name, length, false, &scale);
        } else if (!copier_is_dimension(scale = H5Oopen(copier->group, name, H5P_DEFAULT),
                                        length)) {
            h5_close(scale);
            scale = H5I_INVALID_HID;
        }
        free(name);
    }
    ok = ok && copier_attach(copier, variable, position, scale);
    h5_close(scale);
    return ok;
}

struct attribute_copying {
    hid_t to;
    const char *lost;
};

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *data)
{
    const struct attribute_copying *copying = data;
    (void)info;
    if (attribute_is_structural(name) || text_has_word(copying->lost, name) ||
        text_has_word(
            "bounds climatology coordinates formula_terms ancillary_variables cell_measures "
            "grid_mapping geometry nodes edges",
            name))
        return 0;
    return attribute_copy(from, name, copying->to) ? 0 : -1;
}

bool copier_copy_attributes(hid_t from, hid_t to, const char *lost)
{
    return H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute,
                       &(struct attribute_copying){to, lost}) >= 0;
}

/* How a variable becomes its copy. */
struct cut {
    struct view view; /* on the copy's axes */
    struct box shape;
    int origin_axis[MAX_NDIM]; /* of each of those, or NO_AXIS for one of its own, as bounds have */
    axis_mask unlimited;
};

static bool is_text(const struct companion *variable)
{
    return strcmp(variable->dataset.layout.type_name, "string") == 0;
}

/* The name of an axis that the input does not have. That of the characters of a text may be
 * unknown. */
static char *own_axis_name(const struct companion *variable, int d)
{
    const int stored = d - (variable->shape.ndim - variable->dataset.layout.shape.ndim);
    char *name = dimensions_name(variable->dataset.id, stored, NULL);
    return name || !is_text(variable) || d == 0
               ? name
               : text_format("string%" PRIu64, variable->shape.size[d]);
}

static bool cut_axis(const struct copier *copier, struct seen seen,
                     const struct companion *variable, int d, struct cut *cut)
{
    const struct origin *origin = copier->origin;
    const int own = variable->axis[d], axis = own == NO_AXIS ? NO_AXIS : seen.view->axis[own];
    if (own != NO_AXIS)
        cut->view.pick[d] = seen.view->pick[own];
    if (own != NO_AXIS && axis == NO_AXIS) {
        cut->view.axis[d] = NO_AXIS;
        return seen.view == origin->view && axis_in(origin->fixed, own);
    }
    cut->view.axis[d] = cut->shape.ndim;
    cut->origin_axis[cut->shape.ndim] = axis;
    cut->unlimited |= (axis_mask)(axis != NO_AXIS && axis_in(copier->unlimited, axis))
                      << cut->shape.ndim;
    cut->shape.size[cut->shape.ndim++] = cut->view.pick[d].count;
    if (own != NO_AXIS)
        return axis < origin->ndim && !origin->axis[axis].reduced &&
               origin->axis[axis].length == cut->view.pick[d].count;
    char *name = own_axis_name(variable, d);
    const bool named = name != NULL;
    free(name);
    return named;
}

static bool find_cut(const struct copier *copier, struct seen seen,
                     const struct companion *variable, struct cut *cut)
{
    bool ok = variable->dataset.layout.numeric || is_text(variable);
    *cut = (struct cut){.view = view_of_shape(&variable->shape)};
    for (int d = 0; ok && d < variable->shape.ndim; d++)
        ok = cut_axis(copier, seen, variable, d, cut);
    const struct box bounds = view_bounds(&cut->view, NULL);
    return ok && box_holds(&variable->shape, &bounds);
}

bool copier_can_copy(const struct copier *copier, struct seen seen,
                     const struct companion *variable)
{
    struct cut cut;
    return find_cut(copier, seen, variable, &cut);
}

/* Converted dates keep their type only if it is known to hold them all. The caller closes it. */
static hid_t type_of_copy(const struct companion *variable)
{
    const struct encoding *encoding = &variable->encoding;
    const enum dtype type = encoding->type;
    if (!companion_is_converted(variable)) {
        hid_t stored = H5Dget_type(variable->dataset.id), copy = H5Tcopy(stored);
        h5_close(stored);
        return copy;
    }
    bool holds = variable->held && type != DTYPE_FLOAT16;
    for (uint64_t i = 0; holds && i < box_count(&variable->shape); i++) {
        const long double value = clock_number(&variable->clock, variable->held[i]);
        holds = dtype_is_float(type)
                    ? clock_instant(&variable->clock, (float)value, type) == variable->held[i]
                    : value == truncl(value) && value >= dtype_lowest(type) &&
                          value <= dtype_highest(type);
    }
    return H5Tcopy(h5_native(holds ? type : DTYPE_FLOAT64));
}

struct reading {
    const struct companion *variable;
    hid_t type;
};

static bool read_elements(void *context, const struct box *box, void *data, struct error *error)
{
    const struct reading *reading = context;
    return companion_read(reading->variable, reading->type, box, data, error);
}

/* In pieces, since a coordinate can be as large as the data. Strings of any length are read one by
 * one where some are left out, since the library allocates each. */
static bool copy_elements(const struct companion *variable, const struct cut *cut, hid_t type,
                          hid_t to, struct error *error)
{
    const size_t item = H5Tget_size(type), most = MAX(MIB / item, 1);
    const struct grid pieces = grid_of_slabs(&cut->shape, most);
    void *data = allocate(most, item);
    const struct view_source source = {
        item,
        view_unit(&cut->view, &variable->shape, item, H5Tis_variable_str(type) > 0 ? 1 : most),
        allocate(most, item), read_elements, &(struct reading){variable, type}};
    bool ok = true;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        hid_t target = h5_space(&cut->shape, &piece), memory = h5_space(&piece, &piece);
        ok = view_read(&cut->view, &piece, &source, data, error) &&
             ((H5Dwrite(to, type, memory, target, H5P_DEFAULT, data) >= 0 &&
               H5Treclaim(type, memory, H5P_DEFAULT, data) >= 0) ||
              FAIL_H5(error, "cannot write"));
        h5_close(memory);
        h5_close(target);
    }
    free(source.scratch);
    free(data);
    return ok;
}

static bool attach_dimensions(const struct copier *copier, const struct companion *variable,
                              const struct cut *cut, hid_t copy)
{
    bool ok = true;
    for (int d = 0; ok && d < variable->shape.ndim; d++) {
        const int position = cut->view.axis[d],
                  axis = position == NO_AXIS ? NO_AXIS : cut->origin_axis[position];
        char *name = position != NO_AXIS && axis == NO_AXIS ? own_axis_name(variable, d) : NULL;
        if (name)
            ok = copier_attach_named(copier, copy, position, name, variable->shape.size[d]);
        else if (axis != NO_AXIS && copier->scale[axis] > 0)
            ok = copier_attach(copier, copy, position, copier->scale[axis]);
        free(name);
    }
    return ok;
}

/* Sets `*values` if the variable is longitudes that --sel has moved, or their bounds. */
static bool read_shifted(const struct copier *copier, const struct companion *variable,
                         const struct companion *parent, const struct cut *cut, double **values)
{
    const struct companion *centres = parent ? parent : variable;
    const int axis = cut->shape.ndim == 1 + (parent != NULL) ? *cut->origin_axis : NO_AXIS;
    const struct longitudes *range = axis != NO_AXIS ? copier->origin->axis[axis].longitudes : NULL;
    char *path = range ? h5_name(H5Iget_name, centres->dataset.id) : NULL;
    const bool shifts =
        range && centres->shape.ndim == 1 && variable->shape.ndim == cut->shape.ndim &&
        (!parent || variable->shape.size[1] == 2) && variable->dataset.layout.numeric &&
        axis_role_of_variable(centres->dataset.id, basename(path)) == ROLE_LONGITUDE;
    free(path);
    *values = NULL;
    return !shifts || longitudes_read_shifted(centres, parent ? variable : NULL, cut->view.pick,
                                              *range, values, copier->error);
}

/* Bounds whose dates are converted have the units of their parent from then on. */
static const char *lost_attributes(const struct companion *variable, bool is_bounds,
                                   const struct cut *cut, bool is_shifted)
{
    if (variable->parent && is_bounds)
        return STORAGE_ATTRIBUTES " units calendar";
    if (companion_is_converted(variable) || is_shifted)
        return STORAGE_ATTRIBUTES;
    return variable->input || view_count(&cut->view) < box_count(&variable->shape) ? "actual_range"
                                                                                   : "";
}

bool copier_copy(const struct copier *copier, struct seen seen, const struct companion *variable,
                 const struct companion *parent, const char *name, hid_t *copy)
{
    struct companion compared = *variable;
    companion_compare_files(&compared);
    variable = &compared;
    struct cut cut;
    double *shifted;
    find_cut(copier, seen, variable, &cut);
    bool ok = read_shifted(copier, variable, parent, &cut, &shifted);
    hid_t type = !shifted
                     ? type_of_copy(variable)
                     : H5Tcopy(companion_value_type(variable) == DTYPE_FLOAT32 ? H5T_NATIVE_FLOAT
                                                                               : H5T_NATIVE_DOUBLE);
    *copy = copier_create(copier, name, type, &cut.shape, cut.unlimited);
    ok = ok && (*copy >= 0 || FAIL(copier->error, "it cannot be created")) &&
         (shifted
              ? H5Dwrite(*copy, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, shifted) >= 0 ||
                    FAIL_H5(copier->error, "cannot write")
              : copy_elements(variable, &cut, type, *copy, copier->error)) &&
         (copier_copy_attributes(variable->dataset.id, *copy,
                                 lost_attributes(variable, parent, &cut, shifted)) ||
          FAIL_H5(copier->error, "its attributes")) &&
         attach_dimensions(copier, variable, &cut, *copy);
    free(shifted);
    h5_close(type);
    return ok || FAIL_WITHIN(copier->error, "cannot copy the coordinate %s from %s", name,
                             seen.input->name.file);
}

/* A list of variables in one attribute, on its way to the output. */
struct listing {
    const struct copier *copier;
    struct seen seen;
    const struct companion *parent; /* for bounds */
    bool is_formula, is_measures;
    char kept[4096];
};

/* The measures of cells hold as long as no more than time is reduced or taken away. */
static bool keeps_cells(const struct origin *origin)
{
    bool keeps = true;
    for (int d = 0; d < origin->ndim; d++) {
        const struct origin_axis *axis = &origin->axis[d];
        keeps &= !axis->reduced || (axis->input && axis->input->times.value &&
                                    axis->input->times.axis == view_own_axis(axis->view, d));
    }
    return keeps;
}

/* The CF conventions let a measure be in another file, if the root lists it. */
static bool keep_external(const struct copier *copier, const char *name, bool *kept)
{
    hid_t root = H5Gopen2(copier->group, "/", H5P_DEFAULT);
    char *old = attribute_text(root, "external_variables"),
         *all = text_format("%s%s%s", old ? old : "", old ? " " : "", name);
    *kept = keeps_cells(copier->origin);
    const bool ok = !*kept || (old && text_has_word(old, name)) ||
                    ((!old || H5Adelete(root, "external_variables") >= 0) &&
                     attribute_put_text(root, "external_variables", all)) ||
                    FAIL_H5(copier->error, "cannot write its attributes");
    free(all);
    free(old);
    h5_close(root);
    return ok;
}

/* Sets `*kept` if the output has the variable afterwards, or with `only_ask` would have it. A name
 * that is taken is that of a dimension, or of a variable that was copied before. */
static bool keep(const struct listing *listing, const char *name, bool only_ask, bool *kept)
{
    const struct copier *copier = listing->copier;
    struct companion variable;
    hid_t copy = H5I_INVALID_HID;
    const bool exists = companion_open(&variable, listing->seen.input, name, listing->parent),
               is_result = text_list_has(&copier->results, basename(name));
    if ((!exists && listing->is_measures) ||
        (is_result && (listing->is_formula || listing->is_measures))) {
        companion_close(&variable);
        *kept = exists && copier->origin->results_are_fields;
        return exists || keep_external(copier, name, kept);
    }
    *kept = exists && !is_result && copier_can_copy(copier, listing->seen, &variable);
    bool ok =
        !*kept || only_ask || !copier_name_is_free(copier, basename(name)) ||
        (copier_copy(copier, listing->seen, &variable, listing->parent, basename(name), &copy) &&
         copier_copy_named(copier, listing->seen, &variable, "", copy));
    h5_close(copy);
    companion_close(&variable);
    return ok;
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
    char *list = text_format("%s", text), *label = NULL; /* until it has been added */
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

/* Gives the variable those of the names that are not for its group. */
static bool put_coordinates(const struct copier *copier, char *names, hid_t to)
{
    struct listing lists[2] = {{0}};
    for (const char *name; (name = strsep(&names, " "));) {
        struct listing *list = &lists[companion_is_one_date(to, name)];
        if (*name && !text_has_word(list->kept, name))
            add_word(list, name, "");
    }
    return (!*lists[0].kept || attribute_put_text(to, "coordinates", lists[0].kept)) &&
           (!*lists[1].kept || H5Aexists(copier->group, "coordinates") > 0 ||
            attribute_put_text(copier->group, "coordinates", lists[1].kept));
}

/* A formula is of no use without all its terms. */
bool copier_copy_named(const struct copier *copier, struct seen seen, const struct companion *from,
                       const char *extra, hid_t to)
{
    static const char *const of_data[] = {"coordinates", "grid_mapping", "cell_measures"};
    static const char *const of_coordinates[] = {"bounds", "climatology", "formula_terms"};
    hid_t described = from ? from->dataset.id : seen.input->dataset.id;
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(of_data); i++) {
        const char *attribute = from ? of_coordinates[i] : of_data[i];
        const bool is_formula = from && i == 2, lists_coordinates = !from && i == 0;
        struct listing listing = {copier,          seen, is_formula ? NULL : from, is_formula,
                                  !from && i == 2, ""};
        char *text = lists_coordinates ? companion_coordinates(described)
                                       : attribute_text(described, attribute);
        int lost = 0;
        if (text && is_formula)
            keep_list(&listing, text, false, true, &lost);
        ok = keep_list(&listing, text && lost == 0 ? text : "", !from && i == 1, false, &lost);
        if (lists_coordinates)
            text_append(listing.kept, sizeof listing.kept, " %s", extra);
        ok = ok && (!*listing.kept ||
                    (lists_coordinates ? put_coordinates(copier, listing.kept, to)
                                       : attribute_put_text(to, attribute, listing.kept)) ||
                    FAIL_H5(copier->error, "cannot write its attributes"));
        free(text);
    }
    return ok;
}
