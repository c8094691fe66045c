#include "src/format/attribute.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

static int by_name(const void *name, const void *attribute)
{
    return strcmp(name, ((const struct attribute *)attribute)->name);
}

static struct attribute *find(const struct variable *variable, const char *name)
{
    return variable && variable->attributes > 0
               ? bsearch(name, variable->attribute, variable->attributes,
                         sizeof *variable->attribute, by_name)
               : NULL;
}

bool attribute_exists(const struct variable *variable, const char *name)
{
    return find(variable, name) != NULL;
}

static char *join_strings(const struct values *values)
{
    char *text;
    size_t length;
    FILE *stream = must_have(open_memstream(&text, &length));
    for (uint64_t i = 0; i < values->count; i++)
        fprintf(stream, "%s%.*s", i ? " " : "", (int)(values->end[i] - values_start(values, i)),
                values->data + values_start(values, i));
    return must_have(fclose(stream) == 0 ? text : NULL);
}

const struct attribute *attribute_read(struct variable *variable, const char *name,
                                       struct error *error)
{
    struct attribute *attribute = find(variable, name);
    if (!attribute)
        error_set(error, STATUS_FAILED, "it has no attribute %s", name);
    if (!attribute || attribute->is_read)
        return attribute;
    attribute->is_read = variable->file->format->read_attribute(variable, attribute, error);
    if (!attribute->is_read)
        values_free(&attribute->values);
    else if (attribute->values.kind == VALUES_STRINGS)
        attribute->text = join_strings(&attribute->values);
    return attribute->is_read ? attribute : NULL;
}

const char *attribute_text(struct variable *variable, const char *name)
{
    struct error ignored;
    const struct attribute *attribute =
        find(variable, name) ? attribute_read(variable, name, &ignored) : NULL;
    return attribute ? attribute->text : NULL;
}

bool attribute_starts_with(struct variable *variable, const char *name, const char *prefix)
{
    const char *text = attribute_text(variable, name);
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0;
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

bool attribute_numbers(struct variable *variable, const char *name,
                       struct attribute_numbers *numbers)
{
    struct error ignored;
    numbers->count = 0;
    numbers->type = DTYPE_INT64;
    if (!attribute_exists(variable, name))
        return true;
    const struct attribute *attribute = attribute_read(variable, name, &ignored);
    if (!attribute || attribute->text)
        return attribute && attribute_parse_numbers(attribute->text, numbers);
    const struct values *values =
        attribute->values.kind == VALUES_NAMES ? attribute->values.part : &attribute->values;
    if (values->kind != VALUES_NUMBERS)
        return values->count == 0;
    numbers->type =
        values->type == LONG_DOUBLE || values->type == DTYPE_FLOAT16 ? DTYPE_FLOAT64 : values->type;
    numbers->count = (int)MIN(values->count, MAX_MARKERS + 1);
    for (int i = 0; i < MIN(numbers->count, MAX_MARKERS); i++)
        numbers->value[i] = values_number(values, i);
    return true;
}
