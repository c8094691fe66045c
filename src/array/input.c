#include "src/array/input.h"

#include "src/format/memory/memory.h"

#include "src/cf/time_variable.h"
#include "src/format/file.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const overlap_names[OVERLAP_COUNT] = {NULL, "first", "last"};

struct mapping input_mapping(const struct input *input, size_t number, const struct member *member)
{
    const char *field = input->field, *path = input->members.datasets.text[number];
    return (struct mapping){.file = text_format("%s", input->members.files.text[number]),
                            .dataset = text_format("%s", field ? input->path : path),
                            .field = field,
                            .found = true,
                            .bounds = input->shape,
                            .member = member};
}

bool input_is_netcdf(const struct input *input)
{
    struct variable *variable = input->variable;
    return variable->is_netcdf ||
           (variable->file->format == &format_memory && variable->layout.shape.ndim > 0 &&
            axis_dimension(variable, 0)) ||
           (variable->layout.shape.ndim > 0 && axis_dimension(variable, 0) &&
            attribute_exists(file_keep(variable->file, "/"), "cudist_format"));
}

bool input_axis_is_called(const struct input *input, int axis, const char *name)
{
    const int own = axis - input_new_axes(input);
    return texts_equal(input->axis_name[axis], name) ||
           (own >= 0 && texts_equal(axis_label(input->variable, own), name));
}

bool input_axis_is_by_position(const struct input *input, int axis, enum role role)
{
    if (!input->options->by_position)
        return false;
    struct text_list words = text_words(input->options->by_position, ", ");
    bool is = !*input->options->by_position;
    for (size_t i = 0; !is && i < words.count; i++)
        is = input_axis_is_called(input, axis, words.text[i]) ||
             (role != ROLE_NONE && role_of_name(words.text[i]) == role);
    text_list_free(&words);
    return is;
}

bool input_has_times_along(struct input *input, int axis)
{
    struct error ignored;
    bool has = false;
    return input_times(input, &has, &ignored) && has && input->times.axis == axis;
}

bool input_times_are_called(const struct input *input, const char *word)
{
    return times_are_called(&input->times, word) ||
           input_axis_is_called(input, input->times.axis, word);
}

bool input_axis_is_unlimited(const struct input *input, int axis)
{
    const int own = axis - input_new_axes(input);
    if (input->series && input->series->has_times && axis == input->parts.axis)
        return input->axis_name[axis] != NULL;
    return own >= 0 && input->axis_name[axis] && axis_in(input->variable->layout.unlimited, own);
}

static bool shift_times(struct input *input, struct error *error)
{
    const char *text = input->options->shift_text;
    char *name = text_format("%.*s", (int)strcspn(text, "="), text);
    const bool are_meant = input_times_are_called(input, name);
    free(name);
    if (are_meant && !times_are_dates(&input->times, error))
        return FAIL_IN_INPUT(error, input);
    const bool did_rise = are_meant && times_rise(&input->times);
    if (are_meant)
        times_shift(&input->times, input->options->shift);
    return !did_rise || times_rise(&input->times) ||
           FAIL(error,
                "--shift %s would give several steps of %s:%s one time, since months differ in "
                "length; shift by days",
                text, input->name.file, input->name.dataset);
}

bool input_times(struct input *input, bool *has, struct error *error)
{
    struct times *times = &input->times;
    if (!times->are_read && !input->lacks_times && time_variable_find(input->variable, times) &&
        times->axis != NO_AXIS) {
        times->axis += input_new_axes(input);
        if (!time_variable_read(input->variable, times, error)) {
            times_free(times);
            return FAIL_IN_INPUT(error, input);
        }
    }
    if (times->are_read && !times->is_shifted && input->options->shift_text &&
        !shift_times(input, error))
        return false;
    *has = times->are_read && times->count >= input->shape.size[times->axis];
    input->lacks_times = !times->are_read;
    if (input->lacks_times)
        times_free(times);
    return true;
}

bool input_depends_on(const struct input *input, const char *path)
{
    struct stat status;
    struct dependencies all = {0};
    if (stat(path, &status) < 0)
        return false;
    if (input_is_virtual(input))
        parts_add_all_files(input->variable, &all);
    bool found =
        dependencies_include(&input->dependencies, &status) || dependencies_include(&all, &status);
    dependencies_free(&all);
    return found;
}

bool input_identify(const struct input *input, struct input_identity *identity, struct error *error)
{
    enum { SAMPLES = 3, SAMPLE_BYTES = 4096 };
    const struct stat status = input->variable->file->status;
    /* Whole seconds, since that is all that the clients of some file systems agree on. */
    *identity =
        (struct input_identity){status.st_size, status.st_mtime, input->encoding.type, 0, {0}};
    memcpy(identity->size, input->shape.size, sizeof identity->size);
    for (int i = 0; i < SAMPLES && S_ISREG(status.st_mode); i++) {
        char sample[SAMPLE_BYTES];
        off_t offset = MAX(status.st_size - SAMPLE_BYTES, 0) / (SAMPLES - 1) * i;
        ssize_t bytes = pread(input->variable->file->descriptor, sample, sizeof sample, offset);
        if (bytes < 0)
            return FAIL(error, "%s: %s", input->name.file, strerror(errno));
        identity->sample = libdeflate_crc32((uint32_t)identity->sample, sample, bytes);
    }
    return true;
}
