#include "src/storage/annotate.h"

#include "src/storage/attribute.h"
#include "src/storage/coordinates.h"

#include <stdlib.h>

/* Units such as "days since 1850-01-01" make dates. A difference of two is plain days, and so is
 * whatever else is no date any more. */
static void drop_epochs(const struct origin *origin, char *first, char *second)
{
    char *epoch[] = {first ? strstr(first, " since ") : NULL,
                     second ? strstr(second, " since ") : NULL};
    bool shifted = (origin->map == MAP_ADD && !(epoch[0] && epoch[1])) ||
                   (origin->map == MAP_SUB && !epoch[1]);
    for (int i = 0; i < 2; i++)
        if (epoch[i] && (origin->summed || (origin->map != MAP_NONE && !shifted)))
            *epoch[i] = '\0';
}

/* Packed elements that are read raw are not in the units of their values. */
static char *units_of(const struct input *input)
{
    bool raw = !input->encoding.packed && (H5Aexists(input->dataset.id, "scale_factor") > 0 ||
                                           H5Aexists(input->dataset.id, "add_offset") > 0);
    return raw ? NULL : attribute_text(input->dataset.id, "units");
}

/* A product or quotient combines the units, in UDUNITS' notation. The caller frees the result. */
static char *result_units(const struct origin *origin)
{
    char *first = units_of(&origin->input[0]);
    char *second = origin->inputs > 1 ? units_of(&origin->input[1]) : NULL;
    char *units = NULL;
    drop_epochs(origin, first, second);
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
    hid_t source = origin->input[0].dataset.id;
    bool dates = units && strstr(units, " since "),
         same_quantity = origin->map == MAP_NONE && !origin->summed;
    bool ok = (!units || attribute_put_text(dataset, "units", units)) &&
              attribute_copy(source, "long_name", dataset) &&
              (!dates || attribute_copy(source, "calendar", dataset)) &&
              (!same_quantity || attribute_copy(source, "standard_name", dataset));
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
           coordinates_copy(&origin->input[0], origin->reduced, dataset, error);
}
