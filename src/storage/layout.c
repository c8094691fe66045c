#include "src/storage/layout.h"

#include "src/core/dtype.h"
#include "src/core/memory.h"
#include "src/storage/codecs.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

static const char *class_name(H5T_class_t class)
{
    switch (class) {
    case H5T_INTEGER:
        return "128-bit integer";
    case H5T_FLOAT:
        return "long double";
    case H5T_STRING:
        return "string";
    case H5T_COMPOUND:
        return "compound";
    case H5T_ARRAY:
        return "array";
    case H5T_VLEN:
        return "variable-length";
    case H5T_REFERENCE:
        return "reference";
    case H5T_BITFIELD:
        return "bitfield";
    default:
        return "opaque";
    }
}

static bool equal_in_order(hid_t stored, enum dtype type, H5T_order_t order)
{
    if (H5Tget_size(stored) != dtype_size(type) ||
        H5Tget_class(stored) != H5Tget_class(h5_native(type)))
        return false;
    hid_t candidate = H5Tcopy(h5_native(type));
    H5Tset_order(candidate, order);
    bool equal = H5Tequal(stored, candidate) > 0;
    h5_close(candidate);
    return equal;
}

/* The narrowest type to which the library can convert an unusual one without loss. */
static bool widen_type(hid_t stored, enum dtype *type)
{
    size_t bytes = H5Tget_size(stored), exponent, mantissa;
    if (H5Tget_class(stored) == H5T_INTEGER) {
        *type = H5Tget_sign(stored) == H5T_SGN_NONE ? DTYPE_UINT8 : DTYPE_INT8;
        while (dtype_size(*type) < bytes && !dtype_is_64_bit_integer(*type))
            ++*type;
        return H5Tget_precision(stored) <= 64;
    }
    if (H5Tget_class(stored) != H5T_FLOAT ||
        H5Tget_fields(stored, NULL, NULL, &exponent, NULL, &mantissa) < 0)
        return false;
    *type = exponent <= 8 && mantissa <= 23 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    return exponent <= 11 && mantissa <= 52;
}

static void read_number_type(hid_t stored, struct layout *layout)
{
    H5T_order_t order = H5Tget_order(stored);
    bool ordered = order == H5T_ORDER_LE || order == H5T_ORDER_BE;
    for (int type = 0; type < DTYPE_COUNT && ordered && !layout->standard_type; type++) {
        layout->type = type;
        layout->standard_type = equal_in_order(stored, type, order);
    }
    layout->swapped = layout->standard_type && order != H5Tget_order(H5T_NATIVE_INT);
    layout->numeric = layout->standard_type || widen_type(stored, &layout->type);
    layout->type_name =
        layout->numeric ? dtype_name(layout->type) : class_name(H5Tget_class(stored));
    layout->item_bytes = layout->numeric ? dtype_size(layout->type) : H5Tget_size(stored);
}

/* h5py stores a boolean as an enumeration of FALSE and TRUE, and PyTables as a bitfield of 8 bits.
 */
static void read_type(hid_t stored, struct layout *layout)
{
    layout->is_bitfield = H5Tget_class(stored) == H5T_BITFIELD && H5Tget_size(stored) == 1;
    layout->is_enumeration = H5Tget_class(stored) == H5T_ENUM;
    layout->is_boolean =
        layout->is_bitfield ||
        (layout->is_enumeration && H5Tget_nmembers(stored) == 2 &&
         H5Tget_member_index(stored, "FALSE") >= 0 && H5Tget_member_index(stored, "TRUE") >= 0);
    hid_t number = layout->is_enumeration
                       ? H5Tget_super(stored)
                       : H5Tcopy(layout->is_bitfield ? H5T_NATIVE_UINT8 : stored);
    read_number_type(number, layout);
    h5_close(number);
    if (layout->is_boolean)
        layout->type_name = "bool";
}

static void name_filter(struct filter *filter)
{
    if (codec_name(filter->id))
        snprintf(filter->name, sizeof filter->name, "%s", codec_name(filter->id));
    if (!*filter->name)
        snprintf(filter->name, sizeof filter->name, "%d", filter->id);
}

