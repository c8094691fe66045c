#include "src/format/memory/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct member {
    struct layout layout;
    const void *data;            /* null for the root, and for a dimension without a coordinate */
    struct text_list dimensions; /* their paths */
    struct map attributes;       /* of `struct member`, which own their data */
};

struct memory_file {
    int descriptor, users;
    struct stat status;
    char *path;
    struct map members; /* by path */
    struct memory_file *next;
};

static struct memory_file *all_files;

struct memory_file *memory_file_create(struct error *error)
{
    const int descriptor = memfd_create("cudist-arrays", MFD_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, STATUS_FAILED, "cannot make a dataset: %s", strerror(errno));
        return NULL;
    }
    struct memory_file *file = allocate(1, sizeof *file);
    *file = (struct memory_file){
        descriptor, 1, .path = text_format(OPEN_DESCRIPTORS "%d", descriptor), .next = all_files};
    fstat(descriptor, &file->status);
    *map_slot(&file->members, "/") = allocate(1, sizeof(struct member));
    return all_files = file;
}

static void free_attribute(void *pointer)
{
    struct member *attribute = pointer;
    for (uint64_t i = 0; attribute->layout.is_text && i < box_count(&attribute->layout.shape); i++)
        free(((char *const *)attribute->data)[i]);
    free((void *)attribute->data);
    free(attribute);
}

static void free_member(void *pointer)
{
    struct member *member = pointer;
    text_list_free(&member->dimensions);
    map_free(&member->attributes, free_attribute);
    free(member);
}

void memory_file_release(struct memory_file *file)
{
    if (--file->users > 0)
        return;
    struct memory_file **link = &all_files;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    map_free(&file->members, free_member);
    close(file->descriptor);
    free(file->path);
    free(file);
}

const char *memory_file_path(const struct memory_file *file)
{
    return file->path;
}

static bool check_name(const char *name, struct error *error)
{
    return (name && *name && !strchr(name, '/')) ||
           FAIL_USAGE(error, "'%s' cannot be the name of a variable or a dimension",
                      name ? name : "");
}

static bool is_coordinate(const struct member *member, const char *path)
{
    return member->dimensions.count == 1 && strcmp(*member->dimensions.text, path) == 0;
}

/* A dimension that is new is a member without data, until its coordinate is added. */
static bool add_dimension(struct memory_file *file, struct member *member, const char *name,
                          uint64_t length, struct error *error)
{
    text_list_add(&member->dimensions, "/%s", name);
    const char *path = member->dimensions.text[member->dimensions.count - 1];
    struct member **dimension = (struct member **)map_slot(&file->members, path);
    if (*dimension)
        return (is_coordinate(*dimension, path) && *(*dimension)->layout.shape.size == length) ||
               FAIL_USAGE(error,
                          "the dimension %s has %" PRIu64
                          " steps, but another of that name is there",
                          name, length);
    *dimension = allocate(1, sizeof **dimension);
    (*dimension)->layout = layout_of_numbers(DTYPE_FLOAT32, &(struct box){1, {0}, {length}});
    (*dimension)->layout.is_unwritten = true;
    text_list_add(&(*dimension)->dimensions, "%s", path);
    return true;
}

bool memory_file_add(struct memory_file *file, const char *name, const struct layout *layout,
                     const void *data, const char *const *dimensions, struct error *error)
{
    if (!check_name(name, error))
        return false;
    char *path = text_format("/%s", name);
    struct member *member = allocate(1, sizeof *member);
    bool ok = true;
    *member = (struct member){*layout, .data = data};
    for (int d = 0; ok && dimensions && d < layout->shape.ndim; d++)
        ok = check_name(dimensions[d], error) &&
             add_dimension(file, member, dimensions[d], layout->shape.size[d], error);
    struct member *known = map_get(&file->members, path);
    ok = ok && (!known || (known->layout.is_unwritten && is_coordinate(member, path)) ||
                FAIL_USAGE(error, "there is a variable or a dimension called %s already", name));
    if (ok)
        *map_slot(&file->members, path) = member;
    if (!ok || known)
        free_member(ok ? known : member);
    free(path);
    return ok;
}

bool memory_file_set(struct memory_file *file, const char *variable, const char *name,
                     const struct layout *layout, const void *data, struct error *error)
{
    char *path = text_format("/%s", variable ? variable : "");
    struct member *owner = map_get(&file->members, path);
    free(path);
    if (!owner)
        return FAIL_USAGE(error, "there is no variable %s", variable);
    if (map_get(&owner->attributes, name))
        return FAIL_USAGE(error, "the attribute %s is set already", name);
    const uint64_t count = box_count(&layout->shape);
    void *copy = allocate(count, layout->item_bytes);
    if (count > 0)
        memcpy(copy, data, count * layout->item_bytes);
    for (uint64_t i = 0; layout->is_text && i < count; i++)
        ((char **)copy)[i] = text_copy(((char **)copy)[i]);
    struct member *attribute = *map_slot(&owner->attributes, name) = allocate(1, sizeof *attribute);
    *attribute = (struct member){*layout, .data = copy};
    return true;
}

