/* `cudist bench` */
#include "src/study/bench.h"
#include "src/cli/command.h"
#include "src/cli/table.h"

#include <stdio.h>

bool run_bench(struct invocation *invocation, struct error *error)
{
    return bench_run(&invocation->context, invocation->options->size, invocation->options->repeat,
                     invocation->record, error);
}

static void add_rates(struct table *table, const json *row, const json *rates)
{
    table_cell(table, "%.1f", json_number_at(rates, "gb_per_s"));
    if (json_at(rates, "ratio")) {
        table_cell(table, "%s", json_at(row, "baseline") ? json_show_at(row, "baseline") : "");
        table_cell(table, "%.1f", json_number_at(rates, "baseline_gb_per_s"));
        table_cell(table, "%.3f", json_number_at(rates, "ratio"));
    } else {
        for (int column = 0; column < 3; column++)
            table_cell(table, "%s", "");
    }
}

static void add_name(struct table *table, const json *row, const char *rank)
{
    table_cell(table, "%s", json_show_at(row, "name"));
    table_cell(table, "%s", json_show_at(row, "dtype"));
    table_cell(table, "%s", json_show_at(row, "data"));
    table_cell(table, "%s", rank);
}

static void add_rows(struct table *table, const json *row)
{
    const json *ranks = json_at(row, "ranks");
    for (size_t i = 0; i < json_length(ranks); i++) {
        const json *entry = json_item(ranks, i), *seconds = json_at(entry, "seconds");
        double median = json_number_at(seconds, "median");
        add_name(table, row, json_show_at(entry, "rank"));
        table_cell(table, "%.3f", 1e3 * median);
        table_cell(table, "%.1f%%",
                   100 * (json_number_at(seconds, "max") - json_number_at(seconds, "min")) /
                       median);
        add_rates(table, row, entry);
    }
    if (json_length(ranks) > 1) {
        add_name(table, row, "all");
        table_cell(table, "%s", "");
        table_cell(table, "%s", "");
        add_rates(table, row, row);
    }
}

void print_bench(const json *record, const struct options *options)
{
    const json *rows = json_at(record, "kernels"), *reduce = json_at(record, "reduce");
    const json *seconds = json_at(reduce, "seconds");
    struct table table = table_begin(
        "lllrrrrlrr", "kernel\ttype\tdata\trank\tmedian ms\tspread\tGB/s\tbaseline\tGB/s\tratio");
    (void)options;
    for (size_t i = 0; i < json_length(rows); i++)
        add_rows(&table, json_item(rows, i));
    printf("%s; arrays of %s per rank; results checked\n\n", describe_team(record).text,
           text_size((uint64_t)json_number_at(record, "bytes")).text);
    table_print(&table);
    printf("\nMPI_Reduce of %s bytes: median %.1f us, from %.1f to %.1f\n",
           json_show_at(reduce, "bytes"), 1e6 * json_number_at(seconds, "median"),
           1e6 * json_number_at(seconds, "min"), 1e6 * json_number_at(seconds, "max"));
}
