#include "src/format/classic/classic.h"

#include "src/codec/bytes.h"
#include "src/format/classic/header.h"
#include "src/format/extent.h"
#include "src/format/io.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_HEADER_BYTES (64 * MIB)

/* A variable's handle is its number among the header's variables, which the dimensions without a
 * coordinate follow. */
struct classic_file {
    uint8_t *bytes; /* that the header was parsed from */
    struct classic_header header;
    struct map members; /* by path: each variable, or else dimension */
};

enum { ROOT = -1 };

static bool recognises(int descriptor, const struct stat *status, const char *head)
{
    (void)descriptor, (void)status;
    return strncmp(head, "CDF", 3) == 0 && head[3] < ' ';
}

static bool is_coordinate(const struct classic_header *header,
                          const struct classic_variable *variable)
{
    return variable->shape.ndim == 1 &&
           strcmp(variable->name, header->dimension[*variable->dimension].name) == 0;
}

/* False if the name is not allowed, or taken. */
static bool add_member(struct classic_file *own, const char *prefix, const char *name,
                       int64_t handle)
{
    char *path = text_format("/%s%s", prefix, name);
    void **slot = map_slot(&own->members, path);
    const bool ok = !*slot && !strchr(name, '/');
    if (ok)
        *slot = memcpy(allocate(1, sizeof handle), &handle, sizeof handle);
    free(path);
    return ok;
}

/* They get the paths that they would have in netCDF-4. */
static bool name_members(struct classic_file *own, struct error *error)
{
    const struct classic_header *header = &own->header;
    bool ok = true;
    for (size_t i = 0; ok && i < header->variables; i++)
        ok = !is_coordinate(header, &header->variable[i]) ||
             add_member(own, "", header->variable[i].name, (int64_t)i);
    for (size_t i = 0; ok && i < header->dimensions; i++)
        ok = add_member(own, "", header->dimension[i].name, (int64_t)(header->variables + i)) ||
             !strchr(header->dimension[i].name, '/');
    for (size_t i = 0; ok && i < header->variables; i++) {
        const char *name = header->variable[i].name;
        ok = is_coordinate(header, &header->variable[i]) || add_member(own, "", name, (int64_t)i) ||
             add_member(own, NOT_A_COORDINATE, name, (int64_t)i);
    }
    return ok || FAIL(error, "its netCDF-3 header is damaged: a name is repeated or not allowed");
}

static bool open_file(struct file *file, struct error *error)
{
    struct classic_file *own = file->handle = allocate(1, sizeof *own);
    bool ok = false;
    own->header.needs_more = true;
    for (size_t most = 16 * KIB; own->header.needs_more && most <= MAX_HEADER_BYTES; most *= 4) {
        const size_t bytes = MIN(most, (size_t)file->status.st_size);
        classic_free(&own->header);
        own->bytes = must_have(realloc(own->bytes, bytes + 1));
        ok = io_read(file->descriptor, own->bytes, bytes, 0, error) &&
             classic_parse(own->bytes, bytes, file->status.st_size, &own->header, error);
    }
    if (own->header.needs_more)
        return FAIL(error, "its netCDF-3 header is damaged, or past the limit of %s",
                    text_size(MAX_HEADER_BYTES).text);
    return ok && name_members(own, error);
}

static void close_file(struct file *file)
{
    struct classic_file *own = file->handle;
    map_free(&own->members, free);
    classic_free(&own->header);
    free(own->bytes);
    free(own);
    close(file->descriptor);
}

static enum link link_at(struct file *file, const char *path, char **target)
{
    (void)target;
    return map_get(&((struct classic_file *)file->handle)->members, path) ? LINK_DIRECT
                                                                          : LINK_ABSENT;
}

static bool list(struct variable *root, struct text_list *names, struct error *error)
{
    const struct classic_file *own = root->file->handle;
    (void)error;
    const size_t count = own->header.variables + own->header.dimensions;
    const char **path = (const char **)allocate(count + 1, sizeof(char *));
    for (const struct map_entry *member = own->members.first; member; member = member->next)
        path[*(const int64_t *)member->value] = member->key;
    for (size_t i = 0; i < count; i++)
        if (path[i])
            text_list_add(names, "%s", path[i] + 1);
    free((void *)path);
    return true;
}

static const struct classic_header *header_of(const struct variable *variable)
{
    return &((const struct classic_file *)variable->file->handle)->header;
}

/* Null for the root and for a bare dimension. */
static const struct classic_variable *stored_of(const struct variable *variable)
{
    return (uint64_t)variable->handle < header_of(variable)->variables
               ? &header_of(variable)->variable[variable->handle]
               : NULL;
}

static const struct classic_attributes *attributes_of(const struct variable *variable)
{
    static const struct classic_attributes none;
    return stored_of(variable)        ? &stored_of(variable)->attributes
           : variable->handle == ROOT ? &header_of(variable)->attributes
                                      : &none;
}

