#include "src/format/file.h"

#include "src/format/classic/classic.h"
#include "src/format/hdf5/hdf5.h"
#include "src/format/memory/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first that recognises a file reads it. HDF5 takes any regular file, since its mark need not
 * come first. */
static const struct format *const formats[] = {&format_memory, &format_classic, &format_hdf5};

void formats_enter(void)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->enter)
            formats[i]->enter();
}

void formats_leave(void)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->leave)
            formats[i]->leave();
}

static void free_variable(void *pointer)
{
    struct variable *variable = pointer;
    if (variable->file->format->release)
        variable->file->format->release(variable);
    for (struct attribute *one = variable->attribute;
         one < variable->attribute + variable->attributes; one++) {
        values_free(&one->values);
        free(one->name);
        free(one->text);
    }
    for (int d = 0; variable->axis && d < MAX_NDIM; d++) {
        free(variable->axis[d].dimension_path);
        free(variable->axis[d].label);
    }
    text_list_free(&variable->links);
    text_list_free(&variable->fields);
    free(variable->attribute);
    free(variable->axis);
    free(variable->definition);
    free(variable->field);
    free(variable->path);
    free(variable);
}

static void release_kept(void *variable)
{
    if (((struct variable *)variable)->is_kept)
        free_variable(variable);
    else
        variable_close(variable);
}

void file_close(struct file *file)
{
    if (!file || --file->users > 0)
        return;
    map_free(&file->kept, release_kept);
    map_free(&file->lists, text_list_delete);
    file->format->close(file);
    free(file->path);
    free(file);
}

void open_files_close(struct open_files *files)
{
    for (size_t i = 0; i < COUNT_OF(files->recent); i++)
        file_close(files->recent[i]);
    *files = (struct open_files){0};
}

/* Replaces a format's reason where the file's first bytes give a better one. */
static void explain(const char *head, const struct stat *status, struct error *error)
{
    static const struct {
        const char *magic, *meaning;
    } kinds[] = {
        {"\x0e\x03\x13\x01", "this is an HDF4 file; convert it with h4toh5"},
        {"\x1f\x8b", "this is a gzip file, not HDF5; unpack it with gunzip"},
        {"MATLAB 5", "this MATLAB file is not HDF5; save it with -v7.3"},
        {"version https://git-lfs", "this is a Git LFS pointer, not HDF5; run: git lfs pull"},
    };
    if (status->st_size == 0)
        error_set(error, STATUS_FAILED, "not an HDF5 or netCDF file: it is empty");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(head, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            error_set(error, STATUS_FAILED, "%s", kinds[i].meaning);
}

static struct file *open_anew(const char *path, struct error *error)
{
    /* Not blocking, because opening a pipe waits for a writer. */
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    char head[33] = "";
    const bool opens =
        descriptor >= 0 && fstat(descriptor, &status) == 0 &&
        (!S_ISREG(status.st_mode) || pread(descriptor, head, sizeof head - 1, 0) >= 0);
    size_t row = 0;
    while (opens && row < COUNT_OF(formats) && !formats[row]->recognises(descriptor, &status, head))
        row++;
    if (!opens || row == COUNT_OF(formats)) {
        error_set(error, STATUS_FAILED, "%s: %s", path,
                  !opens ? strerror(errno)
                  : S_ISDIR(status.st_mode)
                      ? "not a regular file but a folder; name its files, as in 'FOLDER/*.nc'"
                      : "not a regular file");
        close(descriptor);
        return NULL;
    }
    struct file *file = allocate(1, sizeof *file);
    *file = (struct file){formats[row], text_copy(path), descriptor, status, .users = 1};
    if (file->format->open(file, error))
        return file;
    explain(head, &status, error);
    error_prefix(error, "%s", path);
    file_close(file);
    return NULL;
}

struct file *file_open(struct open_files *shared, const char *path, struct error *error)
{
    if (!shared)
        return open_anew(path, error);
    struct file **recent = shared->recent;
    size_t i = 0;
    while (i + 1 < COUNT_OF(shared->recent) && recent[i] && strcmp(recent[i]->path, path) != 0)
        i++;
    struct file *file =
        recent[i] && strcmp(recent[i]->path, path) == 0 ? recent[i] : open_anew(path, error);
    if (!file)
        return NULL;
    if (file != recent[i])
        file_close(recent[i]);
    for (; i > 0; i--)
        recent[i] = recent[i - 1];
    recent[0] = file;
    file->users++;
    return file;
}

enum link file_link(struct file *file, const char *path, char **target)
{
    char *own = NULL;
    const enum link link = file->format->link(file, path, &own);
    if (target)
        *target = own;
    else
        free(own);
    return link;
}

struct variable *variable_hold(struct variable *variable)
{
    if (variable) {
        variable->users++;
        variable->file->users++;
    }
    return variable;
}

void variable_close(struct variable *variable)
{
    if (!variable)
        return;
    struct file *file = variable->file;
    if (--variable->users == 0 && !variable->is_kept)
        free_variable(variable);
    file_close(file);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct attribute *)a)->name, ((const struct attribute *)b)->name);
}

