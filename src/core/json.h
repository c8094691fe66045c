/* Building and reading JSON records, over json-c. A null pointer is JSON's null, and a parent owns
 * what is put into it. */
#pragma once

#include "kernels/common/element.h"

#include <json.h>

typedef struct json_object json;

json *json_map(void);
json *json_list(void);
json *json_text(const char *text); /* null for a null text */
json *json_count(uint64_t count);
json *json_flag(bool flag);

/* The shortest text that reads back to the same bits, or "nan", "inf" or "-inf". */
json *json_real(double value);

/* A measurement, to six digits. */
json *json_measured(double value);

/* An integer of any length, from its decimal digits. */
json *json_integer(const char *digits);

json *json_element(enum dtype type, uint64_t bits);
json *json_sizes(const uint64_t *sizes, int count);

/* Both return `value`. */
json *json_put(json *map, const char *key, json *value);
json *json_add(json *list, json *value);

/* What a map has under the key, which `make` gives it if it has nothing: json_map or json_list. */
json *json_within(json *map, const char *key, json *(*make)(void));

/* What is absent, or of another kind, reads as null, an empty list or zero. */
json *json_at(const json *map, const char *key);
size_t json_length(const json *list);
json *json_item(const json *list, size_t index);
double json_number(const json *value);
double json_number_at(const json *map, const char *key);

/* A string as it is, and anything else as JSON on one line. It lasts until `value` changes. */
const char *json_show(json *value);
const char *json_show_at(const json *map, const char *key);