static bool read_chunking(hid_t creation, hid_t space, struct layout *layout)
{
    hsize_t size[MAX_NDIM], most[MAX_NDIM];
    unsigned options = 0;
    layout->chunk.ndim = H5Pget_chunk(creation, MAX_NDIM, size);
    layout->filters = H5Pget_nfilters(creation);
    if (layout->chunk.ndim != layout->shape.ndim || layout->filters < 0 ||
        H5Pget_chunk_opts(creation, &options) < 0 ||
        H5Sget_simple_extent_dims(space, NULL, most) != layout->chunk.ndim)
        return false;
    for (int d = 0; d < layout->chunk.ndim; d++) {
        layout->chunk.size[d] = size[d];
        layout->unlimited |= (axis_mask)(most[d] == H5S_UNLIMITED) << d;
    }
    layout->inner_unlimited = __builtin_popcount(layout->unlimited) == 1 && layout->unlimited != 1;
    layout->raw_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    for (int i = 0; i < layout->filters; i++) {
        struct filter *filter = &layout->filter[i];
        size_t parameters = COUNT_OF(filter->parameter);
        unsigned flags;
        filter->id = H5Pget_filter2(creation, i, &flags, &parameters, filter->parameter,
                                    sizeof filter->name, filter->name, NULL);
        name_filter(filter);
    }
    return box_count(&layout->chunk) > 0;
}

static enum storage read_storage(hid_t creation)
{
    switch (H5Pget_layout(creation)) {
    case H5D_CONTIGUOUS:
        return H5Pget_external_count(creation) > 0 ? STORAGE_EXTERNAL : STORAGE_CONTIGUOUS;
    case H5D_CHUNKED:
        return STORAGE_CHUNKED;
    case H5D_VIRTUAL:
        return STORAGE_VIRTUAL;
    default:
        return STORAGE_COMPACT;
    }
}

static bool lacks_fill_value(hid_t creation)
{
    H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
    H5D_fill_value_t value = H5D_FILL_VALUE_DEFAULT;
    H5Pget_fill_time(creation, &time);
    H5Pfill_value_defined(creation, &value);
    return time == H5D_FILL_TIME_NEVER || value == H5D_FILL_VALUE_UNDEFINED;
}

/* For a virtual dataset without limit, H5Dget_space would open every source and keep it open. A
 * mapping has the shape that was stored. */
static hid_t stored_space(hid_t dataset, hid_t creation)
{
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &mappings);
    return mappings > 0 ? H5Pget_virtual_vspace(creation, 0) : H5Dget_space(dataset);
}

bool layout_read(hid_t dataset, struct layout *layout, struct error *error)
{
    hid_t type = H5Dget_type(dataset), creation = H5Dget_create_plist(dataset);
    hid_t space = stored_space(dataset, creation);
    bool ok = type >= 0 && space >= 0 && creation >= 0;
    *layout = (struct layout){0};
    if (ok) {
        layout->shape = h5_shape(space);
        layout->storage = read_storage(creation);
        layout->no_fill = lacks_fill_value(creation);
        layout->stored_item_bytes = H5Tget_size(type);
        if (layout->storage == STORAGE_CONTIGUOUS && mirror_locate(dataset, &layout->classic)) {
            layout->storage = STORAGE_CLASSIC;
            layout->unlimited = layout->classic.record_bytes > 0;
        }
        read_type(type, layout);
        ok = layout->storage != STORAGE_CHUNKED || read_chunking(creation, space, layout);
    }
    ok = ok || FAIL_H5(error, "its description is damaged");
    h5_close(creation);
    h5_close(space);
    h5_close(type);
    return ok;
}

