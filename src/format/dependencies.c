#include "src/format/dependencies.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

void dependencies_add_file(struct dependencies *files, const char *path, const struct stat *status,
                           bool holds_data)
{
    files->file = array_with_room(files->file, files->count, sizeof *files->file);
    files->file[files->count++] = (struct dependency){text_copy(path), *status, holds_data};
}

static bool add_file(struct dependencies *files, const char *path, bool holds_data,
                     struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    dependencies_add_file(files, path, &status, holds_data);
    return true;
}

static bool add_external(struct dependencies *files, const struct variable *variable,
                         struct error *error)
{
    bool ok = true;
    uint64_t bytes;
    char *path;
    for (int i = 0; ok && (path = variable->file->format->external_file(variable, i, &bytes));
         i++) {
        ok = add_file(files, path, true, error);
        if (!ok)
            text_append(error->text, sizeof error->text,
                        "; run from its folder, or set HDF5_EXTFILE_PREFIX='${ORIGIN}'");
        else if ((uint64_t)files->file[files->count - 1].status.st_size < bytes)
            ok = FAIL(error, "%s is truncated: it should have %" PRIu64 " bytes", path, bytes);
        free(path);
    }
    return ok || FAIL_WITHIN(error, "its external storage");
}

bool dependencies_add(struct dependencies *files, const struct variable *variable,
                      struct error *error)
{
    struct error ignored;
    for (size_t i = 0; i < variable->links.count; i++)
        add_file(files, variable->links.text[i], false, &ignored);
    dependencies_add_file(files, variable->file->path, &variable->file->status, true);
    return variable->layout.storage != STORAGE_EXTERNAL || add_external(files, variable, error);
}

void status_mark_as_remote(struct stat *status)
{
    status->st_ino = 0;
}

static bool is_remote(const struct stat *status)
{
    return status->st_ino == 0;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct dependency *)a)->path, ((const struct dependency *)b)->path);
}

void dependencies_drop_repeats(struct dependencies *files)
{
    size_t kept = 1;
    qsort(files->file, files->count, sizeof *files->file, by_path);
    for (struct dependency *file = files->file + 1; file < files->file + files->count; file++) {
        struct dependency *last = &files->file[kept - 1];
        if (by_path(file, last) == 0) {
            last->holds_data |= file->holds_data;
            free(file->path);
        } else {
            files->file[kept++] = *file;
        }
    }
    files->count = kept;
}

bool file_unchanged(const char *path, const struct stat *before, const struct stat *now,
                    struct error *error)
{
    const bool same = is_remote(before) ||
                      (same_file(before, now) && now->st_mtim.tv_nsec == before->st_mtim.tv_nsec);
    return (same && now->st_size == before->st_size &&
            now->st_mtim.tv_sec == before->st_mtim.tv_sec) ||
           FAIL(error, "%s was changed or replaced while it was being read", path);
}

bool dependencies_unchanged(const struct dependencies *files, struct error *error)
{
    for (const struct dependency *file = files->file; file < files->file + files->count; file++) {
        struct stat now = {0};
        if (!file->holds_data || is_remote(&file->status))
            continue;
        stat(file->path, &now);
        if (!file_unchanged(file->path, &file->status, &now, error))
            return false;
    }
    return true;
}

bool dependencies_include(const struct dependencies *files, const struct stat *file)
{
    for (size_t i = 0; i < files->count; i++) {
        struct stat status = files->file[i].status;
        if (is_remote(&status))
            stat(files->file[i].path, &status);
        if (same_file(&status, file))
            return true;
    }
    return false;
}

void dependencies_evict(const struct dependencies *files)
{
    for (size_t i = 0; i < files->count; i++) {
        int descriptor = open(files->file[i].path, O_RDONLY | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        /* Only clean pages can be dropped. */
        fdatasync(descriptor);
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        close(descriptor);
    }
}

/* GPFS and BeeGFS have caches of their own, and some kernels count no reads from NFS. */
bool dependencies_reads_are_counted(const struct dependencies *files)
{
    enum { GPFS_MAGIC = 0x47504653, BEEGFS_MAGIC = 0x19830326 };
    for (size_t i = 0; i < files->count; i++) {
        struct statfs system;
        if (statfs(files->file[i].path, &system) < 0 || system.f_type == NFS_SUPER_MAGIC ||
            system.f_type == GPFS_MAGIC || system.f_type == BEEGFS_MAGIC)
            return false;
    }
    return true;
}

void dependencies_free(struct dependencies *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->file[i].path);
    free(files->file);
    *files = (struct dependencies){0};
}
