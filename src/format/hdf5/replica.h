/* Making the objects of a new file like those of a file of any format. From HDF5 they keep their
 * exact types, whatever those are, and their references lead to the copies of what they led to. */
#pragma once

#include "src/core/view.h"
#include "src/format/hdf5/new_file.h"

/* Start from a zeroed one with a file. */
struct replica {
    struct new_file *file;
    struct map paths; /* of the copies, by the identity of their originals */
    bool is_cut;      /* so references to regions no longer hold */
};

void replica_free(struct replica *replica);

/* The bytes before the HDF5 in the root's file, such as MATLAB's header. */
uint64_t replica_user_block(const struct variable *root);

/* Makes a group or a named type, or takes the root. */
bool replica_add_object(struct replica *replica, const char *path, struct variable *original,
                        struct error *error);

/* A soft link, or a hard one to a path of the new file. */
bool replica_add_link(struct replica *replica, const char *path, const char *target, bool is_hard,
                      struct error *error);

bool replica_copy_external_link(struct replica *replica, const struct file *from, const char *path,
                                struct error *error);

struct replica_terms {
    bool keeps_type;    /* and its fill value; otherwise the layout gives those */
    bool keeps_filters; /* likewise */
    bool has_fixed_place;
};

/* As new_variable_create. */
struct new_variable *replica_add_array(struct replica *replica, const char *path,
                                       struct variable *original, const struct layout *layout,
                                       struct replica_terms terms, struct error *error);

/* Once all objects are there. They come in the order in which they were made, and include those
 * that make dimensions. `lost` has names to leave out, with blanks between. */
bool replica_copy_attributes(struct replica *replica, struct variable *original,
                             struct new_variable *copy, const char *lost, struct error *error);

/* For an original in HDF5, whose type the copy has. The second function moves its chunks as they
 * are stored, so the copy must have its shape, chunks and filters too. */
bool replica_copy_elements(struct replica *replica, struct variable *original,
                           const struct view *view, struct new_variable *copy, struct error *error);
bool replica_copy_chunks(struct variable *original, struct new_variable *copy, uint64_t *chunks,
                         struct error *error);
