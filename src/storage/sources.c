#include "src/storage/sources.h"

#include "src/core/memory.h"
#include "src/storage/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_VIRTUAL_DEPTH = 8,
    LONGEST_GAP = 32,        /* in a numbered series of sources, that is noticed */
    SPARE_DESCRIPTORS = 256, /* for MPI, CUDA and the output */
};

static bool find(hid_t dataset, const struct box *region, int depth, struct sources *sources,
                 struct error *error);

static bool add_file(struct sources *sources, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    sources->file =
        must_have(reallocarray(sources->file, sources->count + 1, sizeof *sources->file));
    sources->file[sources->count++] = (struct source){text_format("%s", path), status};
    return true;
}

/* The library has already put HDF5_EXTFILE_PREFIX and its ${ORIGIN} into the access list. */
static bool find_external(hid_t dataset, hid_t creation, uint64_t bytes, struct sources *sources,
                          struct error *error)
{
    char prefix[PATH_MAX] = "";
    hid_t access = H5Dget_access_plist(dataset);
    H5Pget_efile_prefix(access, prefix, sizeof prefix);
    h5_close(access);
    bool ok = true;
    for (int i = 0; ok && bytes > 0 && i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        H5Pget_external(creation, i, sizeof name - 1, name, &offset, &size);
        char *path =
            *prefix && *name != '/' ? text_format("%s/%s", prefix, name) : text_format("%s", name);
        uint64_t used = MIN(size, bytes), end = offset + used;
        bytes -= used;
        ok = add_file(sources, path, error);
        if (!ok)
            text_append(error->text, sizeof error->text,
                        "; run from its folder, or set HDF5_EXTFILE_PREFIX='${ORIGIN}'");
        else if ((uint64_t)sources->file[sources->count - 1].status.st_size < end)
            ok = FAIL(error, "%s is truncated: it should have %" PRIu64 " bytes", path, end);
        free(path);
    }
    return ok || FAIL_WITHIN(error, "its external storage");
}

/* Tries the places that the library tries, in its order. The caller frees the result. */
static char *locate_source(const char *virtual_file, const char *name)
{
    if (strcmp(name, ".") == 0)
        return text_format("%s", virtual_file);
    if (*name == '/' && access(name, F_OK) == 0)
        return text_format("%s", name);
    const char *relative = *name == '/' ? strrchr(name, '/') + 1 : name;
    const char *prefixes = getenv("HDF5_VDS_PREFIX");
    char given[PATH_MAX], real[PATH_MAX] = "";
    snprintf(given, sizeof given, "%s", virtual_file);
    const char *origin = dirname(given);
    char *list = text_format("%s:${ORIGIN}:.:%s", prefixes ? prefixes : "",
                             realpath(virtual_file, real) ? dirname(real) : "");
    char *found = NULL;
    for (char *rest = list; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        bool at_origin = strncmp(folder, "${ORIGIN}", 9) == 0;
        found =
            text_format("%s%s/%s", at_origin ? origin : "", folder + (at_origin ? 9 : 0), relative);
        if (!*folder || access(found, F_OK) != 0) {
            free(found);
            found = NULL;
        }
    }
    free(list);
    return found;
}

/* A mapping's names are patterns, in which %b is the number of a block. */
static char *expand(ssize_t (*get)(hid_t, size_t, char *, size_t), hid_t creation, size_t mapping,
                    uint64_t block, bool *numbered)
{
    char pattern[PATH_MAX] = "", name[PATH_MAX] = "";
    get(creation, mapping, pattern, sizeof pattern);
    for (const char *at = pattern; *at; at++) {
        bool escaped = *at == '%' && at[1];
        at += escaped;
        if (escaped && *at == 'b') {
            text_append(name, sizeof name, "%" PRIu64, block);
            *numbered = true;
        } else {
            text_append(name, sizeof name, "%c", *at);
        }
    }
    return text_format("%s", name);
}

