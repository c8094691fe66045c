#include "src/storage/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

void sources_add_file(struct sources *sources, const char *path, const struct stat *status,
                      bool holds_data)
{
    sources->file = array_with_room(sources->file, sources->count, sizeof *sources->file);
    sources->file[sources->count++] = (struct source){text_format("%s", path), *status, holds_data};
}

static bool add_file(struct sources *sources, const char *path, bool holds_data,
                     struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    sources_add_file(sources, path, &status, holds_data);
    return true;
}

static herr_t note_link(const char *file, const char *group, const char *target_file,
                        const char *target, unsigned *flags, hid_t file_access, void *sources)
{
    struct error ignored;
    (void)group, (void)target_file, (void)target, (void)flags, (void)file_access;
    add_file(sources, file, false, &ignored);
    return 0;
}

hid_t sources_following_links(struct sources *sources)
{
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(access, note_link, sources);
    return access;
}

/* The library has already put HDF5_EXTFILE_PREFIX and its ${ORIGIN} into the access list. */
static bool add_external(hid_t dataset, uint64_t bytes, struct sources *sources,
                         struct error *error)
{
    char prefix[PATH_MAX] = "";
    hid_t access = H5Dget_access_plist(dataset), creation = H5Dget_create_plist(dataset);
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
        ok = add_file(sources, path, true, error);
        if (!ok)
            text_append(error->text, sizeof error->text,
                        "; run from its folder, or set HDF5_EXTFILE_PREFIX='${ORIGIN}'");
        else if ((uint64_t)sources->file[sources->count - 1].status.st_size < end)
            ok = FAIL(error, "%s is truncated: it should have %" PRIu64 " bytes", path, end);
        free(path);
    }
    h5_close(creation);
    return ok || FAIL_WITHIN(error, "its external storage");
}

bool sources_add(struct sources *sources, const struct dataset *dataset, struct error *error)
{
    const struct layout *layout = &dataset->layout;
    char *file = h5_file_name(dataset->id);
    bool ok = add_file(sources, file, true, error) &&
              (layout->storage != STORAGE_EXTERNAL ||
               add_external(dataset->id, layout_bytes(layout, &layout->shape), sources, error));
    free(file);
    return ok;
}

void sources_make_hearsay(struct stat *status)
{
    status->st_ino = 0;
}

static bool is_hearsay(const struct stat *status)
{
    return status->st_ino == 0;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct source *)a)->path, ((const struct source *)b)->path);
}

void sources_drop_repeats(struct sources *sources)
{
    size_t kept = 1;
    qsort(sources->file, sources->count, sizeof *sources->file, by_path);
    for (struct source *file = sources->file + 1; file < sources->file + sources->count; file++) {
        struct source *last = &sources->file[kept - 1];
        if (by_path(file, last) == 0) {
            last->holds_data |= file->holds_data;
            free(file->path);
        } else {
            sources->file[kept++] = *file;
        }
    }
    sources->count = kept;
}

bool source_unchanged(const char *path, const struct stat *before, const struct stat *now,
                      struct error *error)
{
    const bool same = is_hearsay(before) ||
                      (same_file(before, now) && now->st_mtim.tv_nsec == before->st_mtim.tv_nsec);
    return (same && now->st_size == before->st_size &&
            now->st_mtim.tv_sec == before->st_mtim.tv_sec) ||
           FAIL(error, "%s was changed or replaced while it was being read", path);
}

bool sources_unchanged(const struct sources *sources, struct error *error)
{
    for (const struct source *file = sources->file; file < sources->file + sources->count; file++) {
        struct stat now = {0};
        if (!file->holds_data || is_hearsay(&file->status))
            continue;
        stat(file->path, &now);
        if (!source_unchanged(file->path, &file->status, &now, error))
            return false;
    }
    return true;
}

bool sources_include(const struct sources *sources, const struct stat *file)
{
    for (size_t i = 0; i < sources->count; i++) {
        struct stat status = sources->file[i].status;
        if (is_hearsay(&status))
            stat(sources->file[i].path, &status);
        if (same_file(&status, file))
            return true;
    }
    return false;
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

/* GPFS and BeeGFS have caches of their own, and some kernels count no reads from NFS. */
bool sources_reads_are_counted(const struct sources *sources)
{
    enum { GPFS_MAGIC = 0x47504653, BEEGFS_MAGIC = 0x19830326 };
    for (size_t i = 0; i < sources->count; i++) {
        struct statfs system;
        if (statfs(sources->file[i].path, &system) < 0 || system.f_type == NFS_SUPER_MAGIC ||
            system.f_type == GPFS_MAGIC || system.f_type == BEEGFS_MAGIC)
            return false;
    }
    return true;
}

void sources_free(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        free(sources->file[i].path);
    free(sources->file);
    *sources = (struct sources){0};
}
