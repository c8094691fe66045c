#include "src/format/hdf5/replica.h"

#include "src/format/attribute.h"
#include "src/format/file.h"
#include "src/format/hdf5/filters.h"
#include "src/format/hdf5/hdf5.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/new_handles.h"
#include "src/format/hdf5/paths.h"
#include "src/format/hdf5/pointers.h"
#include "src/format/io.h"

#include <limits.h>
#include <stdlib.h>

static bool is_hdf5(const struct variable *variable)
{
    return variable->file->format == &format_hdf5;
}

void replica_free(struct replica *replica)
{
    map_free(&replica->paths, free);
}

uint64_t replica_user_block(const struct variable *root)
{
    hsize_t bytes = 0;
    if (is_hdf5(root)) {
        hid_t file = H5Iget_file_id(root->handle), creation = H5Fget_create_plist(file);
        H5Pget_userblock(creation, &bytes);
        h5_close(creation);
        h5_close(file);
    }
    return bytes;
}

static void note_copy(struct replica *replica, const struct variable *original, const char *path)
{
    free(map_put(&replica->paths, variable_identity(original).text, text_copy(path)));
}

static hid_t link_creation(void)
{
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(links, H5T_CSET_UTF8);
    return links;
}

bool replica_add_object(struct replica *replica, const char *path, struct variable *original,
                        struct error *error)
{
    note_copy(replica, original, path);
    if (strcmp(path, "/") == 0)
        return true;
    const bool is_group = original->kind == VARIABLE_GROUP;
    hid_t links = link_creation(),
          creation = new_creation_list(is_group ? H5P_GROUP_CREATE : H5P_DATATYPE_CREATE);
    if (is_group)
        H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    hid_t made = is_group ? H5Gcreate2(replica->file->handle, path, links, creation, H5P_DEFAULT)
                          : H5Tcopy(original->handle);
    const bool ok = (made >= 0 && (is_group || H5Tcommit2(replica->file->handle, path, made, links,
                                                          creation, H5P_DEFAULT) >= 0)) ||
                    FAIL_H5(error, "cannot create %s", path);
    h5_close(made);
    h5_close(creation);
    h5_close(links);
    return ok;
}

bool replica_add_link(struct replica *replica, const char *path, const char *target, bool is_hard,
                      struct error *error)
{
    hid_t file = replica->file->handle, links = link_creation();
    const bool ok = (is_hard ? H5Lcreate_hard(file, target, file, path, links, H5P_DEFAULT)
                             : H5Lcreate_soft(target, file, path, links, H5P_DEFAULT)) >= 0 ||
                    FAIL_H5(error, "cannot create the link %s", path);
    h5_close(links);
    return ok;
}

bool replica_copy_external_link(struct replica *replica, const struct file *from, const char *path,
                                struct error *error)
{
    hid_t file = ((const struct h5_file *)from->handle)->id, links = link_creation();
    char value[2 * PATH_MAX] = "";
    const char *other_file, *object;
    const bool ok = (H5Lget_val(file, path, value, sizeof value - 2, H5P_DEFAULT) >= 0 &&
                     H5Lunpack_elink_val(value, sizeof value, NULL, &other_file, &object) >= 0 &&
                     H5Lcreate_external(other_file, object, replica->file->handle, path, links,
                                        H5P_DEFAULT) >= 0) ||
                    FAIL_H5(error, "cannot create the link %s", path);
    h5_close(links);
    return ok;
}

/* A reference would lead into the wrong file. */
static void take_fill(hid_t from, hid_t type, hid_t to)
{
    H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
    H5D_fill_value_t kind = H5D_FILL_VALUE_DEFAULT;
    void *value = allocate(1, H5Tget_size(type));
    hid_t one = H5Screate(H5S_SCALAR);
    H5Pget_fill_time(from, &time);
    H5Pset_fill_time(to, time);
    H5Pfill_value_defined(from, &kind);
    if (kind == H5D_FILL_VALUE_UNDEFINED)
        H5Pset_fill_value(to, type, NULL);
    if (kind == H5D_FILL_VALUE_USER_DEFINED && H5Tdetect_class(type, H5T_REFERENCE) <= 0 &&
        H5Pget_fill_value(from, type, value) >= 0) {
        H5Pset_fill_value(to, type, value);
        H5Treclaim(type, one, H5P_DEFAULT, value);
    }
    h5_close(one);
    free(value);
}

/* With all their parameters, of which a layout has only the first few. */
static void take_filters(hid_t from, hid_t to)
{
    for (int i = 0; i < H5Pget_nfilters(from); i++) {
        unsigned flags = 0, parameter[256];
        size_t count = COUNT_OF(parameter);
        const H5Z_filter_t id = H5Pget_filter2(from, i, &flags, &count, parameter, 0, NULL, NULL);
        H5Pset_filter(to, id, flags, MIN(count, COUNT_OF(parameter)), parameter);
    }
}

