#include "src/write/csv.h"

#include "src/array/axis.h"
#include "src/cf/related.h"
#include "src/core/real.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

uint64_t csv_bytes(const struct output_format *format)
{
    enum { FOR_A_TEXT = 96 };
    uint64_t bytes = box_count(&format->shape) * format->variables * 2 * sizeof(struct kept_cell);
    for (int d = 0; d < format->shape.ndim; d++)
        bytes += format->shape.size[d] * FOR_A_TEXT;
    return bytes;
}

static void add_label(struct text_list *texts, const char *label)
{
    char *field = text_for_csv(label);
    text_list_add(texts, "%s", field);
    free(field);
}

/* If one has a time of day, all get one, since readers of CSV take a column's form from its first
 * row. */
static void give_dates_one_form(struct text_list *dates)
{
    bool any = false;
    for (size_t i = 0; i < dates->count; i++)
        any |= strchr(dates->text[i], 'T') != NULL;
    for (char **date = dates->text; any && date < dates->text + dates->count; date++) {
        if (strchr(*date, 'T') || !**date)
            continue;
        char *longer = text_format("%sT00:00:00", *date);
        free(*date);
        *date = longer;
    }
}

static void add_new_coordinate(const struct provenance_axis *axis, struct text_list *texts)
{
    const struct new_coordinate *made = &axis->coordinate;
    for (uint64_t i = 0; i < axis->length; i++) {
        if (made->label)
            add_label(texts, made->label[i]);
        else if (made->key)
            text_list_add(texts, "%" PRId64, made->key[i]);
        else
            text_list_add(texts, "%s", new_coordinate_text(made, i).text);
    }
    if (made->times)
        give_dates_one_form(texts);
}

/* A number that is missing has an empty text. */
static bool add_line(const struct axis_line *line, const struct provenance_axis *axis,
                     struct text_list *texts, struct error *error)
{
    struct axis_values values = {0};
    const bool ok = axis_line_read(line, 0, axis->length, &values, error);
    for (uint64_t i = 0; ok && i < axis->length; i++) {
        if (values.kind == AXIS_LABELS)
            add_label(texts, values.labels.text[i]);
        else if (values.kind == AXIS_TIMES)
            text_list_add(texts, "%s", axis_values_show(&values, i).text);
        else
            text_list_add(
                texts, "%s",
                isnan(values.number[i])
                    ? ""
                    : csv_number_text(values.type,
                                      values.number[i] +
                                          (axis->longitudes
                                               ? longitude_shift(*axis->longitudes,
                                                                 values.number[i], values.type)
                                               : 0))
                          .text);
    }
    if (values.kind == AXIS_TIMES)
        give_dates_one_form(texts);
    axis_values_free(&values);
    return ok;
}

/* An axis without a coordinate has its indices in the whole input. */
static bool add_coordinate(const struct provenance_axis *axis, int d, struct text_list *texts,
                           struct error *error)
{
    const struct input *input = axis->reduced ? NULL : axis->input;
    const int own = input ? view_own_axis(axis->view, d) : NO_AXIS;
    const struct pick pick = input ? axis->view->pick[own] : pick_range(0, axis->length);
    struct coordinate coordinate;
    if (axis->coordinate.value || axis->coordinate.key || axis->coordinate.label) {
        add_new_coordinate(axis, texts);
    } else if (input && input->times.path && input->times.axis == own) {
        const struct axis_line line = axis_line_of_times(&input->times, pick);
        return add_line(&line, axis, texts, error);
    } else if (input && coordinate_of_axis(&coordinate, input, own)) {
        const struct axis_line line = axis_line_of(&coordinate, pick, ROLE_NONE);
        return add_line(&line, axis, texts, error);
    }
    for (uint64_t i = texts->count; i < axis->length; i++)
        text_list_add(texts, "%" PRIu64, pick_index(&pick, i));
    return true;
}

static struct text_list *add_axis(struct csv *csv, char *name, uint64_t repeats)
{
    csv->axis = array_with_room(csv->axis, csv->axes, sizeof *csv->axis);
    csv->axis[csv->axes] = (struct csv_axis){name, .repeats = repeats};
    return &csv->axis[csv->axes++].texts;
}

