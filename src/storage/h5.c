#include "src/storage/h5.h"

#include "src/core/memory.h"
#include "src/storage/codecs.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static hid_t half_type, file_access;

static H5AC_cache_config_t metadata_cache(size_t bytes)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(file_access, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = bytes;
    return cache;
}

void h5_start(void)
{
    /* Locks break read-only opens on Lustre and NFS. Unlike H5Pset_file_locking, the variable also
     * reaches the files that the library opens by itself. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    /* The library's exit handler crashes on a file that failed to close. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    codecs_register();

    half_type = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(half_type, 15, 10, 5, 0, 10);
    H5Tset_size(half_type, 2);
    H5Tset_ebias(half_type, 15);

    file_access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_sec2(file_access);
    H5AC_cache_config_t cache = metadata_cache(METADATA_CACHE_BYTES);
    H5Pset_mdc_config(file_access, &cache);
    /* Tiles follow the chunks, and each open dataset would get a chunk cache of its own. */
    H5Pset_cache(file_access, 0, 0, 0, 1);
}

hid_t h5_file_access(void)
{
    return file_access;
}

void h5_resize_metadata_cache(hid_t object, size_t bytes)
{
    H5AC_cache_config_t cache = metadata_cache(bytes);
    hid_t file = H5Iget_file_id(object);
    H5Fset_mdc_config(file, &cache);
    h5_close(file);
}

struct phrase h5_version(void)
{
    struct phrase version;
    unsigned major, minor, release;
    H5get_libversion(&major, &minor, &release);
    snprintf(version.text, sizeof version.text, "%u.%u.%u", major, minor, release);
    return version;
}

