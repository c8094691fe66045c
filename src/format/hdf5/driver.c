#include "src/format/hdf5/driver.h"

#include "src/core/memory.h"
#include "src/format/io.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct open_file {
    H5FD_t base;
    struct driver *driver;
};

/* Stands for the bytes of a chunk that is only indexed. */
static const char NOT_TO_BE_WRITTEN;

static struct driver *driver_of(const H5FD_t *file)
{
    return ((const struct open_file *)file)->driver;
}

/* In the form in which the library's own drivers quote the system. */
static herr_t fail(const char *reason)
{
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_WRITEERROR,
             "error message = '%s'", reason);
    return -1;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t most)
{
    (void)name, (void)flags, (void)most;
    struct open_file *file = allocate(1, sizeof *file);
    file->driver = *(struct driver *const *)H5Pget_driver_info(access);
    return &file->base;
}

static herr_t close_file(H5FD_t *file)
{
    free(file);
    return 0;
}

static haddr_t find_room(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, hsize_t bytes)
{
    struct driver *driver = driver_of(file);
    (void)transfer;
    if ((kind != H5FD_MEM_DRAW && kind != H5FD_MEM_GHEAP) || driver->writes_attribute)
        return space_for_metadata(&driver->space, bytes);
    if (driver->chosen > 0)
        return driver->chosen;
    return space_for_data(&driver->space, bytes,
                          bytes >= driver->alignment ? MAX(driver->alignment, 1) : 1, 0);
}

static haddr_t get_end(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return driver_of(file)->space.end;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    driver_of(file)->space.end = end;
    return 0;
}

static herr_t get_descriptor(H5FD_t *file, hid_t access, void **descriptor)
{
    (void)access;
    *descriptor = &driver_of(file)->descriptor;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return lseek(driver_of(file)->descriptor, 0, SEEK_END);
}

/* What lies past the end of the file reads as zeros. */
static herr_t read_bytes(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                         size_t bytes, void *data)
{
    const haddr_t size = get_size(file, kind);
    struct error error;
    (void)transfer;
    memset(data, 0, bytes);
    return io_read(driver_of(file)->descriptor, data, MIN(bytes, size - MIN(size, offset)), offset,
                   &error)
               ? 0
               : fail(error.text);
}

static herr_t write_bytes(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                          size_t bytes, const void *data)
{
    struct error error;
    (void)kind, (void)transfer;
    if (data != &NOT_TO_BE_WRITTEN)
        return io_write(driver_of(file)->descriptor, data, bytes, offset, &error)
                   ? 0
                   : fail(strerror(errno));
    driver_of(file)->indexed = offset;
    return 0;
}

static herr_t set_size(H5FD_t *file, hid_t transfer, hbool_t is_closing)
{
    (void)transfer, (void)is_closing;
    return ftruncate(driver_of(file)->descriptor, (off_t)driver_of(file)->space.end) == 0
               ? 0
               : fail(strerror(errno));
}

/* It claims none of the library's features, so that nothing is merged into larger reads, writes or
 * allocations, which could reach into another rank's pages. */
void driver_use(struct driver *driver, hid_t access)
{
    static const H5FD_class_t class = {
#if H5_VERSION_GE(1, 13, 2)
        .version = H5FD_CLASS_VERSION,
        .value = H5_VFD_RESERVED + 1,
#endif
        .name = "cudist",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .fapl_size = sizeof(void *),
        .open = open_file,
        .close = close_file,
        .alloc = find_room,
        .get_eoa = get_end,
        .set_eoa = set_end,
        .get_eof = get_size,
        .get_handle = get_descriptor,
        .read = read_bytes,
        .write = write_bytes,
        .truncate = set_size,
        /* Room that a string has left is never offered to a chunk. */
        .fl_map = {H5FD_MEM_SUPER, H5FD_MEM_SUPER, H5FD_MEM_SUPER, H5FD_MEM_DRAW, H5FD_MEM_GHEAP,
                   H5FD_MEM_SUPER, H5FD_MEM_SUPER},
    };
    /* It stays registered, since the library still uses a class after it has let go of it. */
    static hid_t id;
    if (id <= 0)
        id = H5FDregister(&class);
    H5Pset_driver(access, id, &driver);
}

/* The library asks the driver for room unless it has freed some data before. So cudist writes no
 * chunk twice, and replaces no long attribute. */
bool driver_index_chunk(struct driver *driver, hid_t dataset, const hsize_t *start,
                        uint32_t skipped, size_t bytes, uint64_t offset)
{
    driver->chosen = offset;
    const bool ok =
        H5Dwrite_chunk(dataset, H5P_DEFAULT, skipped, start, bytes, &NOT_TO_BE_WRITTEN) >= 0;
    driver->chosen = 0;
    return ok &&
           (driver->indexed == offset || fail("HDF5 has not put a chunk where it was told") == 0);
}
