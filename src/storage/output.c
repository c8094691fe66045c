#include "src/storage/output.h"

#include "src/core/cleanup.h"
#include "src/core/dtype.h"
#include "src/storage/attribute.h"
#include "src/storage/catalog.h"
#include "src/storage/coordinates.h"
#include "src/storage/io.h"

#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* Whole pages are quicker to read and write. */
enum { DATA_ALIGNMENT = 4096 };

#define FAIL_IN_OUTPUT(error, output) FAIL_WITHIN(error, "%s", (output)->name.file)

size_t output_item_bytes(const struct output_format *format)
{
    size_t bytes = 1;
    for (int i = 0; i < format->variables; i++)
        bytes = MAX(bytes, dtype_size(format->variable[i].encoding.type));
    return bytes;
}

/* Slabs are large enough that few of their pages are shared, and few enough to be listed quickly by
 * a library that searches its whole index for each. A frame is not cut if that can be helped. */
static uint64_t slab_elements(const struct output_format *format)
{
    enum { MOST_SLABS = 2048 };
    const struct box frame = box_flatten(&format->shape, 1);
    const uint64_t item = output_item_bytes(format), frame_bytes = box_count(&frame) * item;
    const uint64_t bytes = MAX(MAX(4 * MIB, frame_bytes <= 64 * MIB ? frame_bytes : 0),
                               box_count(&format->shape) * item / MOST_SLABS);
    return MIN(bytes, 2 * GIB) / item;
}

void output_begin(struct output *output)
{
    const struct output_format *format = output->format;
    output->slabs =
        grid_of_slabs(&format->shape, format->unlimited ? slab_elements(format) : UINT64_MAX);
    if (format->chunked)
        output->slabs.count = 0;
    output->offset = allocate(output->slabs.count * format->variables + 1, sizeof *output->offset);
}

struct slab output_slab(const struct output *output, int variable, uint64_t element)
{
    const struct grid *slabs = &output->slabs;
    const uint64_t most = box_count(&slabs->first);
    uint64_t row = 1, along = 1; /* the elements and slabs from the axis that is cut inwards */
    for (int d = slabs->region.ndim - 1; d >= 0 && along == 1; d--) {
        row *= slabs->region.size[d];
        along = slabs->along[d];
    }
    const uint64_t number = element % row / most, start = number * most;
    return (struct slab){element - element % row + start, MIN(most, row - start),
                         output->offset[variable * slabs->count + element / row * along + number]};
}

/* Without times, the same command writes the same bytes. netCDF needs the order of creation to
 * open a file for writing. */
static hid_t creation_list(hid_t class)
{
    hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, false);
    H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    return list;
}

static bool create_file(struct output *output, struct error *error)
{
    hid_t creation = creation_list(H5P_FILE_CREATE), access = H5Pcopy(h5_file_access());
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    if (!output->format->chunked)
        H5Pset_alignment(access, DATA_ALIGNMENT, DATA_ALIGNMENT);
    output->file = output->adding
                       ? H5Fopen(output->temp_file.temporary, H5F_ACC_RDWR, access)
                       : H5Fcreate(output->temp_file.temporary, H5F_ACC_TRUNC, creation, access);
    bool ok = output->file >= 0 || FAIL_H5(error, "cannot create it");
    h5_close(access);
    h5_close(creation);
    return ok;
}

static H5T_conv_ret_t abort_conversion(H5T_conv_except_t what, hid_t from, hid_t to, void *source,
                                       void *target, void *data)
{
    (void)what, (void)from, (void)to, (void)source, (void)target, (void)data;
    return H5T_CONV_ABORT;
}

/* The library fills the chunks that it allocates, which would write the whole output twice, unless
 * a write of the whole dataset is why it allocates them. So this begins such a write, one element
 * at a time, and has it fail at the first: a number that no type of an output can hold. */