void h5_lock(void)
{
    pthread_mutex_lock(&library_lock);
    /* A thread-safe build keeps this setting per thread. */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void h5_unlock(void)
{
    H5Eclear2(H5E_DEFAULT);
    pthread_mutex_unlock(&library_lock);
}

void h5_close(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

/* Keeps the innermost reason, apart from the search for plugins, and of a failed system call only
 * the system's words. */
static herr_t keep_reason(unsigned depth, const H5E_error2_t *entry, void *data)
{
    static const char quote[] = "error message = '";
    struct error *error = data;
    (void)depth;
    if (!entry->desc || entry->maj_num == H5E_PLUGIN)
        return 0;
    const char *system = strstr(entry->desc, quote);
    if (system) {
        system += strlen(quote);
        error_set(error, STATUS_FAILED, "%.*s", (int)strcspn(system, "'"), system);
    } else {
        error_set(error, STATUS_FAILED, "%s", entry->desc);
    }
    return 0;
}

void h5_take_reason(struct error *error)
{
    error_set(error, STATUS_FAILED, "HDF5 gives no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_reason, error);
    if (strstr(error->text, "is not registered"))
        text_append(error->text, sizeof error->text,
                    "; install its plugin and name the folder in HDF5_PLUGIN_PATH");
    else if (strstr(error->text, "already open for write"))
        /* The library's advice is h5clear, which harms a file whose writer is still running. */
        error_set(error, STATUS_FAILED,
                  "a program has it open for writing, or ended without closing it; wait until the "
                  "writer has finished");
    else if (strstr(error->text, "version"))
        text_append(error->text, sizeof error->text,
                    "; it is damaged, or needs a cudist built with a newer HDF5 than %s",
                    h5_version().text);
}

hid_t h5_native(enum dtype type)
{
    const hid_t types[DTYPE_COUNT] = {H5T_NATIVE_INT8,   H5T_NATIVE_INT16,  H5T_NATIVE_INT32,
                                      H5T_NATIVE_INT64,  H5T_NATIVE_UINT8,  H5T_NATIVE_UINT16,
                                      H5T_NATIVE_UINT32, H5T_NATIVE_UINT64, half_type,
                                      H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE};
    return types[type];
}

void h5_sizes(const uint64_t *from, int ndim, hsize_t to[MAX_NDIM])
{
    for (int d = 0; d < ndim; d++)
        to[d] = from[d];
}

hid_t h5_space(const struct box *frame, const struct box *part)
{
    hsize_t extent[MAX_NDIM], start[MAX_NDIM], size[MAX_NDIM];
    struct box inside = box_project(part, frame, 0);
    h5_sizes(frame->size, frame->ndim, extent);
    h5_sizes(inside.start, frame->ndim, start);
    h5_sizes(inside.size, frame->ndim, size);
    hid_t space = H5Screate_simple(frame->ndim, extent, NULL);
    if (!box_equal(frame, part))
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, size, NULL);
    return space;
}

hid_t h5_unlimited_space(const struct box *shape, axis_mask unlimited)
{
    hsize_t size[MAX_NDIM], most[MAX_NDIM];
    for (int d = 0; d < shape->ndim; d++) {
        size[d] = shape->size[d];
        most[d] = axis_in(unlimited, d) ? H5S_UNLIMITED : size[d];
    }
    return H5Screate_simple(shape->ndim, size, most);
}

void h5_set_chunk(hid_t creation, const struct box *chunk)
{
    hsize_t size[MAX_NDIM];
    h5_sizes(chunk->size, chunk->ndim, size);
    H5Pset_chunk(creation, chunk->ndim, size);
}

struct box h5_shape(hid_t space)
{
    hsize_t size[MAX_NDIM];
    struct box shape = {.ndim = H5Sget_simple_extent_dims(space, size, NULL)};
    if (shape.ndim < 0 || H5Sget_simple_extent_type(space) == H5S_NULL)
        return (struct box){.ndim = 1};
    for (int d = 0; d < shape.ndim; d++)
        shape.size[d] = size[d];
    return shape;
}

bool h5_selection_bounds(hid_t space, struct box *bounds)
{
    hsize_t first[MAX_NDIM], last[MAX_NDIM];
    *bounds = h5_shape(space);
    if (H5Sget_select_type(space) == H5S_SEL_ALL)
        return true;
    if (H5Sget_select_bounds(space, first, last) < 0)
        return false;
    for (int d = 0; d < bounds->ndim; d++) {
        bounds->start[d] = first[d];
        bounds->size[d] = last[d] - first[d] + 1;
    }
    return true;
}

bool h5_fill(enum dtype type, uint64_t bits, hid_t space, void *data, struct error *error)
{
    uint64_t element;
    element_store(type, bits, &element, 0);
    return H5Dfill(&element, h5_native(type), data, h5_native(type), space) >= 0 ||
           FAIL_H5(error, "cannot fill in what was never written");
}

char *h5_name(ssize_t (*get)(hid_t, char *, size_t), hid_t id)
{
    ssize_t length = get(id, NULL, 0);
    char *name = allocate(length > 0 ? length + 1 : 1, 1);
    if (length > 0)
        get(id, name, length + 1);
    return name;
}

uint64_t h5_address(hid_t object)
{
    hobj_ref_t address = 0;
    H5Rcreate(&address, object, ".", H5R_OBJECT, -1);
    return address;
}

struct phrase h5_identity(hid_t object)
{
    char *file = h5_file_name(object);
    struct stat status = {0};
    struct phrase identity;
    stat(file, &status);
    snprintf(identity.text, sizeof identity.text, "%ju %ju %" PRIu64, (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino, h5_address(object));
    free(file);
    return identity;
}

bool h5_same_object(hid_t a, hid_t b)
{
    return strcmp(h5_identity(a).text, h5_identity(b).text) == 0;
}

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *info, void *names)
{
    (void)group, (void)info;
    text_list_add(names, "%s", name);
    return 0;
}

bool h5_list_links(hid_t location, const char *group, struct text_list *names)
{
    return H5Literate_by_name(location, group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_link, names,
                              H5P_DEFAULT) >= 0;
}

bool h5_is_in_memory(hid_t object)
{
    hid_t file = H5Iget_file_id(object), access = H5Fget_access_plist(file);
    bool is = H5Pget_driver(access) == H5FD_CORE;
    h5_close(access);
    h5_close(file);
    return is;
}

char *h5_file_name(hid_t object)
{
    char *name = h5_name(H5Fget_name, object), *slash = strrchr(name, '/');
    if (slash && h5_is_in_memory(object))
        *slash = '\0';
    return name;
}
