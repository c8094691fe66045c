#include "src/storage/file.h"

#include "src/core/memory.h"
#include "src/storage/dimensions.h"
#include "src/storage/mirror.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Replaces the library's reason where the file's first bytes give a better one. */
static void recognise(int descriptor, struct error *error)
{
    static const struct {
        const char *magic, *meaning;
    } kinds[] = {
        {"\x0e\x03\x13\x01", "this is an HDF4 file; convert it with h4toh5"},
        {"\x1f\x8b", "this is a gzip file, not HDF5; unpack it with gunzip"},
        {"MATLAB 5", "this MATLAB file is not HDF5; save it with -v7.3"},
        {"version https://git-lfs", "this is a Git LFS pointer, not HDF5; run: git lfs pull"},
    };
    char head[32] = "";
    if (pread(descriptor, head, sizeof head - 1, 0) == 0)
        error_set(error, STATUS_FAILED, "not an HDF5 or netCDF file: it is empty");
    else if (strstr(error->text, "signature not found"))
        error_set(error, STATUS_FAILED, "not an HDF5 or netCDF file");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(head, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            error_set(error, STATUS_FAILED, "%s", kinds[i].meaning);
}

/* The library crashes if it runs out of memory while it opens a file. */
static bool has_memory_to_open(void)
{
    void *volatile room = malloc(8 * MIB);
    bool has = room != NULL;
    free(room);
    return has;
}

static bool is_netcdf3(int descriptor)
{
    char head[4] = "";
    return pread(descriptor, head, sizeof head, 0) == sizeof head && strncmp(head, "CDF", 3) == 0 &&
           head[3] < ' ';
}

bool file_open(const char *path, const char *wanted, hid_t *file, struct error *error)
{
    /* Not blocking, because opening a pipe waits for a writer. */
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    *file = H5I_INVALID_HID;
    if (descriptor < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode)) {
        error_set(error, STATUS_FAILED, "not a regular file");
    } else if (!has_memory_to_open()) {
        error_set(error, STATUS_FAILED, "cannot open it: out of memory");
    } else if (is_netcdf3(descriptor)) {
        mirror_open(path, descriptor, wanted ? basename(wanted) : NULL, file, error);
    } else {
        *file = H5Fopen(path, H5F_ACC_RDONLY, h5_file_access());
        if (*file < 0) {
            h5_take_reason(error);
            error_prefix(error, "cannot open it as HDF5");
            recognise(descriptor, error);
        }
    }
    close(descriptor);
    return *file >= 0 || FAIL_WITHIN(error, "%s", path);
}

hid_t file_open_object(hid_t file, const char *path, hid_t access)
{
    const char *name = basename(path);
    char *renamed = text_format("%.*s" NOT_A_COORDINATE "%s", (int)(name - path), path, name);
    bool is_renamed = H5Lexists(file, renamed, H5P_DEFAULT) > 0;
    hid_t object = H5Oopen(file, is_renamed ? renamed : path, access);
    free(renamed);
    return object;
}
