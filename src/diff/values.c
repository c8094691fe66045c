#include "src/diff/values.h"

#include "src/core/memory.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* False for a number that a long double would round. Its bytes are compared instead. */
static bool fits_long_double(hid_t type)
{
    size_t sign, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    if (H5Tget_size(type) > sizeof(long double))
        return false;
    if (H5Tget_class(type) == H5T_INTEGER)
        return H5Tget_precision(type) <= LDBL_MANT_DIG;
    H5Tget_fields(type, &sign, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits);
    return mantissa_bits <= LDBL_MANT_DIG;
}

static enum value_kind kind_of(hid_t type)
{
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
        return fits_long_double(type) ? VALUE_NUMBER : VALUE_BYTES;
    case H5T_STRING:
        return VALUE_STRING;
    case H5T_ENUM:
        return VALUE_ENUMERATION;
    case H5T_COMPOUND:
        return VALUE_COMPOUND;
    case H5T_ARRAY:
        return VALUE_ARRAY;
    case H5T_VLEN:
        return VALUE_LIST;
    case H5T_REFERENCE:
        return VALUE_REFERENCE;
    default:
        return VALUE_BYTES;
    }
}

static bool types_differ(struct error *error)
{
    error_set(error, STATUS_DIFFERENT, "the types differ");
    return false;
}

static bool open_fields(struct type_pair *pair, struct error *error)
{
    const int fields = H5Tget_nmembers(pair->type[0]);
    bool ok = fields == H5Tget_nmembers(pair->type[1]) || types_differ(error);
    pair->part = allocate((size_t)fields + 1, sizeof *pair->part);
    for (int i = 0; ok && i < fields; i++) {
        char *name = H5Tget_member_name(pair->type[0], i);
        const int index[2] = {i, H5Tget_member_index(pair->type[1], name)};
        struct type_pair *field = &pair->part[pair->parts++];
        H5free_memory(name);
        ok = index[1] < 0 ? types_differ(error)
                          : type_pair_open(field,
                                           (hid_t[]){H5Tget_member_type(pair->type[0], index[0]),
                                                     H5Tget_member_type(pair->type[1], index[1])},
                                           error);
        for (int side = 0; ok && side < 2; side++)
            field->offset[side] = H5Tget_member_offset(pair->type[side], index[side]);
    }
    return ok;
}

static bool open_items(struct type_pair *pair, struct error *error)
{
    hsize_t size[2][H5S_MAX_RANK] = {{0}};
    for (int side = 0; side < 2 && pair->kind == VALUE_ARRAY; side++)
        H5Tget_array_dims2(pair->type[side], size[side]);
    if (memcmp(size[0], size[1], sizeof *size) != 0)
        return types_differ(error);
    pair->part = allocate(1, sizeof *pair->part);
    pair->parts = 1;
    return type_pair_open(
        pair->part, (hid_t[]){H5Tget_super(pair->type[0]), H5Tget_super(pair->type[1])}, error);
}

static bool open_parts(struct type_pair *pair, bool are_equal, struct error *error)
{
    switch (pair->kind) {
    case VALUE_COMPOUND:
        return open_fields(pair, error);
    case VALUE_ENUMERATION:
    case VALUE_ARRAY:
    case VALUE_LIST:
        return open_items(pair, error);
    case VALUE_REFERENCE:
        return !are_equal ? types_differ(error)
                          : H5Tequal(*pair->type, H5T_STD_REF_OBJ) > 0 ||
                                H5Tequal(*pair->type, H5T_STD_REF_DSETREG) > 0 ||
                                FAIL(error, "cudist cannot follow HDF5 1.12's kind of reference");
    case VALUE_BYTES:
        return are_equal || types_differ(error);
    default:
        return true;
    }
}

bool type_pair_open(struct type_pair *pair, const hid_t type[2], struct error *error)
{
    *pair = (struct type_pair){.kind = kind_of(type[0]),
                               .type = {type[0], type[1]},
                               .size = {H5Tget_size(type[0]), H5Tget_size(type[1])}};
    if (type[0] < 0 || type[1] < 0)
        return FAIL(error, "its type is damaged");
    if (pair->kind != kind_of(type[1]))
        return types_differ(error);
    const bool are_equal = H5Tequal(type[0], type[1]) > 0, ok = open_parts(pair, are_equal, error);
    pair->equal_bytes_suffice = are_equal && pair->kind != VALUE_LIST &&
                                pair->kind != VALUE_REFERENCE && H5Tis_variable_str(type[0]) <= 0;
    for (int i = 0; i < pair->parts; i++)
        pair->equal_bytes_suffice &= pair->part[i].equal_bytes_suffice;
    return ok;
}