/* A bin has a column for each of its edges. */
static void add_layers(struct csv *csv, const struct provenance_layers *layers, uint64_t repeats)
{
    for (int side = 0; side < (layers->bounds ? 2 : 1); side++) {
        struct text_list *texts = add_axis(csv,
                                           text_copy(!layers->bounds ? layers->name
                                                     : side          ? "to"
                                                                     : "from"),
                                           repeats);
        for (uint64_t i = 0; i < layers->count; i++)
            text_list_add(
                texts, "%s",
                text_real(layers->bounds ? layers->bounds[2 * i + side] : layers->value[i]).text);
    }
}

/* What was generated has no axes in its provenance. */
static bool add_axes(struct csv *csv, const struct box *shape, const struct provenance *provenance,
                     struct error *error)
{
    struct box inner = *shape;
    int position = 0;
    bool ok = true;
    csv->rows = box_count(shape);
    if (provenance->layers.name) {
        inner.size[position++] = 1;
        add_layers(csv, &provenance->layers, box_count(&inner));
    }
    for (int d = 0; ok && position < shape->ndim; d++) {
        const struct provenance_axis bare = {.length = shape->size[position]},
                                     *axis = provenance->primary ? &provenance->axis[d] : &bare;
        if (axis->dropped)
            continue;
        inner.size[position++] = 1;
        ok = add_coordinate(axis, d,
                            add_axis(csv,
                                     axis->name ? text_copy(axis->name) : text_format("dim_%d", d),
                                     box_count(&inner)),
                            error);
    }
    return ok;
}

static bool have_same_axes(const struct csv *a, const struct csv *b)
{
    bool same = a->axes == b->axes;
    for (size_t i = 0; same && i < a->axes; i++)
        same = strcmp(a->axis[i].name, b->axis[i].name) == 0 &&
               text_lists_equal(&a->axis[i].texts, &b->axis[i].texts);
    return same;
}

bool csv_add(struct csv *csv, const struct output_format *format, const char *name,
             const struct kept_cell *cells, const struct provenance *provenance,
             struct error *error)
{
    struct csv later = {0};
    const bool is_first = csv->columns == 0;
    const bool ok =
        add_axes(is_first ? csv : &later, &format->shape, provenance, error) &&
        (is_first ? csv_add_auxiliaries(csv, provenance, error)
                  : have_same_axes(csv, &later) ||
                        FAIL(error,
                             "%s has other axes than %s, so they do not make one table; name fewer "
                             "with --vars",
                             format->variable->name, csv->column[csv->coordinates].name));
    csv_free(&later);
    for (int i = 0; ok && i < format->variables; i++) {
        const struct result_variable *variable = &format->variable[i];
        const struct input *dated = variable->description.calendar_from;
        struct csv_column *column = csv_add_column(csv, variable->name ? variable->name : name,
                                                   variable->encoding.type, csv->rows);
        memcpy(column->cell, cells + i * csv->rows, csv->rows * sizeof *cells);
        csv_take_dates(column, variable->description.units,
                       dated ? calendar_of(dated->variable) : NULL);
    }
    return ok;
}

/* A row of one empty field is quoted, since readers skip empty lines. */
void csv_print(const struct csv *csv, FILE *stream)
{
    const size_t fields = csv->axes + csv->columns;
    for (size_t i = 0; i < fields; i++) {
        char *name =
            text_for_csv(i < csv->axes ? csv->axis[i].name : csv->column[i - csv->axes].name);
        fprintf(stream, "%s%c", name, i + 1 < fields ? ',' : '\n');
        free(name);
    }
    for (uint64_t row = 0; row < csv->rows; row++) {
        for (const struct csv_axis *axis = csv->axis; axis < csv->axis + csv->axes; axis++)
            fprintf(stream, "%s,", axis->texts.text[row / axis->repeats % axis->texts.count]);
        for (size_t i = 0; i < csv->columns; i++)
            fprintf(stream, "%s%c",
                    fields == 1 && csv->column->cell[row].absent
                        ? "\"\""
                        : csv_cell_text(&csv->column[i], row).text,
                    i + 1 < csv->columns ? ',' : '\n');
    }
}

void csv_free(struct csv *csv)
{
    for (size_t i = 0; i < csv->axes; i++) {
        free(csv->axis[i].name);
        text_list_free(&csv->axis[i].texts);
    }
    for (size_t i = 0; i < csv->columns; i++) {
        free(csv->column[i].name);
        free(csv->column[i].cell);
    }
    free(csv->axis);
    free(csv->column);
    *csv = (struct csv){0};
}