static void allocate_without_filling(hid_t dataset)
{
    const long double too_large = LDBL_MAX;
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_buffer(transfer, sizeof too_large, NULL, NULL);
    H5Pset_type_conv_cb(transfer, abort_conversion, NULL);
    H5Dwrite(dataset, H5T_NATIVE_LDOUBLE, H5S_ALL, H5S_ALL, transfer, &too_large);
    h5_close(transfer);
}

/* Another program may append records and leave some out. Those read as the fill value, which must
 * then be the marker. */
static bool has_fill_value(const struct output_format *format, const struct encoding *encoding)
{
    return format->unlimited && (encoding_has_missing(encoding) || dtype_is_float(encoding->type));
}

uint64_t output_fill_value(const struct output_format *format, int variable)
{
    const struct encoding *encoding = &format->variable[variable].encoding;
    return has_fill_value(format, encoding) && !encoding_has_missing(encoding)
               ? dtype_default_fill(encoding->type)
               : encoding_filler(encoding);
}

static bool create_dataset(struct output *output, int index, struct error *error)
{
    const struct output_format *format = output->format;
    const struct variable *variable = &format->variable[index];
    char *path = variable->name ? text_format("%s/%s", output->name.dataset, variable->name)
                                : text_format("%s", output->name.dataset);
    hid_t links = H5Pcreate(H5P_LINK_CREATE), creation = creation_list(H5P_DATASET_CREATE);
    hid_t space = h5_unlimited_space(&format->shape, format->unlimited);
    H5Pset_create_intermediate_group(links, true);
    H5Pset_char_encoding(links, H5T_CSET_UTF8);
    const bool fills = has_fill_value(format, &variable->encoding);
    uint64_t fill;
    element_store(variable->encoding.type, output_fill_value(format, index), &fill, 0);
    if (fills)
        H5Pset_fill_value(creation, h5_native(variable->encoding.type), &fill);
    else
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    if (format->chunked || format->unlimited)
        h5_set_chunk(creation, format->chunked ? &format->chunk : &output->slabs.first);
    if (!format->chunked)
        H5Pset_alloc_time(creation, fills ? H5D_ALLOC_TIME_LATE : H5D_ALLOC_TIME_EARLY);
    if (format->chunked && format->gzip_level != NOT_COMPRESSED) {
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, format->gzip_level);
    }
    output->dataset[index] = H5Dcreate2(output->file, path, h5_native(variable->encoding.type),
                                        space, links, creation, H5P_DEFAULT);
    bool ok = output->dataset[index] >= 0 || FAIL_H5(error, "cannot create the dataset %s", path);
    if (ok && fills && !format->chunked)
        allocate_without_filling(output->dataset[index]);
    free(path);
    h5_close(space);
    h5_close(creation);
    h5_close(links);
    return ok;
}

static bool describe_variable(hid_t dataset, const struct variable *variable)
{
    const struct encoding *encoding = &variable->encoding;
    uint64_t filler;
    element_store(encoding->type, encoding_filler(encoding), &filler, 0);
    return (!encoding_has_missing(encoding) ||
            attribute_put(dataset, "_FillValue", h5_native(encoding->type), &filler)) &&
           annotate_values(dataset, &variable->description);
}

static bool describe(struct output *output, const struct origin *origin, struct error *error)
{
    const struct output_format *format = output->format;
    const int version = OUTPUT_FORMAT;
    bool ok =
        output->adding || (attribute_put(output->file, "cudist_format", H5T_NATIVE_INT, &version) &&
                           annotate_file(output->file, origin));
    for (int i = 0; ok && i < format->variables; i++)
        ok = describe_variable(output->dataset[i], &format->variable[i]);
    return (ok || FAIL_H5(error, "cannot write its attributes")) &&
           (!origin->lead || coordinates_write(origin, output->dataset, format->variables,
                                               format->unlimited, output->adding, error));
}

