/* Writing an HDF5 file that netCDF-4 can read. It needs no parallel HDF5: one rank calls these. The
 * file owns its variables, and every function that fails says why. */
#pragma once

#include "src/core/box.h"
#include "src/format/format.h"

struct new_file {
    int64_t handle;       /* positive while it is open */
    struct map variables; /* and groups, by path */
    struct new_variable *first_open;
};

/* A dataset, or a group. */
struct new_variable {
    struct new_file *file;
    char *path;
    struct box shape;
    bool is_dimension;
    char *source;     /* null, or what its maker wants to know it again by; the file frees it */
    struct map texts; /* its attributes by name, with their text or "" */

    int64_t handle; /* positive until the next new_file_settle */
    struct new_variable *next_open;
    struct new_variable *dimension[MAX_NDIM]; /* that are still to be written down */
    struct dimension_user {
        uint64_t address;
        int axis;
    } * user;
    size_t users;
};

/* With `aligns`, large datasets start on a page. Discard or close it after a failure too. */
bool new_file_create(struct new_file *file, const char *path, bool aligns, struct error *error);

/* Completes the variables that were made or changed since the last call. */
bool new_file_settle(struct new_file *file, struct error *error);

/* Each does nothing for a file that is not open. */
bool new_file_close(struct new_file *file, struct error *error);
void new_file_discard(struct new_file *file);
bool new_file_has(const struct new_file *file, const char *path);

/* A variable that was made earlier, or null. */
struct new_variable *new_file_variable(const struct new_file *file, const char *path);

/* For the root, or a group that a variable's path has made. */
struct new_variable *new_file_group(struct new_file *file, const char *path);

/* Of the layout it takes the type, the shape, the unlimited axes, the fill value, any chunk, and
 * the filters shuffle and gzip. Null after a failure. With `has_fixed_place`, the elements get
 * their room in the file at once and are left to be written there directly. */
struct new_variable *new_variable_create(struct new_file *file, const char *path,
                                         const struct layout *layout, bool has_fixed_place,
                                         struct error *error);

/* Where such a variable starts in the file, or with a chunk where that does. */
bool new_variable_offset(struct new_variable *variable, const struct box *chunk, uint64_t *offset,
                         struct error *error);

/* The elements have the variable's own type. */
bool new_variable_write(struct new_variable *variable, const struct box *box, const void *data,
                        struct error *error);

/* Stores a chunk that has been through its filters. For any thread. */
bool new_variable_store(struct new_variable *variable, const struct box *chunk, const void *data,
                        size_t bytes, struct error *error);

/* A bare one has no coordinate. */
bool new_variable_make_dimension(struct new_variable *variable, bool is_bare, struct error *error);
void new_variable_attach(struct new_variable *variable, int axis, struct new_variable *dimension);

/* These replace an attribute that is there. The first does nothing for a null text, and the last
 * for a type that netCDF lacks. */
bool new_attribute_text(struct new_variable *variable, const char *name, const char *text,
                        struct error *error);
bool new_attribute_number(struct new_variable *variable, const char *name, enum dtype type,
                          uint64_t bits, struct error *error);
bool new_attribute_copy(struct new_variable *variable, const struct attribute *attribute,
                        struct error *error);
