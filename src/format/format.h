/* What a format is: a table of functions that show a file as groups, variables and attributes.
 *
 * To add one, give it a folder here that defines a `struct format`, and a row in the table in
 * file.c. The rest of cudist reaches it through file.h, attribute.h, axes.h and access.h. */
#pragma once

#include "src/core/buffer.h"
#include "src/core/map.h"
#include "src/core/memory.h"
#include "src/core/text.h"
#include "src/format/layout.h"
#include "src/format/values.h"

#include <sys/stat.h>

/* What netCDF puts before the name of a variable that has a dimension's name without being its
 * coordinate. */
#define NOT_A_COORDINATE "_nc4_non_coord_"

/* A path within this folder stands for a file that the process has open, and that may have no name.
 */
#define OPEN_DESCRIPTORS "/proc/self/fd/"

/* A file that is open for reading. */
struct file {
    const struct format *format;
    char *path;
    int descriptor;
    struct stat status; /* when it was opened */
    void *handle;       /* the format's */

    int users;
    struct map kept; /* by path: the variables that stay open with it, such as its coordinates */
    struct map
        lists; /* text lists that took a search of the file, by a name that the searcher chose */
};

struct attribute {
    char *name;
    size_t position; /* in the order in which the format has named them */
    bool is_read;    /* the rest is set at first use */
    struct values values;
    struct box shape;
    char *text; /* of strings: all of them, with spaces between */
};

/* What a path in a file leads to. As in netCDF, a group's attributes are those of a variable
 * without elements. */
struct variable {
    struct file *file;      /* that holds it, which a link may make another than was asked */
    char *path;             /* in that file; "/" for its root */
    char *field;            /* of a compound, which then stands for the whole; or null */
    struct text_list links; /* the files whose links led to it */
    uint64_t address;       /* the same for every path to it in its file */
    enum { VARIABLE_ARRAY, VARIABLE_GROUP, VARIABLE_TYPE } kind;

    struct layout layout;      /* of an array */
    struct text_list fields;   /* of a compound */
    char *definition;          /* of an enumeration or a named type, as text */
    bool is_dimension;         /* it is the coordinate of its own first axis, */
    bool is_bare;              /* or only stands for a dimension that has no coordinate */
    uint32_t dimension_number; /* netCDF's, in a format other than HDF5 */
    bool is_netcdf;            /* so netCDF's default fill applies */

    struct attribute *attribute; /* by name */
    size_t attributes;
    struct variable_axis {
        char *dimension_path, *label; /* from the format; each may be null */
        struct variable *dimension;
    } * axis; /* set at first use, as is this: */
    uint64_t dimension_length;

    int64_t handle; /* the format's */
    int users;
    bool is_kept;
};

enum link { LINK_ABSENT, LINK_DIRECT, LINK_SOFT, LINK_EXTERNAL };

struct stored_chunk {
    uint64_t address;
    uint32_t bytes;   /* 0 if the chunk was never written, or only `read` can tell */
    uint32_t skipped; /* a bit for each filter that was not applied */
};

/* For variables whose storage is STORAGE_CHUNKED. */
struct chunk_functions {
    /* The chunk's size in the file, or 0 if it was never written. With a null chunk, that of all.
     */
    uint64_t (*stored_bytes)(const struct variable *variable, const struct box *chunk);
    /* UINT64_MAX if its index cannot be read. */
    uint64_t (*count_written)(const struct variable *variable);

    /* `list` fills in the zeroed index, with an entry for each box of the grid, or returns false.
     * `can_list` says beforehand whether to try. The addresses are in the file's `descriptor`. */
    bool (*can_list)(const struct variable *variable);
    bool (*list)(const struct variable *variable, const struct grid *grid,
                 struct stored_chunk *index);

    /* Reads one stored chunk without an index. Its `bytes` are 0 if nothing was read. */
    struct stored_chunk (*fetch)(const struct variable *variable, const struct box *chunk,
                                 const struct buffer *data);
};

/* Workers call `read`, `stored_bytes` and `fetch` at any time. All else is called by one thread at
 * a time; see lock.h. Members that say so may be null. */
struct format {
    /* Whether an open file or folder is its own. `head` has a regular file's first 32 bytes. */
    bool (*recognises)(int descriptor, const struct stat *status, const char *head);
    void (*enter)(void), (*leave)(void); /* or null; see formats_enter */

    /* Takes over `descriptor`, and may replace it. `close` is called after a failure too. */
    bool (*open)(struct file *file, struct error *error);
    void (*close)(struct file *file);

    /* What a path's last step is. `*target` gets where a soft or external link leads. */
    enum link (*link)(struct file *file, const char *path, char **target);
    /* Adds the names in a group, in the order in which they were made if the file tells that. */
    bool (*list)(struct variable *group, struct text_list *names, struct error *error);
    /* Completes a variable that has its file, path and field, and names its attributes. `release`,
     * which may be null, is called after a failure too. */
    bool (*find)(struct variable *variable, struct error *error);
    void (*release)(struct variable *variable);

    bool (*read_attribute)(struct variable *variable, struct attribute *attribute,
                           struct error *error);
    /* Sets the `dimension_path` and `label` of each axis that has one. */
    void (*name_axes)(struct variable *variable);
    /* Or null: the length of the longest variable along an unlimited dimension, if that is the
     * dimension's. */
    uint64_t (*dimension_length)(struct variable *dimension);

    /* Reads `box` into its place in an array that is stored as `outer`, as `type` in the host's
     * byte order. Text is read as its layout says, and the caller frees strings of any length. */
    bool (*read)(const struct variable *variable, enum dtype type, const struct box *box,
                 const struct box *outer, void *data, struct error *error);
    bool reads_in_library; /* so `read` serves one thread at a time, and converts to any type */
    bool (*read_values)(struct variable *variable, const struct box *box, struct values *values,
                        struct error *error);
    const struct chunk_functions *chunks; /* or null */

    /* Or null: for STORAGE_EXTERNAL, the path of one of the files and the size that it must have.
     * Null past the last. The caller frees it. */
    char *(*external_file)(const struct variable *variable, int number, uint64_t *least_bytes);
};

/* For `find`. */
static inline void variable_add_attribute(struct variable *variable, const char *name)
{
    variable->attribute =
        array_with_room(variable->attribute, variable->attributes, sizeof *variable->attribute);
    variable->attribute[variable->attributes] =
        (struct attribute){.name = text_copy(name), .position = variable->attributes};
    variable->attributes++;
}
