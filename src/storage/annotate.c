#include "src/storage/annotate.h"

#include "src/storage/attribute.h"
#include "src/storage/coordinates.h"

#include <stdlib.h>

/* A product or quotient combines the units, in UDUNITS' notation. The caller frees the result. */
static char *result_units(const struct origin *origin)
{
    char *first = attribute_text(origin->input[0].dataset, "units");
    char *second = origin->inputs > 1 ? attribute_text(origin->input[1].dataset, "units") : NULL;
    char *units = NULL;
    if (second && (origin->map == MAP_DIV || (origin->map == MAP_MUL && first)))
        units = text_format("(%s)%c(%s)", first ? first : "1", origin->map == MAP_MUL ? '*' : '/',
                            second);
    else if (first || second)
        units = text_format("%s", first ? first : second);
    free(first);
    free(second);
    return units;
}

static bool describe_values(hid_t dataset, const struct origin *origin)
{
    char *units = result_units(origin);
    bool ok = (!units || attribute_put_text(dataset, "units", units)) &&
              attribute_copy(origin->input[0].dataset, "long_name", dataset);
    free(units);
    return ok;
}

bool annotate(hid_t file, hid_t dataset, const struct origin *origin, struct error *error)
{
    bool ok = attribute_put_text(file, "history", origin->command_line) &&
              attribute_put_text(file, "source", PACKAGE_STRING) &&
              (origin->inputs == 0 || describe_values(dataset, origin));
    if (!ok)
        return FAIL_H5(error, "cannot write its attributes");
    return origin->inputs == 0 ||
           coordinates_copy(&origin->input[0], origin->reduced, file, dataset, error);
}
