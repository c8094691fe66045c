#include "src/cli/bars.h"

#include "src/core/memory.h"
#include "src/core/real.h"
#include "src/core/text.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* There may be a million rows, for which printf and a table would take seconds. */

enum { BAR_WIDTH = 40, LEAST_DIGITS = 6 };

/* As many as tell the edges apart. */
static int digits_for(const json *edges)
{
    int digits = LEAST_DIGITS;
    double resolution = pow(10, 2 - digits);
    for (size_t i = 0; i + 1 < json_length(edges); i++) {
        const double low = json_number(json_item(edges, i)),
                     high = json_number(json_item(edges, i + 1));
        for (; digits < 17 && high > low && high - low < fabs(low) * resolution; digits++)
            resolution /= 10;
    }
    return digits;
}

/* A double holds the powers of ten up to 10^22, and 15 digits. Past those, an edge is shown whole.
 */
static struct phrase show_edge(double edge, int digits)
{
    const double decimals = digits - 1 - floor(log10(fabs(edge))), power = pow(10, fabs(decimals));
    struct phrase shown = text_real(digits > 15 || !(fabs(decimals) <= 22) ? edge
                                    : decimals > 0 ? rint(edge * power) / power
                                                   : rint(edge / power) * power);
    char *point = strchr(shown.text, '.');
    if (point && strcmp(point, ".0") == 0)
        *point = '\0';
    return shown;
}

static void print_row(const char *const cell[3], const size_t width[3], size_t bar)
{
    char line[sizeof(struct phrase) + BAR_WIDTH], *at = memset(line, ' ', sizeof line);
    for (int i = 0; i < 3; i++)
        at = (char *)mempcpy(at + width[i] - strlen(cell[i]), cell[i], strlen(cell[i])) + 2;
    at = bar > 0 ? (char *)memset(at, '#', bar) + bar : at - 2;
    *at++ = '\n';
    fwrite(line, 1, at - line, stdout);
}

void bars_print(const json *edges, const json *counts)
{
    const size_t bins = json_length(counts);
    const int digits = digits_for(edges);
    char(*shown)[32] = allocate(bins + 1, sizeof *shown);
    size_t width[3] = {strlen("from"), strlen("to"), strlen("count")};
    double most = DBL_MIN;
    for (size_t i = 0; i <= bins; i++) {
        const size_t length =
            stpcpy(shown[i], show_edge(json_object_get_double(json_item(edges, i)), digits).text) -
            shown[i];
        width[0] = MAX(width[0], i < bins ? length : 0);
        width[1] = MAX(width[1], i > 0 ? length : 0);
        most = fmax(most, json_number(json_item(counts, i)));
        width[2] = MAX(width[2], i < bins ? strlen(json_show(json_item(counts, i))) : 0);
    }
    putchar('\n');
    print_row((const char *[]){"from", "to", "count"}, width, 0);
    for (size_t i = 0; i < bins; i++) {
        const double share = fmax(json_number(json_item(counts, i)), 0) / most;
        print_row((const char *[]){shown[i], shown[i + 1], json_show(json_item(counts, i))}, width,
                  (size_t)ceil(BAR_WIDTH * share));
    }
    free(shown);
}
