#include "src/format/layout.h"

#include "src/core/dtype.h"
#include "src/core/text.h"

struct layout layout_of_numbers(enum dtype type, const struct box *shape)
{
    return (struct layout){*shape,
                           .type_name = dtype_name(type),
                           .numeric = true,
                           .type = type,
                           .item_bytes = dtype_size(type),
                           .stored_item_bytes = dtype_size(type),
                           .standard_type = true,
                           .offset = NO_OFFSET};
}

struct layout layout_of_texts(size_t length, const struct box *shape)
{
    const size_t bytes = length > 0 ? length : sizeof(char *);
    return (struct layout){*shape,
                           .type_name = "string",
                           .is_text = true,
                           .text_varies = length == 0,
                           .item_bytes = bytes,
                           .stored_item_bytes = bytes,
                           .offset = NO_OFFSET};
}

bool layout_check(const struct layout *layout, struct error *error)
{
    if (!layout->numeric)
        return FAIL(error,
                    "its type is %s, which is not numeric: cudist reads integers and floats of up "
                    "to 64 bits, so save the numbers as a dataset of their own",
                    layout->type_name);
    bool huge = layout_bytes(layout, &layout->shape) > MAX_ARRAY_BYTES ||
                layout_bytes(layout, &layout->chunk) > MAX_ARRAY_BYTES;
    for (int d = 0; d < layout->shape.ndim; d++)
        huge |= layout->shape.size[d] > MAX_ARRAY_BYTES;
    return !huge || FAIL(error, "its shape %s is past the limit of %s for an array",
                         box_describe(&layout->shape).text, text_size(MAX_ARRAY_BYTES).text);
}

const char *layout_storage_name(const struct layout *layout)
{
    static const char *const names[] = {"contiguous", "chunked", "compact",
                                        "external",   "virtual", "netcdf3"};
    return names[layout->storage];
}

uint64_t layout_bytes(const struct layout *layout, const struct box *box)
{
    return saturated_product(box_count(box), layout->item_bytes);
}
