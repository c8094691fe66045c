#include "src/format/hdf5/library.h"

#include "src/core/process.h"
#include "src/format/lock.h"

#include <stdio.h>
#include <stdlib.h>

static hid_t half_type, file_access;

static H5AC_cache_config_t metadata_cache(size_t bytes)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(file_access, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = bytes;
    return cache;
}

/* A thread-safe build has this setting per thread. */
static void h5_silence(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static void claim_library(void)
{
    /* Locks break read-only opens on Lustre and NFS. Unlike H5Pset_file_locking, the variable also
     * reaches the files that the library opens by itself. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    /* The library's exit handler crashes on a file that failed to close. */
    H5dont_atexit();
}

static void make_constants(void)
{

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

/* How the thread had errors reported. */
static _Thread_local struct {
    bool is_known;
    H5E_auto2_t report;
    void *data;
} found;

void h5_enter(void)
{
    if (!file_access && process_is_ours())
        claim_library();
    found.is_known = H5Eget_auto2(H5E_DEFAULT, &found.report, &found.data) >= 0;
    h5_silence();
    if (!file_access)
        make_constants();
}

void h5_leave(void)
{
    if (found.is_known)
        H5Eset_auto2(H5E_DEFAULT, found.report, found.data);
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
    formats_lock();
    h5_silence();
}

void h5_unlock(void)
{
    H5Eclear2(H5E_DEFAULT);
    formats_unlock();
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
    else if (strstr(error->text, "already open for write") ||
             strstr(error->text, "temporarily unavailable"))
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

hid_t h5_space(const struct box *outer, const struct box *part)
{
    hsize_t extent[MAX_NDIM], start[MAX_NDIM], size[MAX_NDIM];
    struct box inside = box_project(part, outer, 0);
    h5_sizes(outer->size, outer->ndim, extent);
    h5_sizes(inside.start, outer->ndim, start);
    h5_sizes(inside.size, outer->ndim, size);
    hid_t space = H5Screate_simple(outer->ndim, extent, NULL);
    if (!box_equal(outer, part))
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, size, NULL);
    return space;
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

char *h5_name(ssize_t (*get)(hid_t, char *, size_t), hid_t id)
{
    ssize_t length = get(id, NULL, 0);
    char *name = allocate(length > 0 ? length + 1 : 1, 1);
    if (length > 0)
        get(id, name, length + 1);
    return name;
}
