/* A study's points as a table, as CSV, or as Extra-P's JSON Lines. */
#include "src/cli/table.h"
#include "src/command/options.h"
#include "src/core/memory.h"
#include "src/core/timing.h"
#include "src/study/workload.h"

#include <stdio.h>
#include <stdlib.h>

static void add_number(struct table *table, const json *point, const char *key, int decimals,
                       bool percent)
{
    if (json_at(point, key))
        table_cell(table, "%.*f%s", decimals, json_number_at(point, key) * (percent ? 100 : 1),
                   percent ? "%" : "");
    else
        table_cell(table, "-");
}

static void add_point(struct table *table, const json *point)
{
    json *cached = json_at(point, "from_cache");
    add_number(table, point, "ranks", 0, false);
    add_number(table, point, "nodes", 0, false);
    add_number(table, point, "seconds", 4, false);
    add_number(table, point, "spread", 1, true);
    add_number(table, point, "gb_per_s", 2, false);
    add_number(table, point, "speedup", 2, false);
    add_number(table, point, "efficiency", 3, false);
    add_number(table, point, "serial_fraction", 3, false);
    add_number(table, point, "imbalance", 1, true);
    table_cell(table, "%s", json_at(point, "phase") ? json_show_at(point, "phase") : "-");
    table_cell(table, "%s",
               !cached                           ? "-"
               : json_object_get_boolean(cached) ? "page cache"
                                                 : "storage");
}

static void print_table(const json *record)
{
    const json *points = json_at(record, "points");
    bool weak = workload_is_weak(record);
    char *arrays = workload_arrays(record);
    char *title = text_format("%s scaling of %s %s, %s", weak ? "Weak" : "Strong",
                              workload_command(record), arrays, json_show_at(record, "backend"));
    text_tame(title);
    printf("%s\n\n", title);
    struct table table =
        table_begin("rrrrrrrrrll", "ranks\tnodes\tseconds\tspread\tGB/s\t"
                                   "speedup\tefficiency\tserial\timbalance\tphase\tread from");
    for (size_t i = 0; i < json_length(points); i++)
        add_point(&table, json_item(points, i));
    table_print(&table);
    /* Only scale takes a digest of an output's elements. */
    const json *first = json_item(points, 0);
    const char *result = json_show_at(first, "result");
    bool whole = !json_at(record, "output") || json_at(first, "digest");
    if (!weak && json_at(first, "result"))
        printf("\nEvery run gave the same %s: %.200s%s\n", whole ? "bits" : "figures", result,
               strlen(result) > 200 ? "..." : "");
    free(title);
    free(arrays);
}

static void print_csv_text(const char *text)
{
    char *field = text_for_csv(text);
    fputs(field, stdout);
    free(field);
}

static void print_csv_value(json *value)
{
    putchar(',');
    if (json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double) ||
        json_object_is_type(value, json_type_boolean))
        fputs(json_show(value), stdout);
    else if (value)
        print_csv_text(json_show(value));
}

static void print_csv(const json *record)
{
    static const char *const keys[] = {"ranks",           "nodes",       "seconds", "spread",
                                       "bytes",           "gb_per_s",    "speedup", "efficiency",
                                       "serial_fraction", "imbalance",   "phase",   "from_cache",
                                       "shared_gpus",     "shared_cores"};
    const json *points = json_at(record, "points");
    char *arrays = workload_arrays(record);
    fputs("command,input,backend", stdout);
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        printf(",%s", keys[k]);
    for (int p = 0; p < PHASE_COUNT; p++)
        printf(",%s_seconds", phase_names[p]);
    for (size_t i = 0; i < json_length(points); i++) {
        const json *point = json_item(points, i);
        putchar('\n');
        print_csv_text(workload_command(record));
        putchar(',');
        print_csv_text(arrays);
        print_csv_value(json_at(record, "backend"));
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            print_csv_value(json_at(point, keys[k]));
        for (int p = 0; p < PHASE_COUNT; p++)
            print_csv_value(json_at(json_at(point, "phases"), phase_names[p]));
    }
    putchar('\n');
    free(arrays);
}

/* A line per timed run. */
static void print_extrap(const json *record)
{
    const json *points = json_at(record, "points");
    for (size_t i = 0; i < json_length(points); i++) {
        const json *point = json_item(points, i), *samples = json_at(point, "samples");
        for (size_t s = 0; s < json_length(samples); s++) {
            json *line = json_map();
            json_put(json_put(line, "params", json_map()), "p",
                     json_object_get(json_at(point, "ranks")));
            json_put(line, "callpath", json_text(workload_command(record)));
            json_put(line, "metric", json_text("time"));
            json_put(line, "value", json_object_get(json_item(samples, s)));
            puts(json_show(line));
            json_object_put(line);
        }
    }
}

void print_points(const json *record, const struct options *options)
{
    static void (*const printers[FORMAT_COUNT])(const json *) = {print_table, print_csv,
                                                                 print_extrap};
    printers[options->format](record);
}
