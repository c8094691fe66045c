#include "src/job/copy/indices.h"

#include "src/cf/related.h"
#include "src/format/attribute.h"

/* Of a dimension, which may be bare, or of the first axis of any variable. */
static const struct cut *cut_of_name(const struct copy *copy, struct variable *owner,
                                     const char *name)
{
    struct variable *named = related_dimension(owner, name);
    return named && named->layout.shape.ndim > 0 ? cuts_along(&copy->cuts, named, 0) : NULL;
}

/* The lengths of rows still hold if the rows and their elements are both joined whole. */
static bool check_attribute(const struct copy *copy, struct variable *variable,
                            const char *attribute, struct error *error)
{
    struct text_list names = text_words(attribute_text(variable, attribute), " ");
    const bool are_lengths = strcmp(attribute, "sample_dimension") == 0;
    const struct cut *own = are_lengths && variable->layout.shape.ndim > 0
                                ? cuts_along(&copy->cuts, variable, 0)
                                : NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        const struct cut *named = cut_of_name(copy, variable, names.text[i]);
        ok = (!named && !own) || (named && own && !named->is_selected && !own->is_selected) ||
             FAIL(error,
                  "its attribute %s says that places along %s are numbered, and cutting or joining "
                  "would move them; copy along other dimensions, or leave it out with --exclude",
                  attribute, names.text[i]);
    }
    text_list_free(&names);
    return ok;
}

bool indices_check(const struct copy *copy, struct error *error)
{
    static const char *const naming[] = {"sample_dimension", "instance_dimension", "compress",
                                         "node_coordinates"};
    bool ok = true;
    for (const struct item *item = copy->items.item;
         ok && copy_is_cut(copy) && item < copy->items.item + copy->items.count; item++) {
        struct variable *variable =
            item->kind == ITEM_ARRAY ? item_open(&copy->items, item, error) : NULL;
        for (size_t i = 0; ok && variable && i < COUNT_OF(naming); i++)
            ok = check_attribute(copy, variable, naming[i], error) ||
                 FAIL_IN_ITEM(error, &copy->items, item);
        variable_close(variable);
    }
    return team_agree(copy_team(copy), ok, error);
}
