#include "src/diff/attributes.h"

#include "src/cf/clock.h"
#include "src/cf/conventions.h"
#include "src/cf/related.h"
#include "src/diff/exclusion.h"

#include <stdlib.h>

#define OF_THE_WRITER "history source cudist_format"
#define OF_THE_LAYOUT                                                                              \
    "_ChunkSizes _Storage _DeflateLevel _Shuffle _Fletcher32 _Endianness _NoFill _Filter _Codecs " \
    "_Format _IsNetcdf4 _SuperblockVersion _Encoding"

static bool are_packed_alike(struct variable *const object[2])
{
    struct encoding encoding[2] = {{.type = DTYPE_FLOAT64}, {.type = DTYPE_FLOAT64}};
    struct error ignored;
    return !conventions_read(object[0], &encoding[0], &ignored) ||
           !conventions_read(object[1], &encoding[1], &ignored) ||
           conventions_pack_alike(&encoding[0], &encoding[1]);
}

static bool is_left_out(const struct object_pair *pair, const char *name, bool by_job)
{

    const bool is_decoded = by_job && !pair->terms->raw;
    if (excludes_attribute(pair->terms->excluded, pair->path, name))
        return true;
    return text_has_word(OF_THE_WRITER " " OF_THE_LAYOUT, name) ||
           (pair->terms->ignore_units && strcmp(name, "units") == 0) ||
           (is_decoded && text_has_word(ENCODING_ATTRIBUTES, name)) ||
           (is_decoded && text_has_word(VALID_RANGE_ATTRIBUTES, name) &&
            !are_packed_alike(pair->object));
}

/* A job brings dates to one epoch. */
static bool units_agree(struct variable *const object[2], const char *const units[2], bool by_job)
{
    struct conversion conversion;
    return units_convert_dated(units[0], calendar_of(object[0]), units[1], calendar_of(object[1]),
                               &conversion) &&
           (!conversion_changes(conversion) || (by_job && units_are_dates(units[0])));
}

/* True for two spellings of one unit or calendar, and for two ways to store an empty text. */
static bool texts_mean_the_same(struct variable *const object[2], const char *name, bool by_job)
{
    const char *text[2] = {attribute_text(object[0], name), attribute_text(object[1], name)};
    enum calendar calendar[2];
    return text[0] && text[1] &&
           ((!*text[0] && !*text[1]) ||
            (strcmp(name, "units") == 0 && units_agree(object, text, by_job)) ||
            (strcmp(name, "calendar") == 0 && calendar_parse(text[0], &calendar[0]) &&
             calendar_parse(text[1], &calendar[1]) && calendar[0] == calendar[1]));
}

static bool compare_one(const struct object_pair *pair, const char *name, const char *path,
                        bool by_job, struct error *error)
{
    struct value_tally tally;
    const bool ok =
        contents_compare_attributes(pair->object, name, pair->terms->tolerance, &tally, error);
    pair->findings->attributes++;
    if ((ok && tally.different == 0) ||
        (tally.count <= 1 && texts_mean_the_same(pair->object, name, by_job)))
        return true;
    if (!ok)
        return pair_take_failure(pair, FOUND_METADATA, path, error);
    char among[80] = "";
    if (tally.count > 1)
        text_append(among, sizeof among, "%ju of %ju differ, first ", (uintmax_t)tally.different,
                    (uintmax_t)tally.count);
    pair_differs(pair, FOUND_METADATA, path, "%s%s against %s", among, tally.shown[0].text,
                 tally.shown[1].text);
    return true;
}

bool attributes_compare(const struct object_pair *pair, bool by_job, struct error *error)
{
    bool ok = true;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; ok && i < pair->object[side]->attributes; i++) {
            const char *name = pair->object[side]->attribute[i].name;
            const bool is_shared = attribute_exists(pair->object[!side], name);
            if ((is_shared && side == 1) || is_left_out(pair, name, by_job))
                continue;
            char *path = text_format("%s@%s", pair->path, name);
            if (is_shared)
                ok = compare_one(pair, name, path, by_job, error);
            else
                pair_differs(pair, FOUND_METADATA, path, "only in %s", pair->file[side]);
            free(path);
        }
    return ok;
}