/* The dataspace of a virtual dataset is never null, and asking for it would open its sources. */
static bool has_null_space(const struct variable *original)
{
    hid_t space = original->layout.storage == STORAGE_VIRTUAL ? H5I_INVALID_HID
                                                              : H5Dget_space(original->handle);
    const bool has = space >= 0 && H5Sget_simple_extent_type(space) == H5S_NULL;
    h5_close(space);
    return has;
}

/* A named type of the original's file becomes its copy, if that has been made. */
static hid_t type_like(const struct replica *replica, struct variable *original)
{
    hid_t stored = H5Dget_type(original->handle);
    const char *path =
        H5Tcommitted(stored) > 0 ? h5_copy_at(&replica->paths, original, h5_address(stored)) : NULL;
    hid_t type = path ? H5Topen2(replica->file->handle, path, H5P_DEFAULT) : H5Tcopy(stored);
    h5_close(stored);
    return type;
}

struct new_variable *replica_add_array(struct replica *replica, const char *path,
                                       struct variable *original, const struct layout *layout,
                                       struct replica_terms terms, struct error *error)
{
    note_copy(replica, original, path);
    if (!is_hdf5(original) || !terms.keeps_type)
        return new_variable_create(replica->file, path, layout, terms.has_fixed_place, error);
    struct layout own = *layout;
    own.fill = 0;
    own.filters = terms.keeps_filters ? 0 : own.filters;
    hid_t type = type_like(replica, original), from = H5Dget_create_plist(original->handle),
          creation = new_creation_for(&own, terms.has_fixed_place);
    take_fill(from, type, creation);
    if (terms.keeps_filters) {
        h5_filters_lend(&original->layout);
        take_filters(from, creation);
    }
    h5_close(from);
    return new_variable_from(replica->file, path, type,
                             has_null_space(original) ? H5Screate(H5S_NULL) : new_space_for(layout),
                             creation, error);
}

struct attribute_copying {
    const struct replica *replica;
    struct variable *original;
    struct new_variable *copy;
    const char *lost;
    struct error *error;
    bool ok;
};

static herr_t copy_attribute(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    struct attribute_copying *own = context;
    (void)info;
    if (text_has_word(own->lost, name))
        return 0;
    hid_t id = H5Aopen(object, name, H5P_DEFAULT), stored = H5Aget_type(id), type = H5Tcopy(stored),
          space = H5Aget_space(id);
    const struct box shape = h5_shape(space);
    const uint64_t count = box_count(&shape);
    char *data = allocate(count + 1, H5Tget_size(type) + 1);
    const bool is_read =
        count == 0 || H5Aread(id, type, data) >= 0 || FAIL_H5(own->error, "cannot read it");
    own->ok = (is_read &&
               h5_redirect(&(struct redirection){own->original, own->replica->file->handle,
                                                 &own->replica->paths, own->replica->is_cut},
                           type, data, count, own->error) &&
               new_attribute_put(own->copy, name, type, space, data, own->error)) ||
              FAIL_WITHIN(own->error, "the attribute %s", name);
    if (is_read && count > 0)
        H5Treclaim(type, space, H5P_DEFAULT, data);
    free(data);
    h5_close(space);
    h5_close(type);
    h5_close(stored);
    h5_close(id);
    return !own->ok;
}

/* As netCDF-4 stores what netCDF-3 has: a text as its bytes, and nothing as a null dataspace. */
static bool put_as_it_is(const struct variable *original, struct new_variable *copy,
                         const struct attribute *attribute, struct error *error)
{
    const struct values *values = &attribute->values;
    const bool is_text = values->kind == VALUES_STRINGS;
    const hsize_t count = is_text ? values_start(values, values->count) : values->count;
    if (original->is_dimension && text_has_word("CLASS NAME", attribute->name))
        return FAIL(error, "netCDF-4 keeps the attribute %s of a dimension for itself; rename it",
                    attribute->name);
    hid_t type = H5Tcopy(is_text ? H5T_C_S1 : h5_native(values->type)),
          space = count == 0 && !is_text ? H5Screate(H5S_NULL)
                                         : H5Screate_simple(!is_text, &count, NULL);
    if (is_text)
        H5Tset_size(type, MAX(count, 1));
    const bool ok =
        new_attribute_put(copy, attribute->name, type, space, count > 0 ? values->data : "", error);
    h5_close(space);
    h5_close(type);
    return ok;
}

static bool copy_from_other_format(struct variable *original, struct new_variable *copy,
                                   const char *lost, struct error *error)
{
    const char **names = allocate(original->attributes + 1, sizeof *names);
    bool ok = true;
    for (size_t i = 0; i < original->attributes; i++)
        names[original->attribute[i].position] = original->attribute[i].name;
    for (size_t i = 0; ok && i < original->attributes; i++) {
        const struct attribute *attribute = attribute_read(original, names[i], error);
        ok = attribute &&
             (text_has_word(lost, names[i]) || put_as_it_is(original, copy, attribute, error));
    }
    free((void *)names);
    return ok;
}

