#include "src/cli/job_text.h"

#include "src/cli/bars.h"
#include "src/command/options.h"
#include "src/core/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* How the files of a series were put together. */
static void describe_joining(char *notes, size_t capacity, const json *array)
{
    if (json_at(array, "files"))
        text_append(notes, capacity, ", %s %s", json_show_at(array, "files"),
                    json_at(array, "by_pattern") ? "datasets" : "files");
    if (json_at(array, "one_copy"))
        text_append(notes, capacity, " that each have this one copy");
    if (json_at(array, "joined_along"))
        text_append(notes, capacity, " joined along %s; --stack NAME gives them a new axis instead",
                    json_show_at(array, "joined_along"));
    if (json_at(array, "skipped_files"))
        text_append(notes, capacity, ", %s passed over", json_show_at(array, "skipped_files"));
}

/* What makes the values other than the stored elements. */
static void describe_meaning(char *notes, size_t capacity, const json *array)
{
    const json *aligned = json_at(array, "aligned");
    if (json_at(array, "unpacked"))
        text_append(notes, capacity, ", unpacked");
    if (json_at(array, "unwritten"))
        text_append(notes, capacity, ", parts never written");
    if (json_at(array, "unmapped"))
        text_append(notes, capacity, ", %s elements without a source",
                    json_show_at(array, "unmapped"));
    for (size_t i = 0; i < json_length(aligned); i++)
        text_append(notes, capacity, ", %s aligned", json_show(json_item(aligned, i)));
}

static void add_array(struct table *table, const char *role, const json *array)
{
    const json *variables = json_at(array, "variables");
    const bool has_several = variables && json_object_object_length(variables) > 1,
               by_figure = json_at(variables, "nan_count");
    char notes[1024] = "";
    json *slice = json_at(array, "slice");
    for (size_t d = 0; d < json_length(slice); d++)
        text_append(notes, sizeof notes, "%s%s:%s", d ? "," : ", slice ",
                    json_show(json_item(json_item(slice, d), 0)),
                    json_show(json_item(json_item(slice, d), 1)));
    describe_meaning(notes, sizeof notes, array);
    describe_joining(notes, sizeof notes, array);
    if (json_at(array, "path"))
        text_append(notes, sizeof notes, ", %s path", json_show_at(array, "path"));
    table_cell(table, "%s", role);
    table_cell(table, "%s:%s (%s, %s%s)", json_show_at(array, "file"),
               json_show_at(array, "dataset"),
               has_several ? (by_figure ? "a variable per figure" : "several variables")
                           : json_show_at(array, "dtype"),
               describe_sizes(json_at(array, "shape")).text, notes);
}

char *describe_position(json *index, const json *about)
{
    const json *values = json_at(about, "values");
    char text[4096] = "";
    if (about) {
        json_object_object_foreach(json_at(about, "coordinates"), name, value)
            text_append(text, sizeof text, " %s=%s", name, json_show(value));
    }
    for (size_t i = 0; i < json_length(values); i++)
        text_append(text, sizeof text, "%s%s", i ? " against " : ": ",
                    json_item(values, i) ? json_show(json_item(values, i)) : "missing");
    return text_format("%s%s", json_show(index), text);
}

/* What a record says of where the figures and cells of one result lie. Each may be null. */
struct notes {
    const json *positions, *labels, *coordinates;
};

static int widest(json *value)
{
    int width = json_object_is_type(value, json_type_array) ? 0 : (int)strlen(json_show(value));
    for (size_t i = 0; i < json_length(value); i++)
        width = MAX(width, widest(json_item(value, i)));
    return width;
}

/* Where a cell lies, as far as the axes before one go. */
struct cell_name {
    size_t axis;
    const char *index, *coordinates;
};

/* A row for each cell, as in "sum[2,0]  1.5  time=2001-01-03 lat=30". An index is that in the whole
 * input, not in a slice. */
static void add_cells(struct table *table, const char *name, struct cell_name cell, json *value,
                      int width, const struct notes *notes)
{
    const json *labels = json_item(notes->labels, cell.axis),
               *axis = json_item(notes->coordinates, cell.axis);
    if (!json_object_is_type(value, json_type_array)) {
        table_cell(table, *cell.index ? "%s[%s]" : "%s%s", name, cell.index);
        table_cell(table, "%-*s%s", *cell.coordinates ? width + 1 : 0, json_show(value),
                   cell.coordinates);
    }
    for (size_t i = 0; i < json_length(value); i++) {
        char *index = labels ? text_format("%s%s%s", cell.index, *cell.index ? "," : "",
                                           json_show(json_item(labels, i)))
                             : text_format("%s%s%zu", cell.index, *cell.index ? "," : "", i),
             *coordinates =
                 axis ? text_format("%s %s=%s", cell.coordinates, json_show_at(axis, "name"),
                                    json_show(json_item(json_at(axis, "values"), i)))
                      : text_copy(cell.coordinates);
        add_cells(table, name, (struct cell_name){cell.axis + 1, index, coordinates},
                  json_item(value, i), width, notes);
        free(coordinates);
        free(index);
    }
}

/* With --vars, each variable has a result of its own, and its rows start as in "u.sum". A
 * histogram's lists are left for its bars. */
