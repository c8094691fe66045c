#include "src/cli/table.h"

#include "src/core/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

struct table table_begin(const char *alignment, const char *heading)
{
    struct table table = {.alignment = alignment};
    for (const char *at = heading; at && table.cells < strlen(alignment);
         at = strchrnul(at, '\t') + 1)
        table_cell(&table, "%.*s", (int)strcspn(at, "\t"), at);
    return table;
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    text_tame(text);
    table->cell = must_have(reallocarray(table->cell, table->cells + 1, sizeof *table->cell));
    table->cell[table->cells++] = text;
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void table_print(struct table *table)
{
    size_t columns = strlen(table->alignment);
    int *width = allocate(columns, sizeof *width), owed = 0;
    for (size_t i = 0; i < table->cells; i++)
        width[i % columns] = MAX(width[i % columns], width_of(table->cell[i]));
    /* Blanks are owed until something follows them, so that no line ends in one. */
    for (size_t i = 0; i < table->cells; i++) {
        size_t column = i % columns;
        int padding = width[column] - width_of(table->cell[i]);
        bool right = table->alignment[column] == 'r';
        owed += right ? padding : 0;
        if (*table->cell[i]) {
            printf("%*s%s", owed, "", table->cell[i]);
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
        if (column + 1 == columns) {
            putchar('\n');
            owed = 0;
        }
        free(table->cell[i]);
    }
    free(width);
    free(table->cell);
}

struct box_text describe_sizes(const json *sizes)
{
    struct box box = {.ndim = (int)MIN(json_length(sizes), MAX_NDIM)};
    for (int d = 0; d < box.ndim; d++)
        box.size[d] = json_object_get_uint64(json_item(sizes, d));
    return box_describe(&box);
}

struct phrase describe_team(const json *record)
{
    struct phrase phrase;
    double ranks = json_number_at(record, "ranks"), nodes = json_number_at(record, "nodes");
    snprintf(phrase.text, sizeof phrase.text, "%.0f rank%s on %.0f node%s, %s", ranks,
             ranks == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s", json_show_at(record, "backend"));
    return phrase;
}

bool print_flush(struct error *error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL(error, "cannot write to standard output: %s", strerror(errno));
}

void say(const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    text_tame(line.text);
    fprintf(stderr, "cudist: %s\n", line.text);
}
