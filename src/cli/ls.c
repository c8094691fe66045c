/* `cudist ls` */
#include "src/cli/command.h"
#include "src/cli/table.h"
#include "src/storage/catalog.h"
#include "src/storage/dimensions.h"

#include <stdlib.h>

static void add_entry(const struct entry *entry, void *list)
{
    const struct layout *layout = entry->layout;
    json *map = json_add(list, json_map());
    json_put(map, "dataset", json_text(entry->path));
    json_put(map, "link", json_text(entry->link));
    json_put(map, "readable", json_flag(layout && layout->numeric));
    if (!layout)
        return;
    json_put(map, "dtype", json_text(layout->type_name));
    json_put(map, "shape", json_sizes(layout->shape.size, layout->shape.ndim));
    json *names = json_put(map, "dimensions", json_list());
    for (int d = 0; d < layout->shape.ndim; d++) {
        char *name = dimensions_name(entry->dataset, d, entry->names);
        json_add(names, json_text(name));
        free(name);
    }
    json_put(map, "layout", json_text(layout_storage_name(layout)));
    json_put(map, "chunks",
             layout->chunk.ndim ? json_sizes(layout->chunk.size, layout->chunk.ndim) : NULL);
    json *filters = json_put(map, "filters", json_list());
    for (int i = 0; i < layout->filters; i++)
        json_add(filters, json_text(layout->filter[i].name));
    json_put(map, "bytes", json_count(layout_bytes(layout, &layout->shape)));
    json_put(map, "stored_bytes", json_count(entry_stored_bytes(entry)));
}

bool run_ls(struct invocation *invocation, struct error *error)
{
    const char *file = invocation->options->operands[0];
    json_put(invocation->record, "file", json_text(file));
    json *list = json_put(invocation->record, "datasets", json_list());
    bool ok = invocation->team->rank != 0 || catalog_walk(file, add_entry, list, error);
    return team_agree(invocation->team, ok, error);
}

static void add_names(struct table *table, const json *list)
{
    char names[1024] = "";
    bool any = false;
    for (size_t i = 0; i < json_length(list); i++) {
        json *name = json_item(list, i);
        text_append(names, sizeof names, "%s%s", i ? "," : "", name ? json_show(name) : "-");
        any |= name != NULL;
    }
    table_cell(table, "%s", any ? names : "-");
}

static void add_row(struct table *table, const json *entry)
{
    json *link = json_at(entry, "link"), *chunks = json_at(entry, "chunks");
    table_cell(table, "%s%s%s", json_show_at(entry, "dataset"), link ? " -> " : "",
               link ? json_show(link) : "");
    if (!json_at(entry, "dtype")) {
        for (int column = 1; table->alignment[column]; column++)
            table_cell(table, "%s", column > 1 ? "" : link ? "(dangling)" : "(damaged)");
        return;
    }
    table_cell(table, "%s", describe_sizes(json_at(entry, "shape")).text);
    table_cell(table, "%s", json_show_at(entry, "dtype"));
    table_cell(table, "%s%s%s", json_show_at(entry, "layout"), chunks ? " " : "",
               chunks ? describe_sizes(chunks).text : "");
    add_names(table, json_at(entry, "filters"));
    table_cell(table, "%s", text_size(json_object_get_uint64(json_at(entry, "bytes"))).text);
    table_cell(table, "%s", text_size(json_object_get_uint64(json_at(entry, "stored_bytes"))).text);
    add_names(table, json_at(entry, "dimensions"));
}

void print_ls(const json *record, const struct options *options)
{
    const json *datasets = json_at(record, "datasets");
    struct table table =
        table_begin("lllllrrl", "dataset\tshape\ttype\tlayout\tfilters\tsize\tstored\tdimensions");
    (void)options;
    for (size_t i = 0; i < json_length(datasets); i++)
        add_row(&table, json_item(datasets, i));
    table_print(&table);
}
