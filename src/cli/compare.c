/* The text of `cudist compare`. */
#include "src/cli/command.h"
#include "src/cli/job_text.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_equal(const json *result)
{
    return json_object_get_boolean(json_at(result, "equal"));
}

static void add_position(struct table *table, const json *entry, const char *name, const char *size,
                         const char *key)
{
    if (!json_at(entry, key))
        return;
    char *position =
        describe_position(json_at(entry, key), json_at(json_at(entry, "positions"), key));
    table_cell(table, "%s", "");
    table_cell(table, "%s%s%s at %s", name, size ? " " : "", size ? json_show_at(entry, size) : "",
               position);
    free(position);
}

static void add_verdict(struct table *table, const json *entry)
{
    const double unlike =
        json_number_at(entry, "nan_mismatches") + json_number_at(entry, "missing_mismatches");
    char note[128] = "";
    table_cell(table, "%s", json_show_at(entry, "dataset"));
    if (json_at(entry, "reason")) {
        table_cell(table, "%s", json_show_at(entry, "reason"));
        return;
    }
    if (is_equal(entry)) {
        if (json_number_at(entry, "both_missing") > 0)
            snprintf(note, sizeof note, "; %s of %s NaN or missing on both sides",
                     json_show_at(entry, "both_missing"), json_show_at(entry, "count"));
        table_cell(table, "%s%s", json_at(entry, "max_abs_at") ? "within the tolerance" : "equal",
                   note);
        return;
    }
    if (unlike > 0)
        snprintf(note, sizeof note, "; %.0f with NaN or missing on one side only", unlike);
    table_cell(table, "%s of %s differ%s", json_show_at(entry, "different"),
               json_show_at(entry, "count"), note);
    add_position(table, entry, "first", NULL, "first_at");
    add_position(table, entry, "max_abs", "max_abs", "max_abs_at");
    add_position(table, entry, "max_rel", "max_rel", "max_rel_at");
}

void print_compare(const json *record, const struct options *options)
{
    const json *datasets = json_at(record, "datasets"), *metadata = json_at(record, "metadata"),
               *result = json_at(record, "result");
    if (!datasets && !json_at(result, "reason")) {
        print_job(record, options);
        return;
    }
    struct table table = table_begin("ll", NULL);
    for (size_t i = 0; i < json_length(datasets); i++)
        add_verdict(&table, json_item(datasets, i));
    for (size_t i = 0; i < json_length(metadata); i++) {
        table_cell(&table, "%s", json_show_at(json_item(metadata, i), "object"));
        table_cell(&table, "%s", json_show_at(json_item(metadata, i), "reason"));
    }
    if (json_number_at(result, "attributes") > 0) {
        table_cell(&table, "attributes");
        table_cell(&table, "%s compared", json_show_at(result, "attributes"));
    }
    table_cell(&table, "equal");
    table_cell(&table, "%s", json_show_at(result, "equal"));
    if (!datasets) {
        table_cell(&table, "reason");
        table_cell(&table, "%s", json_show_at(result, "reason"));
    }
    add_ran(&table, record);
    table_print(&table);
}
