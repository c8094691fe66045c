#include "src/storage/labels.h"

#include <stdlib.h>
#include <sys/param.h>

#include "src/storage/attribute.h"

/* The bytes that are read at once, which is also the most that one name may have. */
#define PIECE_BYTES (64 * KIB)

bool labels_open_characters(struct companion *companion, const struct input *input, int axis)
{
    *companion = (struct companion){0};
    return input->axis_name[axis] &&
           companion_open(companion, input, input->axis_name[axis], NULL) &&
           labels_are_rows(companion);
}

/* The one that the CF conventions mark with `cf_role`, or else the first that holds names. Dates as
 * text are times, and no names. */
static bool open_identifiers(struct companion *companion, const struct input *input, int axis,
                             bool by_role)
{
    char *list = attribute_text(input->dataset.id, "coordinates"), *rest = list;
    bool found = false;
    for (const char *name; !found && (name = strsep(&rest, " "));) {
        companion_close(companion);
        found = companion_open(companion, input, name, NULL) &&
                labels_value_shape(companion).ndim == 1 && *companion->axis == axis &&
                (by_role ? H5Aexists(companion->dataset.id, "cf_role") > 0
                         : strcmp(companion->dataset.layout.type_name, "string") == 0 &&
                               !text_has_word("Times xtime", name));
    }
    free(list);
    return found;
}

bool labels_open_coordinate(struct companion *companion, const struct input *input, int axis)
{
    if (companion_of_axis(companion, input, axis))
        return true;
    companion_close(companion);
    return labels_open_characters(companion, input, axis) ||
           open_identifiers(companion, input, axis, true) ||
           open_identifiers(companion, input, axis, false);
}

struct box labels_value_shape(const struct companion *companion)
{
    return labels_are_rows(companion) ? (struct box){1, {0}, {*companion->shape.size}}
                                      : companion->shape;
}

static void add_label(struct text_list *labels, const char *text, size_t most)
{
    size_t length = text ? strnlen(text, most) : 0;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text_list_add(labels, "%.*s", (int)length, text ? text : "");
}

/* Each name takes `width` bytes in memory: its characters, or a pointer to them. */
static bool read_piece(const struct companion *companion, hid_t type, const struct box *piece,
                       size_t width, struct text_list *labels, struct error *error)
{
    const bool has_pointers = H5Tis_variable_str(type) > 0;
    void *stored = allocate(*piece->size, width);
    const bool ok = companion_read(companion, type, piece, stored, error);
    for (uint64_t i = 0; i < *piece->size; i++) {
        char *text = has_pointers ? ((char **)stored)[i] : (char *)stored + i * width;
        add_label(labels, text, has_pointers ? PIECE_BYTES : width);
        if (has_pointers)
            H5free_memory(text);
    }
    free(stored);
    return ok;
}

bool labels_read(const struct companion *companion, uint64_t first, uint64_t count,
                 struct text_list *labels, struct error *error)
{
    hid_t type = H5Dget_type(companion->dataset.id);
    struct box piece = companion->shape;
    const bool are_rows = labels_are_rows(companion);
    const uint64_t width = are_rows ? piece.size[1] : H5Tget_size(type);
    bool ok = (H5Tget_class(type) == H5T_STRING &&
               (are_rows ? H5Tget_size(type) == 1 : piece.ndim == 1)) ||
              FAIL(error, "its coordinate holds neither numbers nor strings");
    ok = ok && ((width > 0 && width <= PIECE_BYTES && count <= MAX_TIMES) ||
                FAIL(error, "the names in its coordinate are empty, too long or too many"));
    for (uint64_t done = 0; ok && done < count; done += *piece.size) {
        *piece.start = first + done;
        *piece.size = MIN(count - done, PIECE_BYTES / width);
        ok = read_piece(companion, type, &piece, width, labels, error);
    }
    h5_close(type);
    return ok;
}
