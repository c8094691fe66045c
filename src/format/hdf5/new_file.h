/* Writing an HDF5 file that netCDF-4 can read. It needs no parallel HDF5: one rank calls these. The
 * file owns its variables, and every function that fails says why. */
#pragma once

#include "src/core/box.h"
#include "src/format/format.h"
#include "src/format/hdf5/driver.h"

struct new_file {
    int64_t handle;       /* positive while it is open */
    struct map variables; /* and groups, by path */
    struct new_variable *first_open;
    struct driver *driver;
};

/* A dataset, or a group. */
struct new_variable {
    struct new_file *file;
    char *path;
    struct box shape, chunk; /* the second has no axes if it is contiguous */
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

/* The descriptor is of an empty file, and stays the caller's. HDF5 leaves the first `user_block`
 * bytes to the caller too. Discard or close the file after a failure too. */
bool new_file_create(struct new_file *file, int descriptor, uint64_t user_block,
                     struct error *error);

/* Keeps room before the data that comes next, for metadata that will come after it. The second
 * function gives what the index of a variable's chunks can need. */
void new_file_expect_metadata(struct new_file *file, uint64_t bytes);
uint64_t new_file_index_bytes(int ndim, uint64_t chunks);

/* Where a rank is to write so many bytes of chunks. For any thread. */
uint64_t new_file_room_for_chunks(struct new_file *file, uint64_t bytes, int rank);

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

/* Of the layout it takes the type, the shape, the unlimited axes, the fill value, the chunk and the
 * filters. Null after a failure. */
struct new_variable *new_variable_create(struct new_file *file, const char *path,
                                         const struct layout *layout, bool has_fixed_place,
                                         struct error *error);

/* Gives a variable of numbers that was made with `has_fixed_place` its room in the file, to be
 * written directly. */
void new_variable_allocate(struct new_variable *variable);

/* Where such a variable starts in the file, or with a chunk where that does. */
bool new_variable_offset(struct new_variable *variable, const struct box *chunk, uint64_t *offset,
                         struct error *error);

/* The boxes in which to write all of it: a chunk must not be written twice. */
struct grid new_variable_pieces(const struct new_variable *variable, size_t item_bytes);

/* The elements have the variable's own type. */
bool new_variable_write(struct new_variable *variable, const struct box *box, const void *data,
                        struct error *error);

/* Records where a chunk lies that the caller writes, within new_file_room_for_chunks. For any
 * thread. */
bool new_variable_index(struct new_variable *variable, const struct box *chunk,
                        struct stored_chunk stored, struct error *error);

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
