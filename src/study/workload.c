#include "src/study/workload.h"

#include "src/core/memory.h"
#include "src/core/text.h"

#include <stdlib.h>

const char *workload_command(const json *record)
{
    const json *study = json_at(record, "study");
    return json_show_at(study ? study : record, "command");
}

bool workload_is_weak(const json *record)
{
    return strcmp(json_show_at(json_at(record, "study"), "kind"), "weak") == 0;
}

static bool same_at(const json *a, const json *b, const char *key)
{
    return json_object_equal(json_at(a, key), json_at(b, key));
}

/* Folders are ignored, since jobs often read their own copy of a file. */
static bool same_input(const json *a, const json *b, bool weak)
{
    return same_at(a, b, "dtype") &&
           (weak ||
            (same_at(a, b, "dataset") && same_at(a, b, "shape") && same_at(a, b, "slice") &&
             strcmp(basename(json_show_at(a, "file")), basename(json_show_at(b, "file"))) == 0));
}

const char *workload_difference(const json *a, const json *b, bool weak)
{
    const json *first = json_at(a, "inputs"), *second = json_at(b, "inputs");
    if (strcmp(workload_command(a), workload_command(b)) != 0)
        return "command";
    if (json_length(first) != json_length(second))
        return "inputs";
    for (size_t i = 0; i < json_length(first); i++)
        if (!same_input(json_item(first, i), json_item(second, i), weak))
            return "inputs";
    first = json_at(a, "output"), second = json_at(b, "output");
    if (!same_at(first, second, "dtype") || !(weak || same_at(first, second, "shape")))
        return "output";
    return !same_at(a, b, "options") ? "options" : !same_at(a, b, "backend") ? "back end" : NULL;
}

void workload_copy(const json *from, bool weak, json *to)
{
    static const char *const keys[] = {"inputs", "options", "output", "backend", "ranks",
                                       "nodes",  "threads", "result", "bytes"};
    json *study = json_put(to, "study", json_map());
    json_put(study, "command", json_text(workload_command(from)));
    json_put(study, "kind", json_text(weak ? "weak" : "strong"));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_at(from, keys[i]) && !json_at(to, keys[i]))
            json_put(to, keys[i], json_object_get(json_at(from, keys[i])));
}

char *workload_arrays(const json *record)
{
    const json *inputs = json_at(record, "inputs"), *second = json_item(inputs, 1);
    const json *first = json_length(inputs) ? json_item(inputs, 0) : json_at(record, "output");
    char *one = text_format("%s:%s", json_show_at(first, "file"), json_show_at(first, "dataset"));
    if (!second)
        return one;
    char *both =
        text_format("%s %s:%s", one, json_show_at(second, "file"), json_show_at(second, "dataset"));
    free(one);
    return both;
}
