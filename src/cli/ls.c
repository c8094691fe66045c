/* `cudist ls` */
#include "src/cli/command.h"
#include "src/cli/table.h"
#include "src/record/listing.h"

#include <sys/param.h>

bool run_ls(struct invocation *invocation, struct error *error)
{
    return record_listing(invocation->record, &invocation->options->request.input, invocation->team,
                          error);
}

static const char *shown_or_dash(const json *map, const char *key)
{
    return json_at(map, key) ? json_show_at(map, key) : "-";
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
    table_cell(table, "%s", shown_or_dash(entry, "units"));
}

/* Of coordinates or of files, whose names are under `key`. */
static void print_ranges(const json *list, const char *key, const char *heading,
                         const char *alignment)
{
    const char *const keys[] = {key, "count", "from", "to", "units", "calendar"};
    if (json_length(list) == 0)
        return;
    struct table table = table_begin(alignment, heading);
    for (size_t i = 0; i < json_length(list); i++)
        for (size_t k = 0; alignment[k]; k++)
            table_cell(&table, "%s", shown_or_dash(json_item(list, i), keys[k]));
    putchar('\n');
    table_print(&table);
}

/* Only the start of a long one is shown, since a history can run to pages. */
static void add_attributes(struct table *table, const json *owners, const char *key)
{
    enum { SHOWN = 200 };
    for (size_t i = 0; i < json_length(owners); i++) {
        const json *owner = json_item(owners, i);
        if (!json_at(owner, "attributes"))
            continue;
        json_object_object_foreach(json_at(owner, "attributes"), name, value)
        {
            const char *text = value ? json_show(value) : "(neither text nor numbers)";
            int length = (int)MIN(strcspn(text, "\n"), SHOWN);
            while ((text[length] & 0xc0) == 0x80)
                length--;
            table_cell(table, "%s@%s", json_show_at(owner, key), name);
            table_cell(table, "%.*s%s", length, text, text[length] ? " ..." : "");
        }
    }
}

static void print_attributes(const json *record)
{
    struct table table = table_begin("ll", NULL);
    add_attributes(&table, json_at(record, "groups"), "group");
    add_attributes(&table, json_at(record, "datasets"), "dataset");
    if (table.cells > 0)
        putchar('\n');
    table_print(&table);
}

void print_ls(const json *record, const struct options *options)
{
    const json *datasets = json_at(record, "datasets");
    struct table table = table_begin(
        "lllllrrll", "dataset\tshape\ttype\tlayout\tfilters\tsize\tstored\tdimensions\tunits");
    for (size_t i = 0; i < json_length(datasets); i++)
        add_row(&table, json_item(datasets, i));
    if (json_at(record, "files"))
        printf("The first of %zu files, %s; the others may hold something else.\n\n",
               json_length(json_at(record, "files")), json_show_at(record, "file"));
    table_print(&table);
    print_ranges(json_at(record, "coordinates"), "dataset",
                 "coordinate\tcount\tfrom\tto\tunits\tcalendar", "lrllll");
    if (!(options->given & OPTION(QUIET)))
        print_attributes(record);
    print_ranges(json_at(record, "files"), "file", "file\tsteps\tfrom\tto", "lrll");
}