bool layout_list_fields(hid_t dataset, struct text_list *fields)
{
    hid_t type = H5Dget_type(dataset);
    const bool is_compound = H5Tget_class(type) == H5T_COMPOUND;
    for (int i = 0; is_compound && i < H5Tget_nmembers(type); i++) {
        char *name = H5Tget_member_name(type, i);
        text_list_add(fields, "%s", name ? name : "?");
        H5free_memory(name);
    }
    h5_close(type);
    return is_compound;
}

bool layout_take_field(hid_t dataset, const char *field, struct layout *layout, struct error *error)
{
    hid_t type = H5Dget_type(dataset);
    const bool is_compound = H5Tget_class(type) == H5T_COMPOUND;
    const int index = is_compound && field ? H5Tget_member_index(type, field) : -1;
    if (index >= 0) {
        hid_t member = H5Tget_member_type(type, index);
        read_type(member, layout);
        layout->standard_type = false;
        layout->field = field;
        h5_close(member);
    } else if (is_compound) {
        struct text_list names = {0};
        char fields[1024] = "";
        layout_list_fields(dataset, &names);
        text_append_list(fields, sizeof fields, &names, SIZE_MAX);
        error_set(error, STATUS_FAILED, "%s; name a numeric field as DATASET.FIELD: %s",
                  field ? "it has no such field" : "its type is compound, which is not numeric",
                  fields);
        text_list_free(&names);
    } else if (field) {
        error_set(error, STATUS_FAILED, "its type is not compound, so it has no field %s", field);
    }
    h5_close(type);
    return index >= 0 || (!is_compound && !field);
}

hid_t layout_memory_type(const struct layout *layout, enum dtype type)
{
    hid_t element = layout->is_bitfield && dtype_size(type) == 1 ? H5T_NATIVE_B8 : h5_native(type);
    if (!layout->field)
        return H5Tcopy(element);
    hid_t compound = H5Tcreate(H5T_COMPOUND, dtype_size(type));
    H5Tinsert(compound, layout->field, 0, element);
    return compound;
}

bool layout_check(const struct layout *layout, struct error *error)
{
    if (!layout->numeric)
        return FAIL(error,
                    "its type is %s, which is not numeric: cudist reads integers and floats of up "
                    "to 64 bits, so save the numbers as a dataset of their own",
                    layout->type_name);
    bool huge = layout_bytes(layout, &layout->shape) > MAX_ARRAY_BYTES ||
                layout_bytes(layout, &layout->chunk) > MAX_ARRAY_BYTES;
    for (int d = 0; d < layout->shape.ndim; d++)
        huge |= layout->shape.size[d] > MAX_ARRAY_BYTES;
    return !huge || FAIL(error, "its shape %s is past the limit of %s for an array",
                         box_describe(&layout->shape).text, text_size(MAX_ARRAY_BYTES).text);
}

/* The library spends some kilobytes on each chunk that one read touches. */
struct grid layout_pieces(const struct layout *layout, const struct box *box)
{
    enum { CHUNKS_PER_READ = 256 };
    uint64_t elements = MAX(MIB / MAX(layout->item_bytes, 1), 1);
    if (layout->filters > 0)
        elements = MAX(elements, box_count(&layout->chunk));
    if (layout->storage != STORAGE_CHUNKED || box_count(&layout->chunk) > elements)
        return grid_of_slabs(box, elements);
    struct grid chunks = grid_over(box, &layout->chunk);
    struct box in_chunks = {.ndim = box->ndim}, piece = chunks.first;
    memcpy(in_chunks.size, chunks.along, sizeof chunks.along);
    struct grid groups =
        grid_of_slabs(&in_chunks, MIN(elements / box_count(&layout->chunk), CHUNKS_PER_READ));
    for (int d = 0; d < piece.ndim; d++)
        piece.size[d] *= groups.first.size[d];
    return grid_over(box, &piece);
}

const char *layout_storage_name(const struct layout *layout)
{
    static const char *const names[] = {"contiguous", "chunked", "compact",
                                        "external",   "virtual", "netcdf3"};
    return names[layout->storage];
}

uint64_t layout_bytes(const struct layout *layout, const struct box *box)
{
    return saturated_product(box_count(box), layout->item_bytes);
}
