#include "src/format/values.h"

#include "src/core/memory.h"

#include <stdlib.h>

void values_free(struct values *values)
{
    for (int i = 0; i < values->parts; i++)
        values_free(&values->part[i]);
    free(values->part);
    free(values->data);
    free(values->end);
    free(values->field);
    free(values->definition);
    *values = (struct values){0};
}

void values_set_numbers(struct values *values, enum dtype type, const void *data, uint64_t count)
{
    const size_t bytes = count * (type == LONG_DOUBLE ? sizeof(long double) : dtype_size(type));
    values->kind = VALUES_NUMBERS;
    values->type = type;
    values->count = count;
    values->data = memcpy(allocate(bytes, 1), data, bytes);
}

void values_add_list(struct values *values, uint64_t length)
{
    values->end = array_with_room(values->end, values->count, sizeof *values->end);
    values->end[values->count] = values_start(values, values->count) + length;
    values->count++;
}

void values_add_text(struct values *values, const char *text, size_t length)
{
    const size_t start = values_start(values, values->count);
    if (start + length >= values->room) {
        values->room = 2 * (start + length + 1);
        values->data = must_have(realloc(values->data, values->room));
    }
    memcpy(values->data + start, text, length);
    values_add_list(values, length);
}

long double values_number(const struct values *values, uint64_t index)
{
    if (values->type == LONG_DOUBLE)
        return ((const long double *)values->data)[index];
    const uint64_t bits = element_load(values->type, values->data, index);
    return dtype_is_float(values->type) ? (long double)element_real(values->type, bits)
                                        : (long double)element_integer(values->type, bits);
}

char *values_copy_text(const struct values *values, uint64_t index)
{
    const bool has = values->data && values->end && index < values->count &&
                     values->end[index] > values_start(values, index);
    return has ? must_have(strndup(values->data + values_start(values, index),
                                   values->end[index] - values_start(values, index)))
               : NULL;
}
