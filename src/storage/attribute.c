#include "src/storage/attribute.h"

#include "src/core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct attribute {
    hid_t id, type, space;
    H5T_class_t class; /* H5T_NO_CLASS if it is absent */
    size_t count;
};

static struct attribute open_attribute(hid_t object, const char *name)
{
    struct attribute attribute = {.class = H5T_NO_CLASS};
    if (H5Aexists(object, name) > 0) {
        attribute.id = H5Aopen(object, name, H5P_DEFAULT);
        attribute.type = H5Aget_type(attribute.id);
        attribute.space = H5Aget_space(attribute.id);
        attribute.class = H5Tget_class(attribute.type);
        struct box shape = h5_shape(attribute.space);
        attribute.count = box_count(&shape);
    }
    return attribute;
}

static void close_attribute(const struct attribute *attribute)
{
    h5_close(attribute->space);
    h5_close(attribute->type);
    h5_close(attribute->id);
}

static bool is_number(const struct attribute *attribute)
{
    return attribute->class == H5T_INTEGER || attribute->class == H5T_ENUM ||
           attribute->class == H5T_FLOAT;
}

bool attribute_is_structural(const char *name)
{
    static const char *const names[] = {
        "CLASS",          "NAME",          "DIMENSION_LIST",      "DIMENSION_LABELS",
        "REFERENCE_LIST", "_Netcdf4Dimid", "_Netcdf4Coordinates", "_NCProperties",
        "_nc3_strict",    MIRROR_ATTRIBUTE};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

enum { ALL_ITEMS = -1 };

static char *read_text(const struct attribute *attribute, int wanted)
{
    bool variable = H5Tis_variable_str(attribute->type) > 0;
    size_t size = H5Tget_size(attribute->type), length;
    void *raw = allocate(attribute->count, size);
    char *text = NULL;
    if (attribute->count == 0 || H5Aread(attribute->id, attribute->type, raw) >= 0) {
        FILE *stream = must_have(open_memstream(&text, &length));
        for (size_t i = 0; i < attribute->count; i++) {
            char *item = variable ? ((char **)raw)[i] : (char *)raw + i * size;
            if (wanted == ALL_ITEMS || i == (size_t)wanted)
                fprintf(stream, "%s%.*s", i && wanted == ALL_ITEMS ? " " : "",
                        variable ? -1 : (int)size, item ? item : "");
            if (variable)
                H5free_memory(item);
        }
        fclose(stream);
    }
    free(raw);
    return text;
}

char *attribute_text_at(hid_t object, const char *name, int index)
{
    struct attribute attribute = open_attribute(object, name);
    char *text = attribute.class == H5T_STRING ? read_text(&attribute, index) : NULL;
    close_attribute(&attribute);
    return text;
}

char *attribute_text(hid_t object, const char *name)
{
    return attribute_text_at(object, name, ALL_ITEMS);
}

hid_t attribute_referent(hid_t object, const char *name, int index)
{
    struct attribute attribute = open_attribute(object, name);
    hid_t referent = H5I_INVALID_HID;
    if (attribute.class == H5T_VLEN && (size_t)index < attribute.count) {
        hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
        hvl_t *lists = allocate(attribute.count, sizeof *lists);
        if (H5Aread(attribute.id, type, lists) >= 0) {
            if (lists[index].len > 0)
                referent = H5Rdereference2(object, H5P_DEFAULT, H5R_OBJECT, lists[index].p);
            H5Treclaim(type, attribute.space, H5P_DEFAULT, lists);
        }
        free(lists);
        h5_close(type);
    }
    close_attribute(&attribute);
    return referent;
}

bool attribute_starts_with(hid_t object, const char *name, const char *prefix)
{
    char *text = attribute_text(object, name);
    bool starts = text && strncasecmp(text, prefix, strlen(prefix)) == 0;
    free(text);
    return starts;
}

bool attribute_parse_numbers(const char *text, struct attribute_numbers *numbers)
{
    static const char blanks[] = " ,\t\n";
    for (const char *at = text + strspn(text, blanks); *at; at += strspn(at, blanks)) {
        char *end;
        long double value = strtold(at, &end);
        if (end == at)
            return false;
        if (at + strspn(at, "+-0123456789") != end)
            value = strtod(at, NULL);
        at = end + (*end && strchr("fFdDsSbBlL", *end));
        if (*at && !strchr(blanks, *at))
            return false;
        if (numbers->count < MAX_MARKERS)
            numbers->value[numbers->count] = value;
        numbers->count++;
    }
    return true;
}

static bool read_numbers(const struct attribute *attribute, struct attribute_numbers *numbers)
{
    enum dtype type = attribute->class == H5T_FLOAT                  ? DTYPE_FLOAT64
                      : H5Tget_sign(attribute->type) == H5T_SGN_NONE ? DTYPE_UINT64
                                                                     : DTYPE_INT64;
    uint64_t bits[MAX_MARKERS];
    numbers->type =
        type == DTYPE_FLOAT64 && H5Tget_size(attribute->type) == 4 ? DTYPE_FLOAT32 : type;
    numbers->count = attribute->count > MAX_MARKERS ? MAX_MARKERS + 1 : (int)attribute->count;
    if (numbers->count > MAX_MARKERS)
        return true;
    if (H5Aread(attribute->id, h5_native(type), bits) < 0)
        return false;
    for (int i = 0; i < numbers->count; i++)
        numbers->value[i] = dtype_is_float(type) ? (long double)double_of_bits(bits[i])
                                                 : (long double)element_integer(type, bits[i]);
    return true;
}

bool attribute_numbers(hid_t object, const char *name, struct attribute_numbers *numbers)
{
    struct attribute attribute = open_attribute(object, name);
    bool understood = attribute.count == 0;
    numbers->count = 0;
    numbers->type = DTYPE_INT64;
    if (!understood && is_number(&attribute)) {
        understood = read_numbers(&attribute, numbers);
    } else if (!understood && attribute.class == H5T_STRING) {
        char *text = read_text(&attribute, ALL_ITEMS);
        understood = text && attribute_parse_numbers(text, numbers);
        free(text);
    }
    close_attribute(&attribute);
    return understood;
}

static bool put(hid_t object, const char *name, hid_t type, hid_t space, const void *value)
{
    hid_t id = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = id >= 0 && H5Awrite(id, type, value) >= 0;
    h5_close(id);
    return ok;
}

/* As netCDF writes them: a number is an array of one, and a string is a scalar. */
bool attribute_put(hid_t object, const char *name, hid_t type, const void *value)
{
    const hsize_t one = 1;
    hid_t space = H5Screate_simple(H5Tget_class(type) != H5T_STRING, &one, NULL);
    bool ok = put(object, name, type, space, value);
    h5_close(space);
    return ok;
}

bool attribute_put_array(hid_t object, const char *name, hid_t type, size_t count,
                         const void *values)
{
    hid_t space = H5Screate_simple(1, &(hsize_t){count}, NULL);
    bool ok = put(object, name, type, space, values);
    h5_close(space);
    return ok;
}

bool attribute_put_text(hid_t object, const char *name, const char *text)
{
    /* Of fixed length, which netCDF shows as the plain text that older tools expect. */
    char *valid = text_as_utf8(text);
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, *valid ? strlen(valid) : 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    bool ok = attribute_put(object, name, type, valid);
    h5_close(type);
    free(valid);
    return ok;
}

static bool suits_netcdf(const struct attribute *attribute)
{
    const size_t size = H5Tget_size(attribute->type);
    return attribute->count > 0 &&
           (attribute->class == H5T_INTEGER || (attribute->class == H5T_FLOAT && size >= 4)) &&
           size <= 8 && (size & (size - 1)) == 0;
}

bool attribute_copy(hid_t from, const char *name, hid_t to)
{
    struct attribute attribute = open_attribute(from, name);
    bool ok = true;
    if (attribute.class == H5T_STRING) {
        char *text = read_text(&attribute, ALL_ITEMS);
        ok = text && attribute_put_text(to, name, text);
        free(text);
    } else if (suits_netcdf(&attribute)) {
        hid_t type = H5Tcopy(attribute.type);
        void *raw = allocate(attribute.count, H5Tget_size(type));
        ok = H5Aread(attribute.id, type, raw) >= 0 &&
             (H5Sget_simple_extent_ndims(attribute.space) == 0
                  ? put(to, name, type, attribute.space, raw)
                  : attribute_put_array(to, name, type, attribute.count, raw));
        free(raw);
        h5_close(type);
    }
    close_attribute(&attribute);
    return ok;
}