static bool find(struct variable *variable, struct error *error)
{
    const struct classic_file *own = variable->file->handle;
    const int64_t *handle = map_get(&own->members, variable->path);
    if (variable->field || (!handle && strcmp(variable->path, "/") != 0))
        return FAIL(error, "there is no such variable");
    variable->handle = handle ? *handle : ROOT;
    variable->address = variable->handle;
    variable->is_netcdf = true;
    const struct classic_variable *stored = stored_of(variable);
    struct layout *layout = &variable->layout;
    if (stored) {
        *layout = stored->type.is_text ? layout_of_texts(1, &stored->shape)
                                       : layout_of_numbers(stored->type.type, &stored->shape);
        layout->unlimited = stored->has_records;
        variable->is_dimension = is_coordinate(&own->header, stored);
        variable->dimension_number = *stored->dimension;
    } else if (handle) {
        const struct classic_dimension *dimension =
            &own->header.dimension[*handle - own->header.variables];
        *layout = layout_of_numbers(DTYPE_FLOAT32, &(struct box){1, {0}, {dimension->length}});
        layout->unlimited = dimension->unlimited;
        variable->dimension_number = dimension - own->header.dimension;
        layout->is_unwritten = variable->is_dimension = variable->is_bare = true;
    } else {
        variable->kind = VARIABLE_GROUP;
    }
    layout->storage = STORAGE_CLASSIC;
    layout->swapped = layout->item_bytes > 1 && BYTE_ORDER == LITTLE_ENDIAN;
    for (size_t i = 0; i < attributes_of(variable)->count; i++)
        variable_add_attribute(variable, attributes_of(variable)->attribute[i].name);
    return true;
}

static bool read_attribute(struct variable *variable, struct attribute *attribute,
                           struct error *error)
{
    const struct classic_attribute *stored = attributes_of(variable)->attribute;
    struct values *values = &attribute->values;
    (void)error;
    while (strcmp(stored->name, attribute->name) != 0)
        stored++;
    if (stored->type.is_text) {
        values->kind = VALUES_STRINGS;
        values_add_text(values, (const char *)stored->data,
                        strnlen((const char *)stored->data, stored->count));
    } else {
        const size_t item = dtype_size(stored->type.type);
        values_set_numbers(values, stored->type.type, stored->data, stored->count);
        if (BYTE_ORDER == LITTLE_ENDIAN)
            bytes_swap(values->data, stored->count * item, item);
    }
    attribute->shape = (struct box){1, {0}, {values->count}};
    return true;
}

static void name_axes(struct variable *variable)
{
    const struct classic_variable *stored = stored_of(variable);
    for (int d = 0; stored && d < stored->shape.ndim; d++)
        variable->axis[d].dimension_path =
            text_format("/%s", header_of(variable)->dimension[stored->dimension[d]].name);
}

/* A record has a slab of each variable along the unlimited dimension. Where the others leave only
 * small gaps, many records are read at once. */
static bool read_records(const struct variable *variable, const struct box *box,
                         const struct box *outer, char *data, struct error *error)
{
    const struct layout *layout = &variable->layout;
    const uint64_t stride = header_of(variable)->record_bytes, item = layout->item_bytes;
    struct box record = box_flatten(&layout->shape, 1), part = box_flatten(box, 1);
    const struct box outer_record = box_flatten(outer, 1);
    const uint64_t record_bytes = layout_bytes(layout, &record),
                   outer_stride = layout_bytes(layout, &outer_record);
    const uint64_t at_once = stride - record_bytes <= CALL_BYTES ? MAX(ROWS_BYTES / stride, 1) : 1;
    char rows[ROWS_BYTES];
    for (uint64_t done = 0; done < *box->size; done += at_once) {
        *record.start = *part.start = *box->start + done;
        const uint64_t offset = stored_of(variable)->offset + *part.start * stride,
                       count = MIN(at_once, *box->size - done);
        if (!(at_once == 1 ? extent_read(variable, (struct extent){&record, offset}, &part, outer,
                                         data, error)
                           : io_read(variable->file->descriptor, rows,
                                     (count - 1) * stride + record_bytes, offset, error)))
            return false;
        for (struct runs run = runs_of(&part, &record, outer); at_once > 1 && runs_next(&run);) {
            for (uint64_t i = 0; i < count; i++) {
                char *to = data + run.to * item + i * outer_stride;
                memcpy(to, rows + run.from * item + i * stride, run.length * item);
                if (layout->swapped)
                    bytes_swap(to, run.length * item, item);
            }
        }
    }
    return true;
}

static bool read_box(const struct variable *variable, enum dtype type, const struct box *box,
                     const struct box *outer, void *data, struct error *error)
{
    const struct layout *layout = &variable->layout;
    const struct classic_variable *stored = stored_of(variable);
    const struct box record = box_flatten(&layout->shape, 1);
    if (type != layout->type)
        return FAIL(error,
                    "a netCDF-3 file can be the source of a virtual dataset only of its own type");
    if (!stored) {
        box_fill(box, type, 0, outer, data);
        return true;
    }
    return stored->has_records && header_of(variable)->record_bytes > layout_bytes(layout, &record)
               ? read_records(variable, box, outer, data, error)
               : extent_read(variable, (struct extent){&layout->shape, stored->offset}, box, outer,
                             data, error);
}

static bool read_values(struct variable *variable, const struct box *box, struct values *values,
                        struct error *error)
{
    const struct layout *layout = &variable->layout;
    const uint64_t count = box_count(box);
    char *data = allocate(count, layout->item_bytes);
    const bool ok = count == 0 || read_box(variable, layout->type, box, box, data, error);
    values->kind = VALUES_STRINGS;
    for (uint64_t i = 0; layout->is_text && i < count; i++)
        values_add_text(values, data + i, data[i] != '\0');
    if (!layout->is_text)
        values_set_numbers(values, layout->type, data, count);
    free(data);
    return ok;
}

const struct format format_classic = {
    .recognises = recognises,
    .open = open_file,
    .close = close_file,
    .link = link_at,
    .list = list,
    .find = find,
    .read_attribute = read_attribute,
    .name_axes = name_axes,
    .read = read_box,
    .read_values = read_values,
};
