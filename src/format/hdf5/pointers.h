/* Making the references in a copy lead to the copies of their objects. */
#pragma once

#include "src/format/format.h"

#include <hdf5.h>

/* In `paths`, by the identity of their originals: that of the copy of the object at an address of
 * the file of `near`. Null if there is none. */
const char *h5_copy_at(const struct map *paths, const struct variable *near, uint64_t address);

struct redirection {
    const struct variable *owner; /* of the elements */
    hid_t new_file;
    const struct map *paths;
    bool refuses_regions;
};

/* Makes the references among so many elements lead to the copies. One to an object that has no copy
 * becomes null. */
bool h5_redirect(const struct redirection *redirection, hid_t type, void *data, uint64_t count,
                 struct error *error);
