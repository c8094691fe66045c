#include "src/storage/input.h"

#include "src/storage/catalog.h"
#include "src/storage/conventions.h"
#include "src/storage/decoder.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* To decode, the library holds the stored chunk and a buffer that grows by doubling. */
enum { LIBRARY_CHUNKS = 3 };

/* A link may have led to another file. Sharing the library's descriptor means that both read the
 * same one, whatever happens to its name. */
static bool find_descriptor(struct input *input, struct error *error)
{
    hid_t file = H5Iget_file_id(input->dataset);
    void *handle = NULL;
    bool ok =
        H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 || FAIL_H5(error, "cannot read it");
    if (ok)
        input->descriptor = *(int *)handle;
    h5_close(file);
    return ok;
}

static bool is_readable(const struct layout *layout, struct error *error)
{
    if (!layout->numeric)
        return FAIL(error,
                    "its type is %s, which is not numeric: cudist reads integers and floats of up "
                    "to 64 bits, so save the numbers as a dataset of their own",
                    layout->type_name);
    bool huge = layout_bytes(layout, &layout->shape) > MAX_ARRAY_BYTES ||
                layout_bytes(layout, &layout->chunk) > MAX_ARRAY_BYTES;
    for (int d = 0; d < layout->shape.rank; d++)
        huge |= layout->shape.size[d] > MAX_ARRAY_BYTES;
    return !huge || FAIL(error, "its shape %s is past the limit of %s for an array",
                         box_describe(&layout->shape).text, text_size(MAX_ARRAY_BYTES).text);
}

static bool describe(struct input *input, const struct input_options *options, struct error *error)
{
    struct encoding *encoding = &input->encoding;
    if (!layout_read(input->dataset, &input->layout, error) || !is_readable(&input->layout, error))
        return false;
    encoding->type = input->layout.type;
    encoding->nan_missing = options->skip_nan && dtype_is_float(encoding->type);
    return (options->raw || conventions_read(input->dataset, encoding, error)) &&
           slice_apply(&options->slice, &input->layout.shape, &input->region, error) &&
           sources_find(input->dataset, &input->region, &input->sources, error) &&
           find_descriptor(input, error);
}

bool input_open(struct input *input, const char *operand, const struct input_options *options,
                struct error *error)
{
    input->name = operand_input(operand);
    return catalog_open(input->name.file, &input->name.dataset, &input->dataset, error) &&
           (describe(input, options, error) || FAIL_IN_INPUT(error, input));
}

void input_close(struct input *input)
{
    chunks_close(&input->chunks);
    sources_free(&input->sources);
    h5_close(input->memory_type);
    h5_close(input->dataset);
    operand_free(&input->name);
}

static void prepare_contiguous(struct input *input)
{
    const struct layout *layout = &input->layout;
    uint64_t bytes = layout_bytes(layout, &layout->shape);
    input->offset = H5Dget_offset(input->dataset);
    if (input->offset < INT64_MAX - bytes && H5Dget_storage_size(input->dataset) == bytes)
        input->path = READ_CONTIGUOUS;
}

static void prepare_chunked(struct input *input, bool fast, size_t budget)
{
    const struct layout *layout = &input->layout;
    size_t chunk_bytes = layout_bytes(layout, &layout->chunk);
    /* The library reads part of a large unfiltered chunk without holding all of it. */
    if (layout->filters == 0 && chunk_bytes > budget / 8)
        return;
    input->unit = layout->chunk;
    if (!fast || !decoder_knows(layout)) {
        input->shared_bytes = LIBRARY_CHUNKS * chunk_bytes;
        return;
    }
    size_t index_limit = budget / 16;
    input->path = READ_CHUNKS;
    input->reader_bytes = decoder_bytes(layout);
    /* Checking the index takes as much memory as a reader, which a job that is about to be refused
     * does not have. */
    chunks_open(&input->chunks, input->dataset, input->descriptor, layout, &input->region,
                input->reader_bytes < budget ? index_limit : 0);
    input->shared_bytes = input->chunks.index.bytes;
}

/* Tiles follow the sources' chunks, on the guess that sources are stacked along the first axes.
 * A wrong guess costs only time. */
static void prepare_virtual(struct input *input)
{
    const struct box *chunk = &input->sources.chunk;
    input->unit.rank = input->layout.shape.rank;
    for (int d = 0, from = chunk->rank - input->unit.rank; d < input->unit.rank; d++, from++)
        input->unit.size[d] = from < 0 ? 1 : chunk->size[from];
    input->shared_bytes = saturated_product(LIBRARY_CHUNKS, input->sources.chunk_bytes);
}

void input_prepare(struct input *input, const struct input_options *options, size_t budget)
{
    const struct layout *layout = &input->layout;
    bool fast = layout->standard_type && !options->library_only;
    /* Every path delivers a standard type in the file's byte order. */
    input->memory_type =
        layout->standard_type ? H5Dget_type(input->dataset) : H5Tcopy(h5_native(layout->type));
    if (layout->storage == STORAGE_CHUNKED)
        prepare_chunked(input, fast, budget);
    else if (layout->storage == STORAGE_CONTIGUOUS && fast)
        prepare_contiguous(input);
    else if (input->sources.chunk_bytes > 0)
        prepare_virtual(input);
}

const char *input_path_name(const struct input *input)
{
    return input->path == READ_LIBRARY ? "H5Dread" : "fast";
}

struct input_identity input_identify(const struct input *input)
{
    enum { SAMPLES = 3, SAMPLE_BYTES = 4096 };
    const struct stat *status = &input->sources.file[0].status;
    /* Whole seconds, since that is all that the clients of some file systems agree on. */
    struct input_identity identity = {
        status->st_size, status->st_mtime, input->encoding.type, 0, {0}};
    memcpy(identity.size, input->layout.shape.size, sizeof identity.size);
    for (int i = 0; i < SAMPLES; i++) {
        char sample[SAMPLE_BYTES];
        off_t offset = MAX(status->st_size - SAMPLE_BYTES, 0) / (SAMPLES - 1) * i;
        ssize_t bytes = pread(input->descriptor, sample, sizeof sample, offset);
        identity.sample = libdeflate_crc32((uint32_t)identity.sample, sample, MAX(bytes, 0));
    }
    return identity;
}
