#include "src/study/plot.h"

/* A bin with an infinite edge has no width to draw, and is left out. */
void plot_histogram(FILE *script, const json *record)
{
    const json *result = json_at(record, "result"), *edges = json_at(result, "edges"),
               *counts = json_at(result, "counts");
    const char *expression =
        json_object_get_string(json_at(json_at(record, "options"), "expression"));
    char note[128] = "";
    if (expression)
        snprintf(note, sizeof note, ": %s", expression);
    plot_heading(script, record, note);
    fputs("$bins << END\n", script);
    for (size_t i = 0; i < json_length(counts); i++)
        if (json_object_is_type(json_item(edges, i), json_type_double) &&
            json_object_is_type(json_item(edges, i + 1), json_type_double))
            fprintf(script, "%.17g %.17g %.17g\n", json_number(json_item(edges, i)),
                    json_number(json_item(edges, i + 1)), json_number(json_item(counts, i)));
    fputs(json_at(json_at(record, "options"), "weights")
              ? "END\nset yrange [* < 0 : 0 < *]\nset ylabel 'Sum of weights'\n"
              : "END\nset yrange [0 : 1 < *]\nset ylabel 'Count'\n",
          script);
    fputs("set title heading\n"
          "set border 3\n"
          "set tics nomirror out scale 0.6\n"
          "set grid ytics linetype 1 linecolor '#e4e4e4'\n"
          "set autoscale xfix\n"

          "set xlabel 'Value'\n"

          "set style fill solid noborder\n"
          "plot $bins using 1:3:1:2:(0):3 with boxxyerror linecolor '#0072b2' notitle\n",
          script);
}
