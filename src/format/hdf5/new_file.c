#include "src/format/hdf5/new_file.h"

#include "src/format/hdf5/filters.h"

#include "src/format/hdf5/attributes.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/paths.h"

#include <float.h>
#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdlib.h>

/* Whole pages are quicker to read and write. */
enum { DATA_ALIGNMENT = 4096 };

/* Without times, the same command writes the same bytes. netCDF needs the order of creation to open
 * a file for writing. */
hid_t new_creation_list(hid_t class)
{
    hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, false);
    H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    return list;
}

bool new_file_create(struct new_file *file, int descriptor, uint64_t user_block,
                     struct error *error)
{
    hid_t creation = new_creation_list(H5P_FILE_CREATE), access = H5Pcopy(h5_file_access());
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    H5Pset_userblock(creation, user_block);
    *file = (struct new_file){.driver = allocate(1, sizeof *file->driver)};
    file->driver->descriptor = descriptor;
    driver_use(file->driver, access);
    file->handle = H5Fcreate("output", H5F_ACC_TRUNC, creation, access);
    const bool ok = file->handle >= 0 || FAIL_H5(error, "cannot create it");
    h5_close(access);
    h5_close(creation);
    return ok;
}

void new_file_expect_metadata(struct new_file *file, uint64_t bytes)
{
    file->driver->space.expected += bytes;
}

/* The index is a B-tree whose nodes have up to 64 entries, and at least half as many. */
uint64_t new_file_index_bytes(int ndim, uint64_t chunks)
{
    enum { ENTRIES = 64 };
    const uint64_t key_bytes = 8 * ((uint64_t)ndim + 2),
                   node_bytes = 24 + ENTRIES * 8 + (ENTRIES + 1) * key_bytes;
    uint64_t nodes = 1;
    for (uint64_t below = chunks; below > ENTRIES; nodes += below)
        below = below / (ENTRIES / 2) + 1;
    return nodes * node_bytes;
}

uint64_t new_file_room_for_chunks(struct new_file *file, uint64_t bytes, int rank)
{
    h5_lock();
    const uint64_t offset = space_for_data(&file->driver->space, bytes, 1, rank);
    h5_unlock();
    return offset;
}

static hid_t keep_open(struct new_variable *variable, hid_t handle)
{
    variable->next_open = variable->file->first_open;
    variable->file->first_open = variable;
    return variable->handle = handle;
}

hid_t new_variable_handle(struct new_variable *variable)
{
    return variable->handle != 0
               ? variable->handle
               : keep_open(variable, H5Oopen(variable->file->handle, variable->path, H5P_DEFAULT));
}

bool new_attribute_put(struct new_variable *variable, const char *name, hid_t type, hid_t space,
                       const void *values, struct error *error)
{
    void **known = map_slot(&variable->texts, name);
    if (*known)
        H5Adelete(new_variable_handle(variable), name);
    else
        *known = text_copy("");
    hid_t id =
        H5Acreate2(new_variable_handle(variable), name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    variable->file->driver->writes_attribute = true;
    const bool ok = (id >= 0 && (H5Sget_simple_extent_npoints(space) == 0 ||
                                 H5Awrite(id, type, values) >= 0)) ||
                    FAIL_H5(error, "cannot write its attributes");
    variable->file->driver->writes_attribute = false;
    h5_close(id);
    return ok;
}

/* Without a count it is a scalar. */
static bool put(struct new_variable *variable, const char *name, hid_t type, const hsize_t *count,
                const void *values, struct error *error)
{
    hid_t space = H5Screate_simple(count != NULL, count, NULL);
    const bool ok = new_attribute_put(variable, name, type, space, values, error);
    h5_close(space);
    return ok;
}

/* H5DSattach_scale would write the list of a dimension's users anew for each that is added, which
 * takes quadratic time. So these two write both lists once. */
static bool write_dimensions(struct new_variable *variable, struct error *error)
{
    hobj_ref_t address[MAX_NDIM];
    hvl_t lists[MAX_NDIM] = {{0}};
    bool has_any = false;
    for (int d = 0; d < variable->shape.ndim; d++) {
        struct new_variable *dimension = variable->dimension[d];
        if (!dimension)
            continue;
        H5Rcreate(&address[d], variable->file->handle, dimension->path, H5R_OBJECT, -1);
        lists[d] = (hvl_t){1, &address[d]};
        dimension->user =
            array_with_room(dimension->user, dimension->users, sizeof *dimension->user);
        dimension->user[dimension->users++] =
            (struct dimension_user){h5_address(variable->handle), d};
        variable->dimension[d] = NULL;
        has_any = true;
    }
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    const bool ok = !has_any || put(variable, "DIMENSION_LIST", type,
                                    &(hsize_t){variable->shape.ndim}, lists, error);
    h5_close(type);
    return ok;
}

static bool write_users(struct new_variable *dimension, struct error *error)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof *dimension->user);
    H5Tinsert(type, "dataset", offsetof(struct dimension_user, address), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(struct dimension_user, axis), H5T_NATIVE_INT);
    for (size_t i = 0; i < dimension->users; i++)
        memset(&dimension->user[i].axis + 1, 0,
               sizeof *dimension->user - offsetof(struct dimension_user, axis) - sizeof(int));
    const bool ok = put(dimension, "REFERENCE_LIST", type, &(hsize_t){dimension->users},
                        dimension->user, error);
    h5_close(type);
    return ok;
}