static void add_result(struct table *table, const char *start, const json *result,
                       const struct notes *notes)
{
    json_object_object_foreach(result, key, value)
    {
        const bool is_variable = json_object_is_type(value, json_type_object);
        char *name = text_format("%s%s%s", start, key, is_variable ? "." : "");
        if (is_variable) {
            add_result(table, name, value,
                       &(struct notes){json_at(notes->positions, key), json_at(notes->labels, key),
                                       json_at(notes->coordinates, key)});
        } else if (json_at(notes->positions, key)) {
            char *position = describe_position(value, json_at(notes->positions, key));
            table_cell(table, "%s", name);
            table_cell(table, "%s", position);
            free(position);
        } else if (!json_at(result, "edges") || !json_object_is_type(value, json_type_array)) {
            add_cells(table, name, (struct cell_name){0, "", ""}, value, widest(value), notes);
        }
        free(name);
    }
}

void add_ran(struct table *table, const json *record)
{
    const double bytes = json_number_at(record, "bytes"),
                 passes = json_number_at(json_at(record, "plan"), "passes");
    const double seconds = json_number_at(json_at(record, "seconds"), "work");
    char again[32] = "";
    if (passes > 1)
        snprintf(again, sizeof again, ", %.0f passes", passes);
    if (seconds == 0)
        return;
    table_cell(table, "ran");
    table_cell(table, "%s: %s in %.3f s, %.2f GB/s%s", describe_team(record).text,
               text_size((uint64_t)bytes).text, seconds, 1e-9 * bytes / seconds, again);
}

static void print_shares(const json *record)
{
    const json *decoded = json_at(record, "decoded_chunks"),
               *encoded = json_at(record, "encoded_chunks"),
               *bytes = json_at(record, "computed_bytes");
    printf("chunks decoded on GPUs: %s, on cores: %s\n", json_show_at(decoded, "gpu"),
           json_show_at(decoded, "cpu"));
    if (json_number_at(encoded, "gpu") + json_number_at(encoded, "cpu") > 0)
        printf("chunks encoded on GPUs: %s, on cores: %s\n", json_show_at(encoded, "gpu"),
               json_show_at(encoded, "cpu"));
    printf("computed on GPUs: %s, on cores: %s; GPU memory per rank: %s\n",
           text_size((uint64_t)json_number_at(bytes, "gpu")).text,
           text_size((uint64_t)json_number_at(bytes, "cpu")).text,
           text_size((uint64_t)json_number_at(json_at(record, "plan"), "device_memory")).text);
}

static void print_phases(const json *record)
{
    const json *seconds = json_at(record, "seconds"), *plan = json_at(record, "plan");
    struct table table = table_begin("lrrr", "seconds\tmin\tmean\tmax");
    for (int p = 0; p < PHASE_COUNT; p++) {
        const json *range = json_at(seconds, phase_names[p]);
        table_cell(&table, "%s", phase_names[p]);
        table_cell(&table, "%.4f", json_number_at(range, "min"));
        table_cell(&table, "%.4f", json_number_at(range, "mean"));
        table_cell(&table, "%.4f", json_number_at(range, "max"));
    }
    putchar('\n');
    table_print(&table);
    printf("\nstartup %.3f s, work %.3f s, sync %.3f s, total %.3f s\n",
           json_number_at(seconds, "startup"), json_number_at(seconds, "work"),
           json_number_at(seconds, "sync"), json_number_at(seconds, "total"));
    if (plan)
        printf("%s tiles of %s; per rank, threads: %s, workers: %s\n", json_show_at(plan, "tiles"),
               describe_sizes(json_at(plan, "tile")).text, json_show_at(record, "threads"),
               json_show_at(plan, "lanes"));
    if (json_number_at(plan, "device_memory") > 0)
        print_shares(record);
}

void print_job(const json *record, const struct options *options)
{
    const json *inputs = json_at(record, "inputs");
    struct table table = table_begin("ll", NULL);
    const json *output = json_at(record, "output");
    const bool is_of_files = output && !json_at(output, "dataset");
    for (size_t i = 0; !is_of_files && i < json_length(inputs); i++)
        add_array(&table, "input", json_item(inputs, i));
    if (is_of_files) {
        table_cell(&table, "output");
        table_cell(&table, "%s", json_show_at(output, "file"));
    } else if (output) {
        add_array(&table, "output", output);
    }
    add_result(&table, "", json_at(record, "result"),
               &(struct notes){json_at(record, "positions"), json_at(record, "labels"),
                               json_at(record, "coordinates")});
    for (size_t i = 0; i < json_length(json_at(record, "notes")); i++) {
        table_cell(&table, "note");
        table_cell(&table, "%s", json_show(json_item(json_at(record, "notes"), i)));
    }
    add_ran(&table, record);
    table_print(&table);
    if (options->given & OPTION(VERBOSE))
        print_phases(record);
}

void print_histogram(const json *record, const struct options *options)
{
    const json *result = json_at(record, "result");
    print_job(record, options);
    if (!options->request.output.path)
        bars_print(json_at(result, "edges"), json_at(result, "counts"));
}
