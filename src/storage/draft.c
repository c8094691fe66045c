#include "src/storage/draft.h"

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

bool draft_may_publish(const struct draft *draft, struct error *error)
{
    struct stat status;
    if (!*draft->temporary || lstat(draft->target, &status) < 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "%s exists and is not a regular file", draft->target);
    return draft->replace ||
           FAIL(error, "%s exists; --force replaces the whole file", draft->target);
}

/* Beside the target, so that renaming stays within one file system. */
static bool name_temporary(struct draft *draft)
{
    enum { KEPT_OF_NAME = 200 };
    const char *slash = strrchr(draft->target, '/');
    int kept = (int)(slash ? slash + 1 - draft->target : 0) + KEPT_OF_NAME;
    uint32_t tag;
    return getrandom(&tag, sizeof tag, 0) == sizeof tag &&
           snprintf(draft->temporary, PATH_MAX, "%.*s.cudist-partial-%08x", kept, draft->target,
                    tag) < PATH_MAX;
}

static bool create(struct draft *draft, const char *target, struct error *error)
{
    struct stat status;
    if (lstat(target, &status) < 0 && errno != ENOENT)
        return FAIL(error, "%s: %s", target, strerror(errno));
    if (lstat(target, &status) < 0 || !S_ISLNK(status.st_mode) || !realpath(target, draft->target))
        snprintf(draft->target, PATH_MAX, "%s", target);
    if (!*target || !name_temporary(draft))
        return FAIL(error, "'%s' cannot be the name of an output", target);
    if (!draft_may_publish(draft, error))
        return false;
    cleanup_track(draft->temporary);
    int descriptor = open(draft->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return FAIL(error, "%s: cannot create it: %s", target, strerror(errno));
    /* A private file stays private when it is replaced. */
    if (stat(draft->target, &status) == 0)
        fchmod(descriptor, (status.st_mode & 0777) | S_IRUSR | S_IWUSR);
    close(descriptor);
    return true;
}

static void forget(struct draft *draft)
{
    cleanup_forget(draft->temporary);
    *draft->temporary = '\0';
}

bool draft_create(struct draft *draft, const char *target, bool replace, struct error *error)
{
    *draft = (struct draft){.replace = replace};
    bool ok = create(draft, target, error);
    if (!ok)
        forget(draft);
    return ok;
}

/* Makes the new name last. Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path)
{
    char *copy = text_format("%s", path);
    int descriptor = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    free(copy);
}

bool draft_publish(struct draft *draft, struct error *error)
{
    if (!*draft->temporary)
        return true;
    /* link() never replaces a file that another job has just made, and unlike RENAME_NOREPLACE it
     * works on NFS and Lustre. */
    if (draft->replace || link(draft->temporary, draft->target) < 0) {
        if (!draft_may_publish(draft, error))
            return false;
        if (rename(draft->temporary, draft->target) < 0)
            return FAIL(error, "%s: cannot put it in place: %s", draft->target, strerror(errno));
    }
    draft_discard(draft);
    sync_folder(draft->target);
    return true;
}

void draft_discard(struct draft *draft)
{
    if (*draft->temporary) {
        unlink(draft->temporary);
        forget(draft);
    }
}