/* After a failed close the library's state is not fit for another try, so each is tried once. */
bool new_file_settle(struct new_file *file, struct error *error)
{
    bool ok = true;
    for (struct new_variable *variable; (variable = file->first_open); variable->handle = 0) {
        file->first_open = variable->next_open;
        ok = ok && write_dimensions(variable, error) &&
             (H5Oclose(variable->handle) >= 0 || FAIL_H5(error, "cannot write"));
    }
    return ok;
}

static void free_variable(void *pointer)
{
    struct new_variable *variable = pointer;
    h5_close(variable->handle);
    map_free(&variable->texts, free);
    free(variable->user);
    free(variable->source);
    free(variable->path);
    free(variable);
}

void new_file_discard(struct new_file *file)
{
    map_free(&file->variables, free_variable);
    h5_close(file->handle);
    if (file->driver)
        space_free(&file->driver->space);
    free(file->driver);
    *file = (struct new_file){0};
}

bool new_file_close(struct new_file *file, struct error *error)
{
    hid_t handle = file->handle;
    if (handle <= 0)
        return true;
    bool ok = new_file_settle(file, error);
    for (const struct map_entry *entry = file->variables.first; ok && entry; entry = entry->next)
        ok = ((struct new_variable *)entry->value)->users == 0 || write_users(entry->value, error);
    file->handle = 0;
    return ok && new_file_settle(file, error) &&
           (H5Fclose(handle) >= 0 || FAIL_H5(error, "cannot write"));
}

bool new_file_has(const struct new_file *file, const char *path)
{
    return H5Lexists(file->handle, path, H5P_DEFAULT) != 0;
}

struct new_variable *new_file_variable(const struct new_file *file, const char *path)
{
    return map_get(&file->variables, path);
}

struct new_variable *new_file_group(struct new_file *file, const char *path)
{
    void **slot = map_slot(&file->variables, path);
    if (!*slot)
        *slot = memcpy(allocate(1, sizeof(struct new_variable)),
                       &(struct new_variable){file, text_copy(path), .is_dimension = false},
                       sizeof(struct new_variable));
    return *slot;
}

/* A lone character is netCDF's char. The caller closes it. */
static hid_t type_for(const struct layout *layout)
{
    hid_t type = H5Tcopy(layout->is_text ? H5T_C_S1 : h5_native(layout->type));
    if (layout->is_text && layout->item_bytes > 1) {
        H5Tset_size(type, layout->text_varies ? H5T_VARIABLE : layout->item_bytes);
        H5Tset_cset(type, H5T_CSET_UTF8);
        H5Tset_strpad(type, layout->text_varies ? H5T_STR_NULLTERM : H5T_STR_NULLPAD);
    }
    return type;
}

hid_t new_space_for(const struct layout *layout)
{
    hsize_t size[MAX_NDIM], most[MAX_NDIM];
    for (int d = 0; d < layout->shape.ndim; d++) {
        size[d] = layout->shape.size[d];
        most[d] = axis_in(layout->unlimited, d) ? H5S_UNLIMITED : size[d];
    }
    return H5Screate_simple(layout->shape.ndim, size, most);
}

