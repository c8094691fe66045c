#include "src/storage/mirror.h"

#include "src/core/memory.h"
#include "src/storage/attribute.h"
#include "src/storage/classic.h"
#include "src/storage/dimensions.h"
#include "src/storage/io.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_HEADER_BYTES (64 * MIB)

struct mirror {
    const struct classic_header *header;
    struct stat status;
    hid_t file;
    hobj_ref_t *scale; /* of each dimension */
};

/* The caller closes it. */
static hid_t stored_type(struct classic_type type)
{
    hid_t id = H5Tcopy(type.is_text ? H5T_C_S1 : h5_native(type.type));
    if (!type.is_text)
        H5Tset_order(id, H5T_ORDER_BE);
    return id;
}

/* Those that mean something else in HDF5 are left out, as are repeats. */
static bool put_attributes(hid_t object, const struct classic_attributes *list)
{
    bool ok = true;
    for (const struct classic_attribute *one = list->attribute;
         ok && one < list->attribute + list->count; one++) {
        if (!*one->name || attribute_is_structural(one->name) || H5Aexists(object, one->name) > 0)
            continue;
        hid_t type = stored_type(one->type);
        char *text = one->type.is_text ? text_format("%.*s", (int)one->count, one->data) : NULL;
        ok = text ? attribute_put_text(object, one->name, text)
                  : one->count == 0 ||
                        attribute_put_array(object, one->name, type, one->count, one->data);
        free(text);
        h5_close(type);
    }
    return ok;
}

static bool link_dimensions(const struct mirror *mirror, const struct classic_variable *variable,
                            hid_t dataset)
{
    hvl_t lists[MAX_NDIM];
    for (int d = 0; d < variable->shape.ndim; d++)
        lists[d] = (hvl_t){1, &mirror->scale[variable->dimension[d]]};
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    bool ok = variable->shape.ndim == 0 ||
              attribute_put_array(dataset, "DIMENSION_LIST", type, variable->shape.ndim, lists);
    h5_close(type);
    return ok;
}

static hid_t create(const struct mirror *mirror, const char *name,
                    const struct classic_variable *variable)
{
    const struct mirrored place = {variable->offset,
                                   variable->has_records ? MAX(mirror->header->record_bytes, 1) : 0,
                                   mirror->status};
    hid_t type = stored_type(variable->type), space = h5_space(&variable->shape, &variable->shape);
    hid_t dataset = strchr(name, '/') ? H5I_INVALID_HID
                                      : H5Dcreate2(mirror->file, name, type, space, H5P_DEFAULT,
                                                   H5P_DEFAULT, H5P_DEFAULT);
    bool ok =
        dataset >= 0 &&
        attribute_put_array(dataset, MIRROR_ATTRIBUTE, H5T_NATIVE_UINT8, sizeof place, &place) &&
        put_attributes(dataset, &variable->attributes);
    h5_close(space);
    h5_close(type);
    if (!ok)
        h5_close(dataset);
    return ok ? dataset : H5I_INVALID_HID;
}

static bool is_coordinate(const struct classic_header *header,
                          const struct classic_variable *variable)
{
    return variable->shape.ndim == 1 &&
           strcmp(variable->name, header->dimension[*variable->dimension].name) == 0;
}

/* A dimension without a variable gets one with no elements. */
static bool add_dimension(const struct mirror *mirror, size_t number)
{
    const struct classic_header *header = mirror->header;
    const struct classic_dimension *dimension = &header->dimension[number];
    const struct classic_variable bare = {.shape.ndim = 1, .has_records = dimension->unlimited},
                                  *variable = &bare;
    for (size_t i = 0; i < header->variables; i++)
        if (is_coordinate(header, &header->variable[i]) && *header->variable[i].dimension == number)
            variable = &header->variable[i];
    hid_t scale = create(mirror, dimension->name, variable);
    bool ok =
        scale >= 0 && attribute_put_text(scale, "CLASS", "DIMENSION_SCALE") &&
        attribute_put_text(scale, "NAME", variable == &bare ? BARE_DIMENSION : dimension->name) &&
        H5Rcreate(&mirror->scale[number], scale, ".", H5R_OBJECT, -1) >= 0;
    h5_close(scale);
    return ok;
}