bool replica_copy_attributes(struct replica *replica, struct variable *original,
                             struct new_variable *copy, const char *lost, struct error *error)
{
    if (!is_hdf5(original))
        return copy_from_other_format(original, copy, lost, error);
    struct attribute_copying own = {replica, original, copy, lost, error, true};
    return (H5Aiterate2(original->handle, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, copy_attribute,
                        &own) >= 0 ||
            FAIL_H5(error, "cannot list its attributes")) &&
           own.ok;
}

struct element_source {
    struct variable *original;
    hid_t type;
};

static bool read_stored(void *context, const struct box *box, void *data, struct error *error)
{
    const struct element_source *source = context;
    hid_t in_file = h5_space(&source->original->layout.shape, box), in_memory = h5_space(box, box);
    h5_filters_expect(&source->original->layout);
    const bool ok = H5Dread(source->original->handle, source->type, in_memory, in_file, H5P_DEFAULT,
                            data) >= 0 ||
                    FAIL_H5(error, "cannot read it");
    h5_close(in_memory);
    h5_close(in_file);
    return ok;
}

/* What pointers lead to may be of any size, so few are held at a time. But a chunk with filters is
 * written whole. */
static struct grid pieces_for(const struct variable *original, const struct new_variable *copy,
                              size_t item_bytes)
{
    enum { MOST_POINTERS = 256 };
    const struct layout *layout = &original->layout;
    return !layout->has_pointers ? new_variable_pieces(copy, item_bytes)
           : layout->filters > 0 ? new_variable_pieces(copy, MIB / MOST_POINTERS)
                                 : grid_of_slabs(&copy->shape, MOST_POINTERS);
}

/* Elements with pointers are read one by one where some are left out, since each is allocated. */
bool replica_copy_elements(struct replica *replica, struct variable *original,
                           const struct view *view, struct new_variable *copy, struct error *error)
{
    struct element_source own = {original, H5Dget_type(original->handle)};
    const struct redirection redirection = {original, replica->file->handle, &replica->paths,
                                            replica->is_cut};
    const size_t item = H5Tget_size(own.type),
                 most = original->layout.has_pointers ? 1 : MAX(MIB / item, 1);
    const struct grid pieces = pieces_for(original, copy, item);
    const struct view_source source = {item, view_unit(view, &original->layout.shape, item, most),
                                       allocate(most, item), read_stored, &own};
    bool ok = true;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i), seen = view_bounds(view, &piece);
        void *data = allocate(box_count(&piece), item);
        hid_t space = h5_space(&piece, &piece);
        ok = (view_is_plain(view) ? read_stored(&own, &seen, data, error)
                                  : view_read(view, &piece, &source, data, error)) &&
             h5_redirect(&redirection, own.type, data, box_count(&piece), error) &&
             new_variable_write(copy, &piece, data, error);
        H5Treclaim(own.type, space, H5P_DEFAULT, data);
        h5_close(space);
        free(data);
    }
    free(source.scratch);
    h5_close(own.type);
    return ok;
}

/* The library goes through all the chunks before it, so this pays only where they are few among
 * very many places. */
static struct box written_chunk(const struct variable *original, uint64_t number)
{
    struct box chunk = original->layout.chunk;
    hsize_t start[MAX_NDIM] = {0};
    hid_t space = H5Dget_space(original->handle);
    H5Dget_chunk_info(original->handle, space, number, start, NULL, NULL, NULL);
    for (int d = 0; d < chunk.ndim; d++)
        chunk.start[d] = start[d];
    h5_close(space);
    return chunk;
}

bool replica_copy_chunks(struct variable *original, struct new_variable *copy, uint64_t *chunks,
                         struct error *error)
{
    const struct chunk_functions *stored_in = original->file->format->chunks;
    const struct grid grid = grid_over(&original->layout.shape, &original->layout.chunk);
    bool ok = true;
    uint64_t left = stored_in->count_written(original);
    const bool by_number =
        saturated_product(left, left) / 64 < grid.count && left < grid.count / 64;
    for (uint64_t i = 0, end = by_number ? left : grid.count; ok && left > 0 && i < end; i++) {
        const struct box chunk = by_number ? written_chunk(original, i) : grid_whole_box(&grid, i);
        const uint64_t bytes = stored_in->stored_bytes(original, &chunk);
        if (bytes == 0)
            continue;
        const struct buffer data = {allocate(bytes, 1), bytes};
        struct stored_chunk stored = stored_in->fetch(original, &chunk, &data);
        stored.address = new_file_room_for_chunks(copy->file, bytes, 0);
        ok = (stored.bytes == bytes || FAIL(error, "cannot read one of its chunks")) &&
             new_variable_index(copy, &chunk, stored, error) &&
             io_write(copy->file->driver->descriptor, data.data, bytes, stored.address, error);
        free(data.data);
        ++*chunks, left--;
    }
    return ok && (left == 0 || FAIL(error, "the index of its chunks is damaged"));
}
