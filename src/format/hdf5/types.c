#include "src/format/hdf5/types.h"

#include "src/core/dtype.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/paths.h"

#include <float.h>
#include <hdf5_hl.h>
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

static void describe_number(hid_t stored, struct layout *layout)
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
void h5_describe_type(hid_t stored, struct layout *layout)
{
    layout->is_bitfield = H5Tget_class(stored) == H5T_BITFIELD && H5Tget_size(stored) == 1;
    layout->is_enumeration = H5Tget_class(stored) == H5T_ENUM;
    layout->is_boolean =
        layout->is_bitfield ||
        (layout->is_enumeration && H5Tget_nmembers(stored) == 2 &&
         H5Tget_member_index(stored, "FALSE") >= 0 && H5Tget_member_index(stored, "TRUE") >= 0);
    layout->is_text = H5Tget_class(stored) == H5T_STRING;
    layout->text_varies = layout->is_text && H5Tis_variable_str(stored) > 0;
    hid_t number = layout->is_enumeration
                       ? H5Tget_super(stored)
                       : H5Tcopy(layout->is_bitfield ? H5T_NATIVE_UINT8 : stored);
    describe_number(number, layout);
    h5_close(number);
    if (layout->is_boolean)
        layout->type_name = "bool";
}

char *h5_type_definition(hid_t type)
{
    size_t length = 0;
    H5LTdtype_to_text(type, NULL, H5LT_DDL, &length);
    char *text = allocate(length + 1, 1);
    H5LTdtype_to_text(type, text, H5LT_DDL, &length);
    return text;
}

hid_t h5_stored_type(const struct variable *variable)
{
    hid_t whole = H5Dget_type(variable->handle);
    if (!variable->field)
        return whole;
    hid_t member = H5Tget_member_type(whole, H5Tget_member_index(whole, variable->field));
    h5_close(whole);
    return member;
}

hid_t h5_memory_type(const struct variable *variable, hid_t element)
{
    if (!variable->field)
        return element;
    hid_t compound = H5Tcreate(H5T_COMPOUND, H5Tget_size(element));
    H5Tinsert(compound, variable->field, 0, element);
    h5_close(element);
    return compound;
}

/* Values as the library has read them. */
struct items {
    struct variable *owner;
    hid_t type;
    const char *data;
    size_t stride;
    uint64_t count;
};

static const char *item_at(const struct items *items, uint64_t index)
{
    return items->data + index * items->stride;
}

/* False for numbers that even a long double would round. */
static bool take_numbers(const struct items *items, struct values *values)
{
    const size_t size = H5Tget_size(items->type);
    size_t mantissa = SIZE_MAX;
    struct layout layout = {0};
    describe_number(items->type, &layout);
    if (!layout.numeric && (H5Tget_fields(items->type, NULL, NULL, NULL, NULL, &mantissa) < 0 ||
                            mantissa > LDBL_MANT_DIG))
        return false;
    char *packed =
        allocate(items->count, MAX(size, layout.numeric ? layout.item_bytes : sizeof(long double)));
    for (uint64_t i = 0; i < items->count; i++)
        memcpy(packed + i * size, item_at(items, i), size);
    H5Tconvert(items->type, layout.numeric ? h5_native(layout.type) : H5T_NATIVE_LDOUBLE,
               items->count, packed, NULL, H5P_DEFAULT);
    values_set_numbers(values, layout.numeric ? layout.type : LONG_DOUBLE, packed, items->count);
    free(packed);
    return true;
}

static void take_strings(const struct items *items, struct values *values)
{
    const bool varies = H5Tis_variable_str(items->type) > 0;
    const H5T_str_t padding = H5Tget_strpad(items->type);
    const size_t size = H5Tget_size(items->type);
    values->kind = VALUES_STRINGS;
    for (uint64_t i = 0; i < items->count; i++) {
        const char *text = item_at(items, i);
        if (varies)
            memcpy((void *)&text, text, sizeof(char *));
        size_t length = varies                        ? (text ? strlen(text) : 0)
                        : padding == H5T_STR_NULLTERM ? strnlen(text, size)
                                                      : size;
        while (!varies && length > 0 &&
               text[length - 1] == (padding == H5T_STR_SPACEPAD ? ' ' : '\0'))
            length--;
        values_add_text(values, text ? text : "", length);
    }
}

static struct values *add_parts(struct values *values, int parts)
{
    values->parts = parts;
    return values->part = allocate(parts, sizeof *values->part);
}

/* Takes over the type. */
static bool take_part(const struct items *items, hid_t type, const char *data, size_t stride,
                      uint64_t count, struct values *part, struct error *error)
{
    const bool ok = h5_take_values(items->owner, type, data, stride, count, part, error);
    h5_close(type);
    return ok;
}

/* A number without a name has an empty one. */
static bool take_names(const struct items *items, struct values *values, struct error *error)
{
    char name[1024];
    values->kind = VALUES_NAMES;
    for (uint64_t i = 0; i < items->count; i++)
        values_add_text(values, name,
                        H5Tenum_nameof(items->type, item_at(items, i), name, sizeof name) < 0
                            ? 0
                            : strlen(name));
    return take_part(items, H5Tget_super(items->type), items->data, items->stride, items->count,
                     add_parts(values, 1), error);
}

static bool take_records(const struct items *items, struct values *values, struct error *error)
{
    bool ok = true;
    values->kind = VALUES_RECORDS;
    values->count = items->count;
    add_parts(values, H5Tget_nmembers(items->type));
    for (int i = 0; ok && i < values->parts; i++) {
        char *name = H5Tget_member_name(items->type, i);
        values->part[i].field = text_copy(name ? name : "?");
        H5free_memory(name);
        ok = take_part(items, H5Tget_member_type(items->type, i),
                       items->data + H5Tget_member_offset(items->type, i), items->stride,
                       items->count, &values->part[i], error);
    }
    return ok;
}