hid_t new_creation_for(const struct layout *layout, bool has_fixed_place)
{
    hid_t creation = new_creation_list(H5P_DATASET_CREATE);
    hsize_t size[MAX_NDIM];
    uint64_t fill;
    element_store(layout->type, layout->fill, &fill, 0);
    h5_sizes(layout->chunk.size, layout->chunk.ndim, size);
    if (layout->no_fill)
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    else if (layout->fill != 0)
        H5Pset_fill_value(creation, h5_native(layout->type), &fill);
    if (layout->chunk.ndim > 0)
        H5Pset_chunk(creation, layout->chunk.ndim, size);
    if (has_fixed_place)
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_LATE);
    h5_filters_lend(layout);
    for (const struct filter *filter = layout->filter; filter < layout->filter + layout->filters;
         filter++)
        H5Pset_filter(creation, filter->id,
                      filter->id == FILTER_FLETCHER32 ? H5Z_FLAG_MANDATORY : H5Z_FLAG_OPTIONAL,
                      filter->parameters, filter->parameter);
    return creation;
}

static H5T_conv_ret_t abort_conversion(H5T_conv_except_t what, hid_t from, hid_t to, void *source,
                                       void *target, void *data)
{
    (void)what, (void)from, (void)to, (void)source, (void)target, (void)data;
    return H5T_CONV_ABORT;
}

/* The library fills the chunks that it allocates, which would write the whole output twice, unless
 * a write of the whole dataset is why it allocates them. So this begins such a write, one element
 * at a time, and has it fail at the first: a number that no type of an output can hold. */
void new_variable_allocate(struct new_variable *variable)
{
    const long double too_large = LDBL_MAX;
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_buffer(transfer, sizeof too_large, NULL, NULL);
    H5Pset_type_conv_cb(transfer, abort_conversion, NULL);
    variable->file->driver->alignment = DATA_ALIGNMENT;
    H5Dwrite(new_variable_handle(variable), H5T_NATIVE_LDOUBLE, H5S_ALL, H5S_ALL, transfer,
             &too_large);
    /* The library converts nothing to an enumeration or a bit field, so there it may do its
     * filling. */
    if (H5Dget_storage_size(variable->handle) == 0 && box_count(&variable->shape) > 0) {
        const struct box first = box_flatten(&variable->shape, UINT32_MAX);
        new_variable_write(variable, &first, &(uint64_t){0}, &(struct error){0});
    }
    variable->file->driver->alignment = 0;
    h5_close(transfer);
}

struct new_variable *new_variable_from(struct new_file *file, const char *path, hid_t type,
                                       hid_t space, hid_t creation, struct error *error)
{
    hsize_t side[MAX_NDIM];
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, true);
    H5Pset_char_encoding(links, H5T_CSET_UTF8);
    hid_t dataset = H5Dcreate2(file->handle, path, type, space, links, creation, H5P_DEFAULT);
    struct new_variable *variable =
        dataset >= 0 || FAIL_H5(error, "cannot create the dataset %s", path)
            ? new_file_group(file, path)
            : NULL;
    if (variable) {
        variable->shape = h5_shape(space);
        variable->chunk.ndim =
            H5Pget_layout(creation) == H5D_CHUNKED ? H5Pget_chunk(creation, MAX_NDIM, side) : 0;
        for (int d = 0; d < variable->chunk.ndim; d++)
            variable->chunk.size[d] = side[d];
        keep_open(variable, dataset);
    }
    h5_close(creation);
    h5_close(space);
    h5_close(type);
    h5_close(links);
    return variable;
}

struct new_variable *new_variable_create(struct new_file *file, const char *path,
                                         const struct layout *layout, bool has_fixed_place,
                                         struct error *error)
{
    return new_variable_from(file, path, type_for(layout), new_space_for(layout),
                             new_creation_for(layout, has_fixed_place), error);
}

/* As many whole chunks as make 1 MiB, but not so many that the library's lists of them grow large.
 */
struct grid new_variable_pieces(const struct new_variable *variable, size_t item_bytes)
{
    enum { MOST_CHUNKS = 256 };
    const uint64_t elements = MAX(MIB / item_bytes, 1);
    if (variable->chunk.ndim == 0 || box_count(&variable->shape) == 0)
        return grid_of_slabs(&variable->shape, elements);
    struct box in_chunks = variable->shape, piece = variable->chunk;
    memcpy(in_chunks.size, grid_over(&variable->shape, &piece).along, sizeof in_chunks.size);
    in_chunks =
        grid_of_slabs(&in_chunks, MIN(MAX(elements / box_count(&piece), 1), MOST_CHUNKS)).first;
    for (int d = 0; d < piece.ndim; d++)
        piece.size[d] = MIN(piece.size[d] * in_chunks.size[d], variable->shape.size[d]);
    return grid_over(&variable->shape, &piece);
}