static struct memory_file *file_with(const struct stat *status)
{
    struct memory_file *file = all_files;
    while (file && (file->status.st_dev != status->st_dev || file->status.st_ino != status->st_ino))
        file = file->next;
    return file;
}

static bool recognises(int descriptor, const struct stat *status, const char *head)
{
    (void)descriptor, (void)head;
    return file_with(status) != NULL;
}

static bool open_file(struct file *file, struct error *error)
{
    struct memory_file *own = file->handle = file_with(&file->status);
    if (!own)
        return FAIL(error, "the dataset is closed");
    own->users++;
    return true;
}

static void close_file(struct file *file)
{
    if (file->handle)
        memory_file_release(file->handle);
    close(file->descriptor);
}

static const struct map *members_of(const struct file *file)
{
    return &((const struct memory_file *)file->handle)->members;
}

static const struct member *member_of(const struct variable *variable)
{
    return map_get(members_of(variable->file), variable->path);
}

static enum link link_at(struct file *file, const char *path, char **target)
{
    (void)target;
    return map_get(members_of(file), path) ? LINK_DIRECT : LINK_ABSENT;
}

static bool list(struct variable *root, struct text_list *names, struct error *error)
{
    (void)error;
    for (const struct map_entry *member = members_of(root->file)->first; member;
         member = member->next)
        if (member->key[1])
            text_list_add(names, "%s", member->key + 1);
    return true;
}

static bool find(struct variable *variable, struct error *error)
{
    const struct member *member = member_of(variable);
    if (variable->field || !member)
        return FAIL(error, "there is no such variable");
    variable->kind = variable->path[1] ? VARIABLE_ARRAY : VARIABLE_GROUP;
    variable->address = (uintptr_t)member;
    variable->layout = member->layout;
    variable->is_dimension = is_coordinate(member, variable->path);
    variable->is_bare = member->layout.is_unwritten;
    for (const struct map_entry *entry = members_of(variable->file)->first; entry->value != member;
         entry = entry->next)
        variable->dimension_number++;
    for (const struct map_entry *attribute = member->attributes.first; attribute;
         attribute = attribute->next)
        variable_add_attribute(variable, attribute->key);
    return true;
}

static void copy_box(const struct member *member, const struct box *box, const struct box *outer,
                     void *data)
{
    if (member->data)
        box_copy(box, member->layout.item_bytes, &member->layout.shape, member->data, outer, data);
    else
        box_fill(box, member->layout.type, 0, outer, data);
}

static void take_values(const struct member *member, const struct box *box, struct values *values)
{
    const uint64_t count = box_count(box);
    void *data = allocate(count, member->layout.item_bytes);
    if (count > 0)
        copy_box(member, box, box, data);
    values->kind = VALUES_STRINGS;
    for (uint64_t i = 0; member->layout.is_text && i < count; i++)
        values_add_text(values, ((char **)data)[i], strlen(((char **)data)[i]));
    if (!member->layout.is_text)
        values_set_numbers(values, member->layout.type, data, count);
    free(data);
}

static bool read_attribute(struct variable *variable, struct attribute *attribute,
                           struct error *error)
{
    const struct member *stored = map_get(&member_of(variable)->attributes, attribute->name);
    (void)error;
    attribute->shape = stored->layout.shape;
    take_values(stored, &attribute->shape, &attribute->values);
    return true;
}

static void name_axes(struct variable *variable)
{
    const struct text_list *paths = &member_of(variable)->dimensions;
    for (size_t d = 0; d < paths->count; d++)
        variable->axis[d].dimension_path = text_copy(paths->text[d]);
}

static bool read_box(const struct variable *variable, enum dtype type, const struct box *box,
                     const struct box *outer, void *data, struct error *error)
{
    if (type != variable->layout.type)
        return FAIL(error, "an array in memory is read only in its own type");
    copy_box(member_of(variable), box, outer, data);
    for (struct runs run = runs_of(box, box, outer); variable->layout.is_text && runs_next(&run);)
        for (char **text = (char **)data + run.to; text < (char **)data + run.to + run.length;
             text++)
            *text = text_copy(*text);
    return true;
}

static bool read_values(struct variable *variable, const struct box *box, struct values *values,
                        struct error *error)
{
    (void)error;
    take_values(member_of(variable), box, values);
    return true;
}

const struct format format_memory = {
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