/* After a failed close the library's state is not fit for another try, so each is tried once. */
static bool close_file(struct output *output, struct error *error)
{
    hid_t file = output->file;
    bool ok = true;
    for (int i = 0; i < MAX_VARIABLES; i++) {
        ok = ok && (output->dataset[i] <= 0 || H5Dclose(output->dataset[i]) >= 0);
        output->dataset[i] = 0;
    }
    output->file = 0;
    return file <= 0 || (ok && H5Fclose(file) >= 0) || FAIL_H5(error, "cannot write");
}

static bool find_slabs(struct output *output, int variable, struct error *error)
{
    hid_t dataset = output->dataset[variable];
    for (uint64_t i = 0; i < output->slabs.count; i++) {
        const struct box slab = grid_box(&output->slabs, i);
        haddr_t address = H5Dget_offset(dataset);
        hsize_t start[MAX_NDIM], bytes;
        unsigned skipped;
        h5_sizes(slab.start, slab.ndim, start);
        if (output->format->unlimited)
            H5Dget_chunk_info_by_coord(dataset, start, &skipped, &address, &bytes);
        if (address == HADDR_UNDEF)
            return FAIL_H5(error, "cannot find where its data goes");
        output->offset[variable * output->slabs.count + i] = address;
    }
    return true;
}