/* False if the mapping selects elements past the end of its source. */
static bool source_is_whole(hid_t creation, size_t mapping, hid_t source)
{
    hsize_t first[MAX_RANK], last[MAX_RANK];
    hid_t wanted = H5Pget_virtual_srcspace(creation, mapping), space = H5Dget_space(source);
    struct box shape = h5_shape(space);
    bool whole = true;
    if (H5Sget_select_type(wanted) == H5S_SEL_HYPERSLABS &&
        H5Sget_simple_extent_ndims(wanted) == shape.rank &&
        H5Sget_select_bounds(wanted, first, last) >= 0)
        for (int d = 0; d < shape.rank; d++)
            whole &= last[d] == H5S_UNLIMITED || last[d] < shape.size[d];
    h5_close(space);
    h5_close(wanted);
    return whole;
}

static bool find_source(const char *virtual_file, hid_t creation, size_t mapping, uint64_t block,
                        bool *numbered, int depth, struct sources *sources, struct error *error)
{
    char *name = expand(H5Pget_virtual_filename, creation, mapping, block, numbered);
    char *path = expand(H5Pget_virtual_dsetname, creation, mapping, block, numbered);
    char *located = locate_source(virtual_file, name);
    hid_t file = H5I_INVALID_HID, source = H5I_INVALID_HID;
    bool ok = (located || FAIL(error,
                               "its virtual source file %s is missing; put it beside this file, or "
                               "name its folder in HDF5_VDS_PREFIX",
                               name)) &&
              h5_open_file(located, &file, error);
    if (ok) {
        source = H5Dopen2(file, path, H5P_DEFAULT);
        ok = (source >= 0 || FAIL(error, "its virtual source %s:%s is missing", located, path)) &&
             (source_is_whole(creation, mapping, source) ||
              FAIL(error, "its virtual source %s:%s is smaller than its mapping", located, path)) &&
             find(source, NULL, depth + 1, sources, error);
    }
    h5_close(source);
    h5_close(file);
    free(located);
    free(path);
    free(name);
    return ok;
}

/* The blocks of a mapping that the region needs: none if it lies elsewhere. A mapping without
 * limit decides the dataset's shape, so all of it is needed. */
static uint64_t blocks_needed(hid_t creation, size_t mapping, const struct box *shape,
                              const struct box *region)
{
    hsize_t first[MAX_RANK], last[MAX_RANK], stride[MAX_RANK], count[MAX_RANK], size[MAX_RANK];
    hid_t space = H5Pget_virtual_vspace(creation, mapping);
    uint64_t blocks = H5Sget_select_type(space) != H5S_SEL_NONE;
    if (H5Sget_select_type(space) == H5S_SEL_HYPERSLABS &&
        H5Sget_select_bounds(space, first, last) >= 0) {
        bool regular = H5Sget_regular_hyperslab(space, first, stride, count, size) >= 0;
        for (int d = 0; d < region->rank; d++) {
            if (regular && (count[d] == H5S_UNLIMITED || size[d] == H5S_UNLIMITED)) {
                blocks =
                    first[d] < shape->size[d] ? divide_up(shape->size[d] - first[d], stride[d]) : 1;
                break;
            }
            if (first[d] >= region->start[d] + region->size[d] || last[d] < region->start[d])
                blocks = 0;
        }
    }
    h5_close(space);
    return blocks;
}

/* The library ends a numbered series at its first missing member. */
static bool series_goes_on(const char *file, hid_t creation, size_t mapping, uint64_t end,
                           int depth)
{
    struct sources later = {0};
    struct error ignored;
    bool numbered = true, found = false;
    for (uint64_t block = end + 1; !found && block <= end + LONGEST_GAP; block++)
        found = find_source(file, creation, mapping, block, &numbered, depth, &later, &ignored);
    sources_free(&later);
    return found;
}

static bool find_mapping(const char *file, hid_t creation, size_t mapping, uint64_t blocks,
                         int depth, struct sources *sources, struct error *error)
{
    bool numbered = false;
    for (uint64_t block = 0; block < blocks && (block == 0 || numbered); block++)
        if (!find_source(file, creation, mapping, block, &numbered, depth, sources, error))
            return false;
    return !numbered || !series_goes_on(file, creation, mapping, blocks, depth) ||
           find_source(file, creation, mapping, blocks, &numbered, depth, sources, error);
}

