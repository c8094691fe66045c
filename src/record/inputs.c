#include "src/record/inputs.h"

#include "src/core/dtype.h"

#include <stdlib.h>

json *array_record(const struct operand *name, enum dtype type, const struct box *shape)
{
    json *map = json_map();
    json_put(map, "file", json_text(name->file));
    json_put(map, "dataset", json_text(name->dataset));
    json_put(map, "dtype", json_text(dtype_name(type)));
    json_put(map, "shape", json_sizes(shape->size, shape->ndim));
    return map;
}

static json *axis_record(const struct input *input, int axis)
{
    char *number = text_format("axis %d", axis);
    json *name = json_text(input->axis_name[axis] ? input->axis_name[axis] : number);
    free(number);
    return name;
}

static void put_joining(json *map, const struct input *input)
{
    const struct series *series = input->series;
    const bool is_joined = series && series->members > 1;
    if (is_joined || input->is_one_copy)
        json_put(map, "files", json_count(input->members.files.count));
    if (is_joined && input->members.by_pattern)
        json_put(map, "by_pattern", json_flag(true));
    if (input->is_one_copy)
        json_put(map, "one_copy", json_flag(true));
    if (is_joined && !series->has_times && !series->stacked && !input->options->join)
        json_put(map, "joined_along", axis_record(input, input->parts.axis));
    if (input->members.skipped > 0)
        json_put(map, "skipped_files", json_count(input->members.skipped));
}

static void put_meaning(json *map, const struct domain *domain, const struct input *input)
{
    axis_mask reordered = 0;
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++)
        reordered |= use->input == input ? use->reordered : 0;
    if (input->encoding.packed || input->packing_varies)
        json_put(map, "unpacked", json_flag(true));
    if (*input->met_unwritten)
        json_put(map, "unwritten", json_flag(true));
    if (input->unmapped > 0)
        json_put(map, "unmapped", json_count(input->unmapped));
    json *aligned = reordered ? json_put(map, "aligned", json_list()) : NULL;
    for (int d = 0; d < input->shape.ndim; d++)
        if (axis_in(reordered, d))
            json_add(aligned, axis_record(input, d));
}

/* The slice is the smallest box around what is read. */
json *input_record(const struct query *query, int number)
{
    const struct input *input = &query->scope.input[number];
    const struct box *region = &input->region;
    json *map = array_record(&input->name, input->stated.type, &input->shape);
    if (query->scope.about[number].name)
        json_put(map, "name", json_text(query->scope.about[number].name));
    put_joining(map, input);
    if (!box_equal(region, &input->shape)) {
        json *slice = json_put(map, "slice", json_list());
        for (int d = 0; d < region->ndim; d++) {
            const uint64_t bounds[2] = {region->start[d], region->start[d] + region->size[d]};
            json_add(slice, json_sizes(bounds, 2));
        }
    }
    put_meaning(map, &query->domain, input);
    json_put(map, "layout", json_text(layout_storage_name(&input->variable->layout)));
    json_put(map, "path", json_text(input->needs.library ? "H5Dread" : "fast"));
    return map;
}