struct variable *variable_open(struct file *file, const char *path, const char *field,
                               struct error *error)
{
    struct variable *variable = field ? NULL : map_get(&file->kept, path);
    struct error ignored;
    if (variable)
        return variable_hold(variable);
    variable = allocate(1, sizeof *variable);
    *variable = (struct variable){file, text_copy(path), text_copy(field), .kind = VARIABLE_ARRAY};
    const bool found = file->format->find(variable, error ? error : &ignored);
    if (variable->attributes > 0)
        qsort(variable->attribute, variable->attributes, sizeof *variable->attribute, by_name);
    variable_hold(variable);
    if (!found)
        variable_close(variable);
    return found ? variable : NULL;
}

char *file_stored_path(struct file *file, const char *shown)
{
    const char *name = basename(shown);
    char *renamed = text_format("%.*s" NOT_A_COORDINATE "%s", (int)(name - shown), shown, name);
    if (!map_get(&file->kept, renamed) && file_link(file, renamed, NULL) == LINK_ABSENT)
        memcpy(renamed, shown, strlen(shown) + 1);
    return renamed;
}

struct variable *variable_open_shown(struct file *file, const char *path, const char *field,
                                     struct error *error)
{
    char *stored = file_stored_path(file, path);
    struct variable *variable = variable_open(file, stored, field, error);
    free(stored);
    return variable;
}

bool variable_check(const struct variable *variable, struct error *error)
{
    char fields[1024] = "";
    if (variable->kind != VARIABLE_ARRAY)
        return FAIL(error, "this is a group, not a dataset; cudist ls lists the file's datasets");
    text_append_list(fields, sizeof fields, &variable->fields, SIZE_MAX);
    return (variable->field || !*fields ||
            FAIL(error,
                 "its type is compound, which is not numeric; name a numeric field as "
                 "DATASET.FIELD: %s",
                 fields)) &&
           layout_check(&variable->layout, error);
}

/* One of its own must not count as a user of the file, which could then never close. */
struct variable *file_keep(struct file *file, const char *path)
{
    struct variable *variable = map_get(&file->kept, path);
    if (variable || !(variable = variable_open(file, path, NULL, NULL)))
        return variable;
    *map_slot(&file->kept, path) = variable;
    variable->is_kept = variable->file == file;
    variable->users -= variable->is_kept;
    file->users -= variable->is_kept;
    return variable;
}

struct variable *variable_group(struct variable *variable)
{
    char *path = text_format("%.*s", MAX((int)(basename(variable->path) - variable->path) - 1, 1),
                             variable->path);
    struct variable *group = path[1] ? variable_open(variable->file, path, NULL, NULL)
                                     : variable_hold(file_keep(variable->file, "/"));
    free(path);
    return group;
}

bool variable_list(struct variable *group, struct text_list *names, struct error *error)
{
    struct error ignored;
    const bool ok = group && group->kind == VARIABLE_GROUP &&
                    group->file->format->list(group, names, error ? error : &ignored);
    text_list_sort(names);
    return ok;
}

char *path_within(const char *group, const char *name)
{
    return text_format("%s/%s", strcmp(group, "/") == 0 ? "" : group, name);
}

struct phrase variable_identity(const struct variable *variable)
{
    const struct stat *file = &variable->file->status;
    struct phrase identity;
    snprintf(identity.text, sizeof identity.text, "%ju %ju %" PRIu64, (uintmax_t)file->st_dev,
             (uintmax_t)file->st_ino, variable->address);
    return identity;
}

bool variables_are_one(const struct variable *a, const struct variable *b)
{
    return a && b && strcmp(variable_identity(a).text, variable_identity(b).text) == 0;
}

uint64_t variable_piece_elements(const struct variable *variable)
{
    const struct layout *layout = &variable->layout;
    return MAX(MAX(MIB / MAX(layout->item_bytes, 1), 1),
               layout->filters > 0 ? box_count(&layout->chunk) : 0);
}

/* A library spends some kilobytes on each chunk that one read touches. */
static struct grid pieces_of(const struct variable *variable, const struct box *box)
{
    enum { CHUNKS_PER_READ = 256 };
    const struct layout *layout = &variable->layout;
    const uint64_t elements = variable_piece_elements(variable);
    if (layout->storage != STORAGE_CHUNKED || box_count(&layout->chunk) > elements)
        return grid_of_slabs(box, elements);
    struct grid chunks = grid_over(box, &layout->chunk);
    struct box in_chunks = {.ndim = box->ndim}, piece = chunks.first;
    memcpy(in_chunks.size, chunks.along, sizeof chunks.along);
    struct grid groups =
        grid_of_slabs(&in_chunks, MIN(elements / box_count(&layout->chunk), CHUNKS_PER_READ));
    for (int d = 0; d < piece.ndim; d++)
        piece.size[d] *= groups.first.size[d];
    return grid_over(box, &piece);
}

bool variable_read(const struct variable *variable, const struct box *box, void *data,
                   struct error *error)
{
    if (box_count(box) == 0)
        return true;
    const struct grid pieces = pieces_of(variable, box);
    bool ok = true;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        ok =
            variable->file->format->read(variable, variable->layout.type, &piece, box, data, error);
    }
    return ok;
}