/* A full disk is then found at once, and the ranks' writes need not wait for blocks. */
static bool reserve_space(const struct output *output, int index, struct error *error)
{
    const struct output_format *format = output->format;
    const size_t item = dtype_size(format->variable[index].encoding.type);
    const uint64_t count = box_count(&format->shape);
    int descriptor = open(output->temp_file.temporary, O_WRONLY | O_CLOEXEC);
    bool ok = true;
    for (uint64_t done = 0; ok && descriptor >= 0 && done < count;) {
        const struct slab slab = output_slab(output, index, done);
        ok = fallocate(descriptor, 0, (off_t)slab.offset, (off_t)(slab.count * item)) == 0 ||
             (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) ||
             FAIL(error, "cannot write %s: %s", text_size(count * item).text, strerror(errno));
        done += slab.count;
    }
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

/* The last slab of a row may reach past the array's end, where appended records will lie. */
static bool fill_ends_of_slabs(const struct output *output, int index, struct error *error)
{
    const struct encoding *encoding = &output->format->variable[index].encoding;
    const uint64_t most = box_count(&output->slabs.first), item = dtype_size(encoding->type);
    const struct box piece = {1, {0}, {64 * KIB / item}};
    int descriptor = open(output->temp_file.temporary, O_WRONLY | O_CLOEXEC);
    void *data = allocate(*piece.size, item);
    bool ok = true;
    box_fill(&piece, encoding->type, output_fill_value(output->format, index), &piece, data);
    for (uint64_t done = 0; ok && done < box_count(&output->format->shape);) {
        const struct slab slab = output_slab(output, index, done);
        for (uint64_t at = slab.count; ok && at < most; at += *piece.size)
            ok = io_write(descriptor, data, MIN(most - at, *piece.size) * item,
                          slab.offset + at * item, error);
        done += slab.count;
    }
    free(data);
    close(descriptor);
    return ok;
}

/* -o FILE:/NAME reads as if it added to the file, but the whole of that is replaced. A file that
 * cannot be listed has nothing that the user could mean to keep. */
static bool check_other_variables(const struct output *output, struct error *error)
{
    const char *own = output->name.dataset;
    const size_t length = strlen(own) - (own[strlen(own) - 1] == '/');
    struct text_list paths = {0};
    struct error ignored;
    bool ok = true;
    catalog_list(output->name.file, CATALOG_CONTENTS, &paths, &ignored);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = (strncmp(paths.text[i], own, length) == 0 && strchr("/", paths.text[i][length])) ||
             FAIL(error,
                  "%s also has %s, which would be lost: an output replaces a whole file. Write to "
                  "another, or remove this one first",
                  output->name.file, paths.text[i]);
    text_list_free(&paths);
    return ok;
}

bool output_create(struct output *output, bool replace, const struct origin *origin,
                   struct error *error)
{
    for (int i = 0; i < origin->inputs; i++)
        if (input_depends_on(&origin->input[i], output->name.file))
            return FAIL(error, ALSO_AN_INPUT, output->name.file);
    if (!output->adding && replace && output->names_dataset &&
        !check_other_variables(output, error))
        return false;
    if (!output->adding && !temp_file_create(&output->temp_file, output->name.file, replace, error))
        return false;
    const int variables = output->format->variables;
    bool ok = create_file(output, error);
    for (int i = 0; ok && i < variables; i++)
        ok = create_dataset(output, i, error);
    ok = ok && describe(output, origin, error);
    if (ok && !output->format->chunked) {
        for (int i = 0; ok && i < variables; i++)
            ok = find_slabs(output, i, error);
        ok = ok && close_file(output, error);
        for (int i = 0; ok && i < variables; i++)
            ok = reserve_space(output, i, error) && fill_ends_of_slabs(output, i, error);
    }
    return ok || FAIL_IN_OUTPUT(error, output);
}

bool output_attach(struct output *output, struct error *error)
{
    cleanup_track(output->temp_file.temporary);
    if (output->format->chunked && output->file <= 0)
        return true;
    output->descriptor = open(output->temp_file.temporary, O_WRONLY | O_CLOEXEC);
    return output->descriptor >= 0 ||
           FAIL(error, "%s: %s; an output must be on a file system that all ranks share",
                output->name.file, strerror(errno));
}

bool output_write(const struct output *output, const void *data, size_t bytes, uint64_t offset,
                  struct error *error)
{
    return io_write(output->descriptor, data, bytes, offset, error) ||
           FAIL_IN_OUTPUT(error, output);
}

static bool store_chunk(const struct output *output, const struct grid *grid, const void *data,
                        struct packet_header header, struct error *error)
{
    struct box chunk = grid_whole_box(grid, header.place);
    hsize_t start[MAX_NDIM];
    h5_sizes(chunk.start, chunk.ndim, start);
    h5_lock();
    bool ok = H5Dwrite_chunk(output->dataset[header.variable], H5P_DEFAULT, 0, start, header.bytes,
                             data) >= 0 ||
              FAIL_H5(error, "cannot write");
    h5_unlock();
    return ok || FAIL_IN_OUTPUT(error, output);
}

bool output_store(const struct output *output, const void *packet, size_t bytes,
                  struct error *error)
{
    const struct output_format *format = output->format;
    struct grid grid =
        format->chunked ? grid_over(&format->shape, &format->chunk) : (struct grid){0};
    bool ok = true;
    for (const char *at = packet, *end = at + bytes; ok && at < end;) {
        struct packet_header header;
        memcpy(&header, at, sizeof header);
        at += sizeof header;
        ok = format->chunked ? store_chunk(output, &grid, at, header, error)
                             : output_write(output, at, header.bytes, header.place, error);
        at += header.bytes;
    }
    return ok;
}

bool output_sync(struct output *output, struct error *error)
{
    int descriptor = output->descriptor;
    if (!close_file(output, error))
        return FAIL_IN_OUTPUT(error, output);
    if (descriptor <= 0)
        return true;
    bool ok = fsync(descriptor) == 0;
    if (ok) {
        output->descriptor = 0;
        ok = close(descriptor) == 0;
    }
    return ok || FAIL(error, "%s: cannot write: %s", output->name.file, strerror(errno));
}

void output_close(struct output *output)
{
    if (output->descriptor > 0)
        close(output->descriptor);
    for (int i = 0; i < MAX_VARIABLES; i++)
        h5_close(output->dataset[i]);
    h5_close(output->file);
    operand_free(&output->name);
    free(output->offset);
}