/* Arrays are lists of one length. */
static bool take_lists(const struct items *items, struct values *values, struct error *error)
{
    hid_t inner = H5Tget_super(items->type);
    const size_t size = H5Tget_size(inner);
    const bool is_array = H5Tget_class(items->type) == H5T_ARRAY;
    hsize_t sides[H5S_MAX_RANK];
    struct box shape = {.ndim = is_array ? H5Tget_array_dims2(items->type, sides) : 0};
    char *all;
    size_t bytes;
    FILE *stream = must_have(open_memstream(&all, &bytes));
    for (int d = 0; d < shape.ndim; d++)
        shape.size[d] = sides[d];
    values->kind = VALUES_LISTS;
    values->definition = is_array ? text_copy(box_describe(&shape).text) : NULL;
    for (uint64_t i = 0; i < items->count; i++) {
        hvl_t list = {box_count(&shape), (void *)item_at(items, i)};
        if (!is_array)
            memcpy(&list, item_at(items, i), sizeof list);
        if (list.len > 0)
            fwrite(list.p, size, list.len, stream);
        values_add_list(values, list.len);
    }
    must_have(fclose(stream) == 0 ? all : NULL);
    const bool ok = take_part(items, inner, all, size, values_start(values, values->count),
                              add_parts(values, 1), error);
    free(all);
    return ok;
}

/* The path, and for a region its encoded selection. */
static void add_reference(struct variable *owner, H5R_type_t kind, const char *reference,
                          struct values *values)
{
    hobj_ref_t address;
    char *text;
    size_t bytes = 0, length;
    FILE *stream = must_have(open_memstream(&text, &length));
    hid_t target = kind == H5R_OBJECT
                       ? H5I_INVALID_HID
                       : H5Rdereference2(owner->handle, H5P_DEFAULT, kind, reference),
          region = target >= 0 ? H5Rget_region(owner->handle, kind, reference) : H5I_INVALID_HID;
    memcpy(&address, reference, sizeof address);
    const char *path = h5_path_at(owner, kind == H5R_OBJECT ? address : h5_address(target));
    fputs(path ? path : "", stream);
    /* The encoding would also tell the version of the file's format. */
    const struct box shape = region >= 0 ? h5_shape(region) : (struct box){0};
    hid_t plain = h5_space(&shape, &shape);
    if (region >= 0 && H5Sselect_copy(plain, region) >= 0 &&
        H5Sencode2(plain, NULL, &bytes, H5P_DEFAULT) >= 0) {
        char *code = allocate(bytes, 1);
        H5Sencode2(plain, code, &bytes, H5P_DEFAULT);
        fputs(", a part\n", stream);
        fwrite(code, 1, bytes, stream);
        free(code);
    }
    must_have(fclose(stream) == 0 ? text : NULL);
    values_add_text(values, text, length);
    free(text);
    h5_close(plain);
    h5_close(region);
    h5_close(target);
}

static bool take_references(const struct items *items, struct values *values, struct error *error)
{
    const bool are_objects = H5Tequal(items->type, H5T_STD_REF_OBJ) > 0;
    if (!are_objects && H5Tequal(items->type, H5T_STD_REF_DSETREG) <= 0)
        return FAIL(error, "cudist cannot follow HDF5 1.12's kind of reference");
    values->kind = VALUES_REFERENCES;
    for (uint64_t i = 0; i < items->count; i++)
        add_reference(items->owner, are_objects ? H5R_OBJECT : H5R_DATASET_REGION,
                      item_at(items, i), values);
    return true;
}

bool h5_take_values(struct variable *owner, hid_t type, const char *data, size_t stride,
                    uint64_t count, struct values *values, struct error *error)
{
    const struct items items = {owner, type, data, stride, count};
    switch (H5Tget_class(type)) {
    case H5T_NO_CLASS:
        return FAIL(error, "its type is damaged");
    case H5T_STRING:
        take_strings(&items, values);
        return true;
    case H5T_ENUM:
        return take_names(&items, values, error);
    case H5T_COMPOUND:
        return take_records(&items, values, error);
    case H5T_ARRAY:
    case H5T_VLEN:
        return take_lists(&items, values, error);
    case H5T_REFERENCE:
        return take_references(&items, values, error);
    case H5T_INTEGER:
    case H5T_FLOAT:
        if (take_numbers(&items, values))
            return true;
        break;
    default:
        break;
    }
    values->kind = VALUES_BYTES;
    values->definition = h5_type_definition(type);
    for (uint64_t i = 0; i < count; i++)
        values_add_text(values, item_at(&items, i), H5Tget_size(type));
    return true;
}

/* H5Tdetect_class takes a string of any length for a list only within another type. */
bool h5_has_pointers(hid_t type)
{
    const H5T_class_t class = H5Tget_class(type);
    bool has = class == H5T_VLEN || class == H5T_REFERENCE ||
               (class == H5T_STRING && H5Tis_variable_str(type) > 0);
    const int parts = class == H5T_COMPOUND ? H5Tget_nmembers(type) : class == H5T_ARRAY;
    for (int i = 0; !has && i < parts; i++) {
        hid_t part = class == H5T_ARRAY ? H5Tget_super(type) : H5Tget_member_type(type, i);
        has = h5_has_pointers(part);
        h5_close(part);
    }
    return has;
}
