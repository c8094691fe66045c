#include "src/write/temp_file.h"

#include "src/core/cleanup.h"
#include "src/core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

bool temp_file_may_publish(const struct temp_file *temp_file, struct error *error)
{
    struct stat status;
    if (!*temp_file->temporary || lstat(temp_file->target, &status) < 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "%s exists and is not a regular file", temp_file->target);
    return temp_file->replace ||
           FAIL(error, "%s exists; --force replaces the whole file", temp_file->target);
}

/* Beside the target, so that renaming stays within one file system. */
static bool name_temporary(struct temp_file *temp_file)
{
    enum { KEPT_OF_NAME = 200 };
    const char *slash = strrchr(temp_file->target, '/');
    int kept = (int)(slash ? slash + 1 - temp_file->target : 0) + KEPT_OF_NAME;
    uint32_t tag;
    return getrandom(&tag, sizeof tag, 0) == sizeof tag &&
           snprintf(temp_file->temporary, PATH_MAX, "%.*s.cudist-partial-%08x", kept,
                    temp_file->target, tag) < PATH_MAX;
}

static bool create(struct temp_file *temp_file, const char *target, struct error *error)
{
    struct stat status;
    if (lstat(target, &status) < 0 && errno != ENOENT)
        return FAIL(error, "%s: %s", target, strerror(errno));
    if (lstat(target, &status) < 0 || !S_ISLNK(status.st_mode) ||
        !realpath(target, temp_file->target))
        snprintf(temp_file->target, PATH_MAX, "%s", target);
    if (!*target || !name_temporary(temp_file))
        return FAIL(error, "'%s' cannot be the name of an output", target);
    if (!temp_file_may_publish(temp_file, error))
        return false;
    const int descriptor = cleanup_create(temp_file->temporary);
    if (descriptor < 0)
        return FAIL(error, "%s: cannot create it: %s", target, strerror(errno));
    /* A private file stays private when it is replaced. */
    if (stat(temp_file->target, &status) == 0)
        fchmod(descriptor, (status.st_mode & 0777) | S_IRUSR | S_IWUSR);
    close(descriptor);
    return true;
}

static void forget(struct temp_file *temp_file)
{
    cleanup_forget(temp_file->temporary);
    *temp_file->temporary = '\0';
}

bool temp_file_create(struct temp_file *temp_file, const char *target, bool replace,
                      struct error *error)
{
    *temp_file = (struct temp_file){.replace = replace};
    bool ok = create(temp_file, target, error);
    if (!ok)
        forget(temp_file);
    return ok;
}

/* Makes the new name last. Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path)
{
    char *copy = text_copy(path);
    int descriptor = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    free(copy);
}

bool temp_file_publish(struct temp_file *temp_file, struct error *error)
{
    if (!*temp_file->temporary)
        return true;
    /* link() never replaces a file that another job has just made, and unlike RENAME_NOREPLACE it
     * works on NFS and Lustre. */
    if (temp_file->replace || link(temp_file->temporary, temp_file->target) < 0) {
        if (!temp_file_may_publish(temp_file, error))
            return false;
        if (rename(temp_file->temporary, temp_file->target) < 0)
            return FAIL(error, "%s: cannot put it in place: %s", temp_file->target,
                        strerror(errno));
    }
    temp_file_discard(temp_file);
    sync_folder(temp_file->target);
    return true;
}

void temp_file_discard(struct temp_file *temp_file)
{
    if (*temp_file->temporary) {
        unlink(temp_file->temporary);
        forget(temp_file);
    }
}