static bool find_virtual(const char *file, hid_t creation, const struct box *shape,
                         const struct box *region, int depth, struct sources *sources,
                         struct error *error)
{
    size_t mappings = 0;
    if (depth == MAX_VIRTUAL_DEPTH)
        return FAIL(error, "its virtual sources are nested more than %d deep, or in a cycle",
                    depth);
    H5Pget_virtual_count(creation, &mappings);
    for (size_t mapping = 0; mapping < mappings; mapping++) {
        uint64_t blocks = blocks_needed(creation, mapping, shape, region ? region : shape);
        if (!find_mapping(file, creation, mapping, blocks, depth, sources, error) &&
            (region || depth > 0))
            return false;
    }
    return true;
}

/* A null region is the whole dataset. At depth 0 it also passes over missing sources. */
static bool find(hid_t dataset, const struct box *region, int depth, struct sources *sources,
                 struct error *error)
{
    struct layout layout;
    char *file = h5_name(H5Fget_name, dataset);
    hid_t creation = H5Dget_create_plist(dataset);
    bool ok = add_file(sources, file, error) && layout_read(dataset, &layout, error);
    if (ok && depth > 0 && layout.filters > 0 &&
        layout_bytes(&layout, &layout.chunk) > sources->chunk_bytes) {
        sources->chunk = layout.chunk;
        sources->chunk_bytes = layout_bytes(&layout, &layout.chunk);
    }
    if (ok && layout.storage == STORAGE_EXTERNAL)
        ok = find_external(dataset, creation, layout_bytes(&layout, &layout.shape), sources, error);
    if (ok && layout.storage == STORAGE_VIRTUAL)
        ok = find_virtual(file, creation, &layout.shape, region, depth, sources, error);
    h5_close(creation);
    free(file);
    return ok;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct source *)a)->path, ((const struct source *)b)->path);
}

/* Many mappings may lead to one file. */
static void drop_repeats(struct sources *sources)
{
    size_t kept = 1;
    qsort(sources->file + 1, sources->count - 1, sizeof *sources->file, by_path);
    for (size_t i = 1; i < sources->count; i++) {
        if (by_path(&sources->file[i], &sources->file[kept - 1]) == 0)
            free(sources->file[i].path);
        else
            sources->file[kept++] = sources->file[i];
    }
    sources->count = kept;
}

bool sources_find(hid_t dataset, const struct box *region, struct sources *sources,
                  struct error *error)
{
    if (!find(dataset, region, 0, sources, error))
        return false;
    drop_repeats(sources);
    return true;
}

bool sources_can_stay_open(size_t virtual_sources, struct error *error)
{
    struct rlimit limit;
    size_t needed = virtual_sources + SPARE_DESCRIPTORS;
    getrlimit(RLIMIT_NOFILE, &limit);
    return virtual_sources == 0 || needed <= limit.rlim_cur ||
           FAIL(error,
                "its virtual sources need ulimit -n %zu, but the limit on open files is %ju; "
                "raise it, or read part with --slice",
                needed, (uintmax_t)limit.rlim_cur);
}

bool sources_unchanged(const struct sources *sources, struct error *error)
{
    for (size_t i = 0; i < sources->count; i++) {
        const struct stat *before = &sources->file[i].status;
        struct stat now;
        if (stat(sources->file[i].path, &now) < 0 || !same_file(before, &now) ||
            now.st_size != before->st_size || now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != before->st_mtim.tv_nsec)
            return FAIL(error, "%s was changed or replaced while it was being read",
                        sources->file[i].path);
    }
    return true;
}

bool sources_include(hid_t dataset, const char *named_file, const char *path)
{
    struct stat status;
    struct sources all = {0};
    struct error ignored;
    bool found = false;
    if (stat(path, &status) < 0)
        return false;
    add_file(&all, named_file, &ignored);
    find(dataset, NULL, 0, &all, &ignored);
    for (size_t i = 0; i < all.count; i++)
        found |= same_file(&all.file[i].status, &status);
    sources_free(&all);
    return found;
}

void sources_evict(const struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        int descriptor = open(sources->file[i].path, O_RDONLY | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        /* Only clean pages can be dropped. */
        fdatasync(descriptor);
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        close(descriptor);
    }
}

void sources_free(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        free(sources->file[i].path);
    free(sources->file);
    *sources = (struct sources){0};
}
