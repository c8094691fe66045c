#include "src/format/io.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static bool transfer(bool writing, int descriptor, char *data, size_t bytes, uint64_t offset,
                     struct error *error)
{
    while (bytes > 0) {
        ssize_t moved = writing ? pwrite(descriptor, data, bytes, (off_t)offset)
                                : pread(descriptor, data, bytes, (off_t)offset);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved == 0 && !writing)
            return FAIL(error, "the file is truncated: it ends before byte %" PRIu64, offset + 1);
        if (moved <= 0)
            return FAIL(error, "cannot %s: %s", writing ? "write" : "read",
                        strerror(moved < 0 ? errno : ENOSPC));
        data += moved;
        bytes -= moved;
        offset += moved;
    }
    return true;
}

bool io_read(int descriptor, void *data, size_t bytes, uint64_t offset, struct error *error)
{
    return transfer(false, descriptor, data, bytes, offset, error);
}

bool io_write(int descriptor, const void *data, size_t bytes, uint64_t offset, struct error *error)
{
    return transfer(true, descriptor, (char *)data, bytes, offset, error);
}
