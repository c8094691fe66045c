#include "src/storage/annotate.h"

#include "src/storage/attribute.h"

#include <stdlib.h>

/* Units such as "days since 1850-01-01" make dates. A difference of two is plain days, and so is
 * whatever else is no date any more. */
static void drop_epochs(enum quantity quantity, char *first, char *second)
{
    char *epoch[] = {first ? strstr(first, " since ") : NULL,
                     second ? strstr(second, " since ") : NULL};
    bool shifted = (quantity == QUANTITY_SUM && !(epoch[0] && epoch[1])) ||
                   (quantity == QUANTITY_DIFFERENCE && !epoch[1]);
    for (int i = 0; i < 2; i++)
        if (epoch[i] && quantity != QUANTITY_SAME && !shifted)
            *epoch[i] = '\0';
}

/* Packed elements that are read raw are not in the units of their values. */
static char *units_of(const struct input *input)
{
    bool raw = !input->encoding.packed && (H5Aexists(input->dataset.id, "scale_factor") > 0 ||
                                           H5Aexists(input->dataset.id, "add_offset") > 0);
    return raw ? NULL : attribute_text(input->dataset.id, "units");
}

/* False for the units of a plain number. */
static bool has_dimension(const char *units)
{
    return units && units[strspn(units, " ")] != '\0' && strcmp(units, "1") != 0;
}

/* A product or quotient combines the units, in UDUNITS' notation. The caller frees the result. */
static char *result_units(enum quantity quantity, const struct origin *origin)
{
    char *first = units_of(&origin->input[0]);
    char *second = origin->inputs > 1 ? units_of(&origin->input[1]) : NULL;
    char *units = NULL;
    drop_epochs(quantity, first, second);
    if (has_dimension(first) && quantity == QUANTITY_SQUARE)
        units = text_format("(%s)^2", first);
    else if (has_dimension(second) && quantity == QUANTITY_QUOTIENT)
        units = text_format("(%s)/(%s)", has_dimension(first) ? first : "1", second);
    else if (has_dimension(second) && quantity == QUANTITY_PRODUCT)
        units = has_dimension(first) ? text_format("(%s)*(%s)", first, second)
                                     : text_format("%s", second);
    else if (first || second)
        units = text_format("%s", first ? first : second);
    free(first);
    free(second);
    return units;
}

bool annotate_values(hid_t dataset, enum quantity quantity, const struct origin *origin)
{
    if (origin->inputs == 0 || quantity == QUANTITY_COUNT)
        return true;
    char *units = result_units(quantity, origin);
    hid_t source = origin->input[0].dataset.id;
    bool dates = units && strstr(units, " since ");
    bool ok = (!units || attribute_put_text(dataset, "units", units)) &&
              attribute_copy(source, "long_name", dataset) &&
              (!dates || attribute_copy(source, "calendar", dataset)) &&
              (quantity != QUANTITY_SAME || attribute_copy(source, "standard_name", dataset));
    free(units);
    return ok;
}

bool annotate_file(hid_t file, const struct origin *origin)
{
    return attribute_put_text(file, "history", origin->command_line) &&
           attribute_put_text(file, "source", PACKAGE_STRING);
}