bool new_variable_offset(struct new_variable *variable, const struct box *chunk, uint64_t *offset,
                         struct error *error)
{
    haddr_t address = H5Dget_offset(new_variable_handle(variable));
    hsize_t start[MAX_NDIM], bytes;
    unsigned skipped;
    if (chunk) {
        h5_sizes(chunk->start, chunk->ndim, start);
        H5Dget_chunk_info_by_coord(variable->handle, start, &skipped, &address, &bytes);
    }
    *offset = address;
    /* Behind a user block, the library adds that to an undefined address too. */
    return (address != HADDR_UNDEF && (chunk || H5Dget_storage_size(variable->handle) > 0)) ||
           FAIL_H5(error, "cannot find where its data goes");
}

bool new_variable_write(struct new_variable *variable, const struct box *box, const void *data,
                        struct error *error)
{
    hid_t type = H5Dget_type(new_variable_handle(variable)),
          in_file = h5_space(&variable->shape, box), in_memory = h5_space(box, box);
    const bool ok = H5Dwrite(variable->handle, type, in_memory, in_file, H5P_DEFAULT, data) >= 0 ||
                    FAIL_H5(error, "cannot write");
    h5_close(in_memory);
    h5_close(in_file);
    h5_close(type);

    return ok;
}

bool new_variable_index(struct new_variable *variable, const struct box *chunk,
                        struct stored_chunk stored, struct error *error)
{
    hsize_t start[MAX_NDIM];
    h5_sizes(chunk->start, chunk->ndim, start);
    h5_lock();
    const bool ok = driver_index_chunk(variable->file->driver, new_variable_handle(variable), start,
                                       stored.skipped, stored.bytes, stored.address) ||
                    FAIL_H5(error, "cannot write");
    h5_unlock();
    return ok;
}

bool new_variable_make_dimension(struct new_variable *variable, bool is_bare, struct error *error)
{
    char *title = is_bare ? text_format("%s%10" PRIu64, BARE_DIMENSION, *variable->shape.size)
                          : text_copy(basename(variable->path));
    variable->is_dimension =
        H5DSset_scale(new_variable_handle(variable), title) >= 0 ||
        FAIL_H5(error, "cannot write the dimension %s", basename(variable->path));
    free(title);
    return variable->is_dimension;
}

void new_variable_attach(struct new_variable *variable, int axis, struct new_variable *dimension)
{
    new_variable_handle(variable);
    variable->dimension[axis] = dimension;
}

static bool note_attribute(struct new_variable *variable, const char *name, const char *text)
{
    free(map_put(&variable->texts, name, text_copy(text)));
    return true;
}

/* Of fixed length, which netCDF shows as the plain text that older tools expect. */
bool new_attribute_text(struct new_variable *variable, const char *name, const char *text,
                        struct error *error)
{
    if (!text)
        return true;
    char *valid = text_as_utf8(text);
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, *valid ? strlen(valid) : 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    const bool ok =
        put(variable, name, type, NULL, valid, error) && note_attribute(variable, name, valid);
    h5_close(type);
    free(valid);
    return ok;
}

/* As netCDF writes it: an array of one. */
bool new_attribute_number(struct new_variable *variable, const char *name, enum dtype type,
                          uint64_t bits, struct error *error)
{
    uint64_t element;
    element_store(type, bits, &element, 0);
    return put(variable, name, h5_native(type), &(hsize_t){1}, &element, error);
}

/* CLASS and NAME would clash with those of a dimension. */
bool new_attribute_copy(struct new_variable *variable, const struct attribute *attribute,
                        struct error *error)
{
    const struct values *values = &attribute->values;
    if (text_has_word("CLASS NAME", attribute->name))
        return true;
    if (values->kind != VALUES_NUMBERS || values->count == 0 || values->type == LONG_DOUBLE ||
        values->type == DTYPE_FLOAT16)
        return new_attribute_text(variable, attribute->name, attribute->text, error);
    return put(variable, attribute->name, h5_native(values->type),
               attribute->shape.ndim > 0 ? &(hsize_t){values->count} : NULL, values->data, error);
}
