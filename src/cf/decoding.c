#include "src/cf/decoding.h"

#include "src/cf/conventions.h"
#include "src/cf/times.h"
#include "src/format/file.h"

#include <stdlib.h>
#include <sys/param.h>

/* The bytes of labels that are read at once, which is also the most that one may have. */
#define PIECE_BYTES (64 * KIB)
enum dtype decoded_type(struct variable *variable)
{
    struct encoding encoding = {.type = variable->layout.type};
    struct error ignored;
    conventions_read(variable, &encoding, &ignored);
    return encoding.packed ? DTYPE_FLOAT64 : encoding.type;
}

bool decode_numbers(struct variable *variable, const struct box *box, long double *values,
                    struct error *error)
{
    struct encoding encoding = {.type = variable->layout.type};
    const uint64_t count = box_count(box);
    if (!variable->layout.numeric)
        return FAIL(error, "it is not numeric");
    void *elements = allocate(count, variable->layout.item_bytes);
    const bool ok = conventions_read(variable, &encoding, error) &&
                    variable_read(variable, box, elements, error);
    for (uint64_t i = 0; ok && i < count; i++) {
        const uint64_t bits = element_load(encoding.type, elements, i);
        values[i] = element_is_missing(&encoding, bits) ? NAN
                    : encoding_is_integer(&encoding)
                        ? (long double)element_integer(encoding.type, bits)
                        : encoding_unpack(&encoding, element_real(encoding.type, bits));
    }
    free(elements);
    return ok;
}

struct box decoded_shape(const struct variable *variable, const struct box *shape)
{
    return labels_are_rows(variable) ? (struct box){1, {0}, {*shape->size}} : *shape;
}

static void add_label(struct text_list *labels, const char *text, size_t most)
{
    size_t length = text ? strnlen(text, most) : 0;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text_list_add(labels, "%.*s", (int)length, text ? text : "");
}

/* Each label takes `width` bytes in memory: its characters, or a pointer to them. */
static bool read_piece(const struct variable *variable, const struct box *piece, size_t width,
                       struct text_list *labels, struct error *error)
{
    const bool has_pointers = variable->layout.text_varies;
    void *stored = allocate(*piece->size, width);
    const bool ok = variable_read(variable, piece, stored, error);
    for (uint64_t i = 0; i < *piece->size; i++) {
        char *text = has_pointers ? ((char **)stored)[i] : (char *)stored + i * width;
        add_label(labels, text, has_pointers ? PIECE_BYTES : width);
        if (has_pointers)
            free(text);
    }
    free(stored);
    return ok;
}

bool decode_labels(struct variable *variable, uint64_t first, uint64_t count,
                   struct text_list *labels, struct error *error)
{
    const struct layout *layout = &variable->layout;
    struct box piece = layout->shape;
    const bool are_rows = labels_are_rows(variable);
    const uint64_t width = are_rows ? piece.size[1] : layout->item_bytes;
    bool ok = (layout->is_text && (are_rows ? layout->item_bytes == 1 : piece.ndim == 1)) ||
              FAIL(error, "its coordinate holds neither numbers nor strings");
    ok = ok && ((width > 0 && width <= PIECE_BYTES && count <= MAX_TIMES) ||
                FAIL(error, "the names in its coordinate are empty, too long or too many"));
    for (uint64_t done = 0; ok && done < count; done += *piece.size) {
        *piece.start = first + done;
        *piece.size = MIN(count - done, PIECE_BYTES / width);
        ok = read_piece(variable, &piece, width, labels, error);
    }
    return ok;
}
