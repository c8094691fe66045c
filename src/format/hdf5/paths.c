#include "src/format/hdf5/paths.h"

#include <inttypes.h>
#include <stdlib.h>

uint64_t h5_address(hid_t object)
{
    hobj_ref_t address = 0;
    H5Rcreate(&address, object, ".", H5R_OBJECT, -1);
    return address;
}

/* A search of one group, whose path ends in a slash, or with "" of the whole file. */
struct search {
    struct h5_file *file;
    const char *group;
};

static void **slot_for(const struct search *search, uint64_t address)
{
    char *key = text_format("%" PRIx64 "%s", address, search->group);
    void **slot = map_slot(&search->file->paths, key);
    free(key);
    return slot;
}

/* Of several links to one object, the first that is listed gives the path. */
static herr_t note_path(hid_t group, const char *name, const H5L_info_t *info, void *data)
{
    const struct search *search = data;
    hobj_ref_t address;
    void **path =
        info->type == H5L_TYPE_HARD && H5Rcreate(&address, group, name, H5R_OBJECT, -1) >= 0
            ? slot_for(search, address)
            : NULL;
    if (path && !*path)
        *path = text_format("%s%s", *search->group ? search->group : "/", name);
    return 0;
}

/* The root is noted with each search, and so shows that it has been made. */
static const char *find(struct search search, uint64_t address)
{
    const hid_t id = search.file->id;
    void **root = slot_for(&search, h5_address(id));
    if (!*root) {
        *root = text_copy("/");
        if (*search.group)
            H5Literate_by_name(id, search.group, H5_INDEX_NAME, H5_ITER_INC, NULL, note_path,
                               &search, H5P_DEFAULT);
        else
            H5Lvisit(id, H5_INDEX_NAME, H5_ITER_INC, note_path, &search);
    }
    return *slot_for(&search, address);
}

const char *h5_path_at(const struct variable *near, uint64_t address)
{
    char *group = text_format("%.*s", (int)(basename(near->path) - near->path), near->path);
    const char *path = find((struct search){near->file->handle, group}, address);
    free(group);
    return path ? path : find((struct search){near->file->handle, ""}, address);
}
