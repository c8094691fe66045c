#include "src/job/scratch.h"

#include "src/cluster/reducing.h"
#include "src/core/cleanup.h"
#include "src/core/memory.h"
#include "src/format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static bool fail(const struct scratch *scratch, struct error *error)
{
    return FAIL(error, "cannot keep a stage's result %s%s: %s",
                scratch->is_in_memory ? "in memory" : "beside ", scratch->file.target,
                strerror(errno));
}

/* Each node has a TMPDIR of its own, so several take the current folder. */
static bool create_file(struct scratch *scratch, const struct team *team, const char *beside,
                        struct error *error)
{
    const char *folder = getenv("TMPDIR");
    char *target = beside ? text_copy(beside)
                          : text_format("%s/cudist-stage", team->nodes > 1     ? "."
                                                           : folder && *folder ? folder
                                                                               : "/tmp");
    const bool ok = temp_file_create(&scratch->file, target, true, error);
    free(target);
    return ok;
}

/* A process that has closed its standard input gets descriptor 0, which here means none. */
static int above_zero(int descriptor)
{
    if (descriptor != 0)
        return descriptor;
    const int other = fcntl(0, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(0);
    return other;
}

bool scratch_create(struct scratch *scratch, const struct team *team, bool in_memory,
                    const char *beside, struct error *error)
{
    *scratch = (struct scratch){.is_in_memory = in_memory};
    if (!in_memory) {
        if (!team_agree(team, team->rank != 0 || create_file(scratch, team, beside, error), error))
            return false;
        team_broadcast(team, &scratch->file, sizeof scratch->file);
        cleanup_track(scratch->file.temporary);
    }
    scratch->descriptor = above_zero(in_memory ? memfd_create("cudist-stage", MFD_CLOEXEC)
                                               : open(scratch->file.temporary, O_RDWR | O_CLOEXEC));
    const bool ok = team_agree(team, scratch->descriptor >= 0 || fail(scratch, error), error);
    if (team->nodes == 1)
        temp_file_discard(&scratch->file);
    return ok;
}

/* Each rank has written its own parts, and has zeros in place of the others'. */
static bool merge_copies(const struct scratch *scratch, const struct team *team,
                         struct error *error)
{
    const uint64_t bytes =
        roundup(team_max(team, (uint64_t)lseek(scratch->descriptor, 0, SEEK_END)), sizeof(int64_t));
    char *data =
        ftruncate(scratch->descriptor, (off_t)bytes) < 0
            ? MAP_FAILED
            : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, scratch->descriptor, 0);
    const bool ok = team_agree(team, data != MAP_FAILED || fail(scratch, error), error);
    if (ok)
        team_reduce(team, (int64_t *)data, bytes / sizeof(int64_t), BY_OR);
    for (uint64_t done = 0; ok && done < bytes; done += GIB)
        team_broadcast(team, data + done, MIN(bytes - done, GIB));
    if (data != MAP_FAILED)
        munmap(data, bytes);
    return ok;
}

/* A network file system shows another node's writes only to whoever opens the file after them. */
bool scratch_share(struct scratch *scratch, const struct team *team, struct error *error)
{
    if (scratch->is_in_memory)
        return team->ranks == 1 || merge_copies(scratch, team, error);
    if (!team_agree(team,
                    team->nodes == 1 || fsync(scratch->descriptor) == 0 || fail(scratch, error),
                    error))
        return false;
    if (team->nodes == 1)
        return true;
    close(scratch->descriptor);
    scratch->descriptor = above_zero(open(scratch->file.temporary, O_RDWR | O_CLOEXEC));
    return team_agree(team, scratch->descriptor >= 0 || fail(scratch, error), error);
}

char *scratch_path(const struct scratch *scratch)
{
    return text_format(OPEN_DESCRIPTORS "%d", scratch->descriptor);
}

void scratch_close(struct scratch *scratch)
{
    if (scratch->descriptor > 0)
        close(scratch->descriptor);
    temp_file_discard(&scratch->file);
}
