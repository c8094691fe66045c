/* The commands that are jobs: the arithmetic, the reductions and gen. */
#include "src/cli/command.h"
#include "src/cli/table.h"
#include "src/query/variables.h"
#include "src/record/record.h"

#include <stdio.h>
#include <stdlib.h>

bool run_request(struct invocation *invocation, const struct request *request, struct error *error)
{
    struct job job;
    bool ok = job_run(&job, request, &invocation->session, error);
    if (ok && invocation->team->rank == 0)
        (request->variable ? record_variable : record_job)(invocation->record, &job);
    invocation->temp_file[TEMP_FILE_OUTPUT] = job.output.temp_file;
    job_close(&job);
    return ok;
}

/* Each job adds its variable to the file that the one before has left. */
static bool run_for_variables(struct invocation *invocation, struct error *error)
{
    struct request request = invocation->options->request;
    struct text_list paths = {0}, names = {0};
    bool ok =
        variables_list(&request, invocation->team, invocation->options->variables, &paths, error);
    for (size_t i = 0; i < paths.count; i++)
        text_list_add(&names, "%s", basename(paths.text[i]));
    request.variable_names = &names;
    for (size_t i = 0; ok && i < paths.count; i++) {
        request.variable = paths.text[i];
        request.earlier_output =
            i > 0 && request.output ? &invocation->temp_file[TEMP_FILE_OUTPUT] : NULL;
        ok = run_request(invocation, &request, error);
    }
    text_list_free(&names);
    text_list_free(&paths);
    return ok;
}

bool run_job(struct invocation *invocation, struct error *error)
{
    if (invocation->options->variables)
        return run_for_variables(invocation, error);
    return run_request(invocation, &invocation->options->request, error);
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
    if (json_at(array, "files"))
        text_append(notes, sizeof notes, ", %s files", json_show_at(array, "files"));
    if (json_at(array, "path"))
        text_append(notes, sizeof notes, ", %s path", json_show_at(array, "path"));
    table_cell(table, "%s", role);
    table_cell(table, "%s:%s (%s, %s%s)", json_show_at(array, "file"),
               json_show_at(array, "dataset"),
               has_several ? (by_figure ? "a variable per figure" : "several variables")
                           : json_show_at(array, "dtype"),
               describe_sizes(json_at(array, "shape")).text, notes);
}

/* A row for each cell, named as in "sum[2,0]", or with --vars as in "u.sum[2,0]". */
static void add_figure(struct table *table, const char *name, const char *index, json *value)
{
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach(value, figure, inner)
        {
            char *both = text_format("%s.%s", name, figure);
            add_figure(table, both, "", inner);
            free(both);
        }
        return;
    }
    if (!json_object_is_type(value, json_type_array)) {
        table_cell(table, *index ? "%s[%s]" : "%s%s", name, index);
        table_cell(table, "%s", json_show(value));
    }
    for (size_t i = 0; i < json_length(value); i++) {
        struct box_text deeper;
        snprintf(deeper.text, sizeof deeper.text, "%.600s%s%zu", index, *index ? "," : "", i);
        add_figure(table, name, deeper.text, json_item(value, i));
    }
}

static void print_shares(const json *record)
{
    const json *chunks = json_at(record, "decoded_chunks"),
               *bytes = json_at(record, "computed_bytes");
    printf("chunks decoded on GPUs: %s, on cores: %s\n", json_show_at(chunks, "gpu"),
           json_show_at(chunks, "cpu"));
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
    for (size_t i = 0; i < json_length(inputs); i++)
        add_array(&table, "input", json_item(inputs, i));
    if (json_at(record, "output"))
        add_array(&table, "output", json_at(record, "output"));
    json_object_object_foreach(json_at(record, "result"), name, value)
        add_figure(&table, name, "", value);
    double bytes = json_number_at(record, "bytes");
    double seconds = json_number_at(json_at(record, "seconds"), "work");
    table_cell(&table, "ran");
    table_cell(&table, "%s: %s in %.3f s, %.2f GB/s", describe_team(record).text,
               text_size((uint64_t)bytes).text, seconds, 1e-9 * bytes / seconds);
    table_print(&table);
    if (options->given & OPTION(VERBOSE))
        print_phases(record);
}