void type_pair_close(struct type_pair *pair)
{
    for (int i = 0; i < pair->parts; i++)
        type_pair_close(&pair->part[i]);
    free(pair->part);
    h5_close(pair->type[0]);
    h5_close(pair->type[1]);
}

static void show(struct phrase *shown, const char *format, ...) PRINTF_LIKE(2, 3);
static void show(struct phrase *shown, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown->text, sizeof shown->text, format, arguments);
    va_end(arguments);
    text_tame(shown->text);
}

static bool numbers_equal(const struct type_pair *pair, const struct value_terms *terms,
                          const void *const value[2], struct phrase shown[2])
{
    long double x[2] = {0};
    for (int side = 0; side < 2; side++) {
        memcpy(&x[side], value[side], pair->size[side]);
        H5Tconvert(pair->type[side], H5T_NATIVE_LDOUBLE, 1, &x[side], NULL, H5P_DEFAULT);
    }
    if (x[0] == x[1] || (isnan(x[0]) && isnan(x[1])) ||
        (isfinite(x[0]) && isfinite(x[1]) &&
         fabsl(x[0] - x[1]) <= terms->atol + terms->rtol * fabsl(x[1])))
        return true;
    for (int side = 0; side < 2; side++)
        if (H5Tget_class(pair->type[side]) == H5T_FLOAT && x[side] == (double)x[side])
            shown[side] = text_real((double)x[side]);
        else
            show(&shown[side], "%.21Lg", x[side]);
    return false;
}

/* The text without its padding. */
static const char *string_of(hid_t type, size_t size, const void *value, size_t *length)
{
    const char *text = value;
    if (H5Tis_variable_str(type) > 0) {
        memcpy((void *)&text, value, sizeof text);
        *length = text ? strlen(text) : 0;
        return text ? text : "";
    }
    const H5T_str_t padding = H5Tget_strpad(type);
    *length = padding == H5T_STR_NULLTERM ? strnlen(text, size) : size;
    while (*length > 0 && text[*length - 1] == (padding == H5T_STR_SPACEPAD ? ' ' : '\0'))
        --*length;
    return text;
}

static bool strings_equal(const struct type_pair *pair, const void *const value[2],
                          struct phrase shown[2])
{
    enum { SHOWN = 60 };
    const char *text[2];
    size_t length[2], alike = 0;
    for (int side = 0; side < 2; side++)
        text[side] = string_of(pair->type[side], pair->size[side], value[side], &length[side]);
    while (alike < MIN(length[0], length[1]) && text[0][alike] == text[1][alike])
        alike++;
    if (alike == length[0] && alike == length[1])
        return true;
    const size_t from = alike < SHOWN ? 0 : alike - SHOWN / 2;
    for (int side = 0; side < 2; side++)
        show(&shown[side], "'%s%.*s%s'", from > 0 ? "..." : "",
             (int)MIN(length[side] - from, SHOWN), text[side] + from,
             length[side] - from > SHOWN ? "..." : "");
    return false;
}

/* Values that have no name on either side are compared as numbers. */
static bool names_equal(const struct type_pair *pair, const void *const value[2],
                        struct phrase shown[2])
{
    char name[2][1024];
    for (int side = 0; side < 2; side++)
        if (H5Tenum_nameof(pair->type[side], value[side], name[side], sizeof *name) < 0)
            *name[side] = '\0';
    if (!*name[0] && !*name[1])
        return values_equal(pair->part, &(struct value_terms){0}, value, shown);
    for (int side = 0; side < 2; side++)
        show(&shown[side], "%.100s", *name[side] ? name[side] : "a value without a name");
    return strcmp(name[0], name[1]) == 0;
}