static bool add_variable(const struct mirror *mirror, const struct classic_variable *variable)
{
    const bool taken = H5Lexists(mirror->file, variable->name, H5P_DEFAULT) > 0;
    char *name = text_format("%s%s", taken ? NOT_A_COORDINATE : "", variable->name);
    hid_t dataset = create(mirror, name, variable);
    bool ok = dataset >= 0 && link_dimensions(mirror, variable, dataset);
    h5_close(dataset);
    free(name);
    return ok;
}

/* The library would read a file of the mirror's name, and refuses two of one name. So the name goes
 * on as if the real file were a folder. h5_file_name cuts that off again. */
static hid_t create_file(const char *path)
{
    static uint64_t made;
    char *name = text_format("%s/%" PRIu64, path, made++);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 64 * KIB, false);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    hid_t file = H5Fcreate(name, H5F_ACC_EXCL, H5P_DEFAULT, access);
    h5_close(access);
    free(name);
    return file;
}

static bool build(struct mirror *mirror, const char *path, const char *wanted, struct error *error)
{
    const struct classic_header *header = mirror->header;
    mirror->file = create_file(path);
    mirror->scale = allocate(header->dimensions + 1, sizeof *mirror->scale);
    bool ok = mirror->file >= 0 && attribute_put_text(mirror->file, "_NCProperties", "") &&
              put_attributes(mirror->file, &header->attributes);
    for (size_t i = 0; ok && i < header->dimensions; i++)
        ok = add_dimension(mirror, i);
    for (const struct classic_variable *variable = header->variable;
         ok && variable < header->variable + header->variables; variable++)
        if (!is_coordinate(header, variable) &&
            (!wanted || variable->shape.ndim < 3 || strcmp(variable->name, wanted) == 0))
            ok = add_variable(mirror, variable);
    free(mirror->scale);
    return ok || FAIL(error, "its netCDF-3 header is damaged: a name is repeated or not allowed");
}

bool mirror_open(const char *path, int descriptor, const char *wanted, hid_t *file,
                 struct error *error)
{
    struct classic_header header = {.needs_more = true};
    struct mirror mirror = {.header = &header, .file = H5I_INVALID_HID};
    uint8_t *data = NULL;
    bool ok = false;
    fstat(descriptor, &mirror.status);
    for (size_t most = 16 * KIB; header.needs_more && most <= MAX_HEADER_BYTES; most *= 4) {
        const size_t bytes = MIN(most, (size_t)mirror.status.st_size);
        classic_free(&header);
        data = must_have(realloc(data, bytes + 1));
        ok = io_read(descriptor, data, bytes, 0, error) &&
             classic_parse(data, bytes, mirror.status.st_size, &header, error);
    }
    if (header.needs_more)
        error_set(error, STATUS_FAILED, "its netCDF-3 header is damaged, or past the limit of %s",
                  text_size(MAX_HEADER_BYTES).text);
    ok = ok && build(&mirror, path, wanted, error);
    classic_free(&header);
    free(data);
    if (!ok)
        h5_close(mirror.file);
    *file = ok ? mirror.file : H5I_INVALID_HID;
    return ok;
}

bool mirror_locate(hid_t dataset, struct mirrored *place)
{
    if (H5Aexists(dataset, MIRROR_ATTRIBUTE) <= 0 || !h5_is_in_memory(dataset))
        return false;
    hid_t attribute = H5Aopen(dataset, MIRROR_ATTRIBUTE, H5P_DEFAULT);
    bool found = H5Aread(attribute, H5T_NATIVE_UINT8, place) >= 0;
    h5_close(attribute);
    return found;
}
