#include "src/format/hdf5/hdf5.h"

#include "src/core/process.h"
#include "src/format/hdf5/attributes.h"
#include "src/format/hdf5/chunks.h"
#include "src/format/hdf5/driver.h"
#include "src/format/hdf5/elements.h"
#include "src/format/hdf5/filters.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/paths.h"
#include "src/format/hdf5/storage.h"
#include "src/format/hdf5/types.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct phrase format_hdf5_version(void)
{
    return h5_version();
}

static int threads_inside;

static void enter(void)
{
    h5_enter();
    if (threads_inside++ == 0 && process_is_ours())
        h5_filters_register();
}

static void leave(void)
{
    if (--threads_inside == 0)
        h5_filters_take_back();
    h5_leave();
}

/* The library crashes if it runs out of memory while it opens a file. */
static bool has_memory_to_open(void)
{
    void *volatile room = malloc(8 * MIB);
    bool has = room != NULL;
    free(room);
    return has;
}

/* Sharing the library's descriptor means that both read the same file, whatever happens to its
 * name. */
static bool adopt_file(struct file *file, hid_t id, struct error *error)
{
    struct h5_file *own = file->handle = allocate(1, sizeof *own);
    void *descriptor;
    own->id = id;
    if (id < 0 || H5Fget_vfd_handle(id, H5P_DEFAULT, &descriptor) < 0)
        return FAIL_H5(error, "cannot open it as HDF5");
    /* The library shares a file within a process, and what a writer holds back is not on the disk.
     */
    unsigned intent = 0;
    if (H5Fget_intent(id, &intent) >= 0 && intent & H5F_ACC_RDWR)
        return FAIL(error, "this program has it open for writing; close it first");
    file->descriptor = *(int *)descriptor;
    fstat(file->descriptor, &file->status);
    own->is_netcdf = H5Aexists(id, "_NCProperties") > 0;
    return true;
}

/* The library's own driver opens no file that has no name. */
static bool open_descriptor(struct file *file, struct error *error)
{
    struct driver *driver = allocate(1, sizeof *driver);
    const hid_t access = H5Pcopy(h5_file_access());
    driver->descriptor = file->descriptor;
    driver_use(driver, access);
    const bool ok = adopt_file(file, H5Fopen(file->path, H5F_ACC_RDONLY, access), error);
    ((struct h5_file *)file->handle)->driver = driver;
    h5_close(access);
    return ok;
}

static bool open_file(struct file *file, struct error *error)
{
    const bool is_descriptor = strncmp(file->path, OPEN_DESCRIPTORS, strlen(OPEN_DESCRIPTORS)) == 0,
               has_memory = has_memory_to_open();
    if (!is_descriptor || !has_memory)
        close(file->descriptor);
    if (!has_memory)
        return FAIL(error, "cannot open it: out of memory");
    h5_lock();
    const bool ok =
        is_descriptor
            ? open_descriptor(file, error)
            : adopt_file(file, H5Fopen(file->path, H5F_ACC_RDONLY, h5_file_access()), error);
    h5_unlock();
    return ok || (strstr(error->text, "signature not found") &&
                  FAIL(error, "not an HDF5 or netCDF file"));
}

static void close_file(struct file *file)
{
    struct h5_file *own = file->handle;
    if (own) {
        map_free(&own->paths, free);
        h5_close(own->id);
        if (own->driver)
            close(own->driver->descriptor);
        free(own->driver);
    }
    free(own);
}

static hid_t id_of(const struct file *file)
{
    return ((const struct h5_file *)file->handle)->id;
}

static enum link link_at(struct file *file, const char *path, char **target)
{
    H5L_info_t info;
    const char *other_file, *object;
    if (H5Lexists(id_of(file), path, H5P_DEFAULT) <= 0)
        return LINK_ABSENT;
    if (H5Lget_info(id_of(file), path, &info, H5P_DEFAULT) < 0 || info.type == H5L_TYPE_HARD)
        return LINK_DIRECT;
    char *value = allocate(info.u.val_size + 1, 1);
    H5Lget_val(id_of(file), path, value, info.u.val_size, H5P_DEFAULT);
    const bool is_external =
        info.type == H5L_TYPE_EXTERNAL &&
        H5Lunpack_elink_val(value, info.u.val_size, NULL, &other_file, &object) >= 0;
    *target = is_external ? text_format("%s:%s", other_file, object) : text_copy(value);
    free(value);
    return is_external ? LINK_EXTERNAL : LINK_SOFT;
}

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *info, void *names)
{
    (void)group, (void)info;
    text_list_add(names, "%s", name);
    return 0;
}