static bool fields_equal(const struct type_pair *pair, const struct value_terms *terms,
                         const void *const value[2], struct phrase shown[2])
{
    for (const struct type_pair *field = pair->part; field < pair->part + pair->parts; field++)
        if (!values_equal(field, terms,
                          (const void *[]){(const char *)value[0] + field->offset[0],
                                           (const char *)value[1] + field->offset[1]},
                          shown))
            return false;
    return true;
}

static bool items_equal(const struct type_pair *pair, const struct value_terms *terms,
                        const void *const value[2], struct phrase shown[2])
{
    const struct type_pair *item = pair->part;
    hvl_t list[2];
    for (int side = 0; side < 2; side++)
        if (pair->kind == VALUE_LIST)
            memcpy(&list[side], value[side], sizeof *list);
        else
            list[side] = (hvl_t){pair->size[side] / item->size[side], (void *)value[side]};
    if (list[0].len != list[1].len) {
        for (int side = 0; side < 2; side++)
            show(&shown[side], "a list of %zu", list[side].len);
        return false;
    }
    for (size_t i = 0; i < list[0].len; i++)
        if (!values_equal(item, terms,
                          (const void *[]){(char *)list[0].p + i * item->size[0],
                                           (char *)list[1].p + i * item->size[1]},
                          shown))
            return false;
    return true;
}

/* The path of what a reference points to, and for a region its encoded selection. */
static char *describe_target(const struct type_pair *pair, const struct value_terms *terms,
                             int side, const void *value)
{
    const H5R_type_t kind =
        H5Tequal(pair->type[side], H5T_STD_REF_OBJ) > 0 ? H5R_OBJECT : H5R_DATASET_REGION;
    hid_t target = H5Rdereference2(terms->owner[side], H5P_DEFAULT, kind, value),
          region = target >= 0 && kind != H5R_OBJECT
                       ? H5Rget_region(terms->owner[side], kind, value)
                       : H5I_INVALID_HID;
    char *path = target >= 0 ? object_names_find(terms->names[side], target) : NULL, *text;
    size_t bytes = 0, length;
    FILE *stream = must_have(open_memstream(&text, &length));
    fprintf(stream, "a reference to %s", path ? path : "nothing");
    if (region >= 0 && H5Sencode2(region, NULL, &bytes, H5P_DEFAULT) >= 0) {
        unsigned char *code = allocate(bytes, 1);
        H5Sencode2(region, code, &bytes, H5P_DEFAULT);
        fputs(", a part\n", stream);
        for (size_t i = 0; i < bytes; i++)
            fprintf(stream, "%02x", code[i]);
        free(code);
    }
    fclose(stream);
    free(path);
    h5_close(region);
    h5_close(target);
    return must_have(text);
}

static bool targets_equal(const struct type_pair *pair, const struct value_terms *terms,
                          const void *const value[2], struct phrase shown[2])
{
    char *target[2];
    for (int side = 0; side < 2; side++) {
        target[side] = describe_target(pair, terms, side, value[side]);
        show(&shown[side], "%.*s", (int)strcspn(target[side], "\n"), target[side]);
    }
    const bool are_equal = strcmp(target[0], target[1]) == 0;
    free(target[0]);
    free(target[1]);
    return are_equal;
}

bool values_equal(const struct type_pair *pair, const struct value_terms *terms,
                  const void *const value[2], struct phrase shown[2])
{
    if (pair->equal_bytes_suffice && memcmp(value[0], value[1], *pair->size) == 0)
        return true;
    switch (pair->kind) {
    case VALUE_NUMBER:
        return numbers_equal(pair, terms, value, shown);
    case VALUE_STRING:
        return strings_equal(pair, value, shown);
    case VALUE_ENUMERATION:
        return names_equal(pair, value, shown);
    case VALUE_COMPOUND:
        return fields_equal(pair, terms, value, shown);
    case VALUE_ARRAY:
    case VALUE_LIST:
        return items_equal(pair, terms, value, shown);
    case VALUE_REFERENCE:
        return targets_equal(pair, terms, value, shown);
    default:
        for (int side = 0; side < 2; side++) {
            show(&shown[side], "0x");
            for (size_t i = 0; i < pair->size[side]; i++)
                text_append(shown[side].text, sizeof shown->text, "%02x",
                            ((const unsigned char *)value[side])[i]);
        }
        return false;
    }
}
