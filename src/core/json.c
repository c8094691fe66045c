#include "src/core/json.h"

#include "src/core/memory.h"
#include "src/core/real.h"
#include "src/core/text.h"

#include <stdio.h>
#include <stdlib.h>

json *json_map(void)
{
    return must_have(json_object_new_object());
}

json *json_list(void)
{
    return must_have(json_object_new_array());
}

json *json_text(const char *text)
{
    if (!text)
        return NULL;
    char *valid = text_as_utf8(text);
    json *value = must_have(json_object_new_string(valid));
    free(valid);
    return value;
}

json *json_count(uint64_t count)
{
    return must_have(json_object_new_uint64(count));
}

json *json_flag(bool flag)
{
    return must_have(json_object_new_boolean(flag));
}

/* Finding the digits takes longer than all the rest, so it waits until they are wanted. */
static int show_real(json *value, struct printbuf *buffer, int level, int flags)
{
    const struct phrase text = text_real(json_object_get_double(value));
    (void)level, (void)flags;
    return printbuf_memappend(buffer, text.text, (int)strlen(text.text));
}

json *json_real(double value)
{
    if (!isfinite(value))
        return json_text(text_real(value).text);
    json *real = must_have(json_object_new_double(value));
    json_object_set_serializer(real, show_real, NULL, NULL);
    return real;
}

json *json_measured(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    return json_real(strtod(text, NULL));
}

json *json_integer(const char *digits)
{
    return must_have(json_object_new_double_s(strtod(digits, NULL), digits));
}

json *json_element(enum dtype type, uint64_t bits)
{
    if (dtype_is_float(type))
        return json_real(element_real(type, bits));
    if (dtype_is_signed(type))
        return must_have(json_object_new_int64(element_extended(type, bits)));
    return json_count(bits);
}

/* Most of a large histogram may be zeros, so those share one object with its text. */
json *json_sizes(const uint64_t *sizes, int count)
{
    json *list = json_list(), *zero = json_count(0);
    json_object_set_serializer(zero, json_object_userdata_to_json_string, "0", NULL);
    for (int i = 0; i < count; i++)
        json_add(list, sizes[i] ? json_count(sizes[i]) : json_object_get(zero));
    json_object_put(zero);
    return list;
}

json *json_put(json *map, const char *key, json *value)
{
    must_have(json_object_object_add(map, key, value) == 0 ? map : NULL);
    return value;
}

json *json_within(json *map, const char *key, json *(*make)(void))
{
    return json_at(map, key) ? json_at(map, key) : json_put(map, key, make());
}

json *json_add(json *list, json *value)
{
    must_have(json_object_array_add(list, value) == 0 ? list : NULL);
    return value;
}

json *json_at(const json *map, const char *key)
{
    return json_object_object_get(map, key);
}

size_t json_length(const json *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json *json_item(const json *list, size_t index)
{
    return index < json_length(list) ? json_object_array_get_idx(list, index) : NULL;
}

double json_number(const json *value)
{
    bool number =
        json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
    return number && isfinite(json_object_get_double(value)) ? json_object_get_double(value) : 0;
}

double json_number_at(const json *map, const char *key)
{
    return json_number(json_at(map, key));
}

const char *json_show(json *value)
{
    if (json_object_is_type(value, json_type_string))
        return json_object_get_string(value);
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *json_show_at(const json *map, const char *key)
{
    return json_show(json_at(map, key));
}