static bool list(struct variable *group, struct text_list *names, struct error *error)
{
    unsigned order = 0;
    hid_t creation = H5Gget_create_plist(group->handle);
    H5Pget_link_creation_order(creation, &order);
    h5_close(creation);
    return H5Literate(group->handle,
                      order & H5P_CRT_ORDER_TRACKED ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME,
                      H5_ITER_INC, NULL, add_link, names) >= 0 ||
           FAIL_H5(error, "cannot list what it holds");
}

static herr_t note_link(const char *file, const char *group, const char *target_file,
                        const char *target, unsigned *flags, hid_t file_access, void *links)
{
    (void)group, (void)target_file, (void)target, (void)flags, (void)file_access;
    text_list_add(links, "%s", file);
    return 0;
}

/* The variable then has a file of its own, which closes with it. */
static bool move_to_linked_file(struct variable *variable, struct error *error)
{
    struct file *file = allocate(1, sizeof *file);
    *file = (struct file){&format_hdf5, h5_name(H5Fget_name, variable->handle), .descriptor = -1};
    variable->file = file;
    free(variable->path);
    variable->path = h5_name(H5Iget_name, variable->handle);
    return adopt_file(file, H5Iget_file_id(variable->handle), error);
}

static bool find(struct variable *variable, struct error *error)
{
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(access, note_link, &variable->links);
    variable->handle = H5Oopen(id_of(variable->file), variable->path, access);
    const bool is_open = variable->handle >= 0 || FAIL_H5(error, "cannot open it");
    h5_close(access);
    char *target = NULL;
    if (!is_open && link_at(variable->file, variable->path, &target) == LINK_EXTERNAL)
        text_append(error->text, sizeof error->text, "; it is a link to %s", target);
    free(target);
    if (!is_open || (variable->links.count > 0 && !move_to_linked_file(variable, error)))
        return false;
    const H5I_type_t kind = H5Iget_type(variable->handle);
    variable->kind = kind == H5I_DATASET ? VARIABLE_ARRAY
                     : kind == H5I_GROUP ? VARIABLE_GROUP
                                         : VARIABLE_TYPE;
    variable->address = h5_address(variable->handle);
    if (variable->kind == VARIABLE_TYPE)
        variable->definition = h5_type_definition(variable->handle);
    return (variable->kind != VARIABLE_ARRAY || h5_read_layout(variable, error)) &&
           h5_list_attributes(variable, error);
}

static void release(struct variable *variable)
{
    h5_close(variable->handle);
}

/* The library has already put HDF5_EXTFILE_PREFIX and its ${ORIGIN} into the access list. */
static char *external_file(const struct variable *variable, int number, uint64_t *least_bytes)
{
    char prefix[PATH_MAX] = "", name[PATH_MAX] = "";
    hid_t access = H5Dget_access_plist(variable->handle),
          creation = H5Dget_create_plist(variable->handle);
    uint64_t left = layout_bytes(&variable->layout, &variable->layout.shape), used = 0;
    off_t offset = 0;
    hsize_t size = 0;
    H5Pget_efile_prefix(access, prefix, sizeof prefix);
    for (int i = 0; i <= number; i++) {
        used = left > 0 && H5Pget_external(creation, i, sizeof name - 1, name, &offset, &size) >= 0
                   ? MIN(size, left)
                   : 0;
        left -= used;
    }
    h5_close(creation);
    h5_close(access);
    *least_bytes = offset + used;
    return used == 0                 ? NULL
           : *prefix && *name != '/' ? text_format("%s/%s", prefix, name)
                                     : text_copy(name);
}

static bool recognises(int descriptor, const struct stat *status, const char *head)
{
    (void)descriptor, (void)head;
    return S_ISREG(status->st_mode);
}

const struct format format_hdf5 = {
    .recognises = recognises,
    .enter = enter,
    .leave = leave,
    .open = open_file,
    .close = close_file,
    .link = link_at,
    .list = list,
    .find = find,
    .release = release,
    .read_attribute = h5_read_attribute,
    .name_axes = h5_name_axes,
    .dimension_length = h5_dimension_length,
    .read = h5_read_box,
    .reads_in_library = true,
    .read_values = h5_read_values,
    .chunks = &h5_chunks,
    .external_file = external_file,
};
