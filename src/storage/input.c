#include "src/storage/input.h"

#include "src/storage/catalog.h"
#include "src/storage/conventions.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* The indexes of chunks may take this share of the budget. */
enum { INDEX_SHARE = 16 };

static bool is_virtual(const struct input *input)
{
    return input->dataset.layout.storage == STORAGE_VIRTUAL;
}

static bool find_region(struct input *input, const struct input_options *options,
                        struct error *error)
{
    struct layout *layout = &input->dataset.layout;
    if (is_virtual(input) && !parts_list(&input->parts, &input->dataset, layout->type, error))
        return false;
    if (!options->raw)
        conventions_shape(input->dataset.id, &layout->shape);
    return slice_apply(&options->slice, &layout->shape, &input->region, error);
}

static bool describe(struct input *input, const struct input_options *options, size_t budget,
                     struct error *error)
{
    const struct dataset *dataset = &input->dataset;
    struct encoding *encoding = &input->encoding;
    input->terms = (struct read_terms){dataset->layout.type, options->library_only, budget};
    struct survey survey = {input->terms, options->raw, &input->sources, {0}, false};
    encoding->type = dataset->layout.type;
    if (!find_region(input, options, error) || !sources_add(&input->sources, dataset, error) ||
        !(options->raw || conventions_read(dataset->id, encoding, error)))
        return false;
    if (!is_virtual(input)) {
        survey.needs = dataset_needs(dataset, &input->terms, &input->region);
        survey.has_holes = dataset_has_holes(dataset);
    } else if (!parts_survey(&input->parts, &input->region, &survey, encoding, error)) {
        return false;
    }
    sources_drop_repeats(&input->sources);
    input->needs = survey.needs;
    encoding->nan_missing |= options->skip_nan && dtype_is_float(encoding->type);
    if (survey.has_holes && !options->raw) {
        input->marker_is_ours = !encoding_has_missing(encoding);
        input->unwritten = conventions_ensure_marker(encoding);
    }
    return true;
}

bool input_open(struct input *input, const char *operand, const struct input_options *options,
                size_t budget, struct error *error)
{
    input->name = operand_input(operand);
    hid_t access = sources_following_links(&input->sources);
    bool ok =
        catalog_open(input->name.file, &input->name.dataset, access, &input->dataset.id, error);
    h5_close(access);
    return ok && ((dataset_adopt(&input->dataset, input->dataset.id, error) &&
                   describe(input, options, budget, error)) ||
                  FAIL_IN_INPUT(error, input));
}

void input_close(struct input *input)
{
    if (input->cache)
        part_cache_close(input->cache);
    free(input->cache);
    parts_free(&input->parts);
    dataset_close(&input->dataset);
    sources_free(&input->sources);
    operand_free(&input->name);
}

void input_prepare(struct input *input)
{
    size_t index_limit = input->terms.budget / INDEX_SHARE;
    if (is_virtual(input)) {
        input->cache = allocate(1, sizeof *input->cache);
        *input->cache = (struct part_cache){input->terms, index_limit / OPEN_SOURCES, NULL};
        input->needs.shared_bytes += input->needs.decoder.bytes[0] > 0 ? index_limit : 0;
    } else {
        dataset_prepare(&input->dataset, &input->terms, &input->region, index_limit);
        input->needs.shared_bytes += input->dataset.chunks.index.bytes;
    }
}

bool input_depends_on(const struct input *input, const char *path)
{
    struct stat status;
    struct sources all = {0};
    if (stat(path, &status) < 0)
        return false;
    if (is_virtual(input))
        parts_add_all_files(&input->dataset, &all);
    bool found = sources_include(&input->sources, &status) || sources_include(&all, &status);
    sources_free(&all);
    return found;
}

struct input_identity input_identify(const struct input *input)
{
    enum { SAMPLES = 3, SAMPLE_BYTES = 4096 };
    struct stat status = {0};
    fstat(input->dataset.descriptor, &status);
    /* Whole seconds, since that is all that the clients of some file systems agree on. */
    struct input_identity identity = {
        status.st_size, status.st_mtime, input->encoding.type, 0, {0}};
    memcpy(identity.size, input->dataset.layout.shape.size, sizeof identity.size);
    for (int i = 0; i < SAMPLES; i++) {
        char sample[SAMPLE_BYTES];
        off_t offset = MAX(status.st_size - SAMPLE_BYTES, 0) / (SAMPLES - 1) * i;
        ssize_t bytes = pread(input->dataset.descriptor, sample, sizeof sample, offset);
        identity.sample = libdeflate_crc32((uint32_t)identity.sample, sample, MAX(bytes, 0));
    }
    return identity;
}
