#include "src/write/output.h"

#include "src/array/catalog.h"
#include "src/core/cleanup.h"
#include "src/format/file.h"
#include "src/format/io.h"
#include "src/format/lock.h"
#include "src/write/annotate.h"
#include "src/write/csv.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum output_kind output_kind_of(const char *text)
{
    struct operand name = operand_output(text ? text : "", "");
    const char *dot = strrchr(name.file, '.');
    const enum output_kind kind =
        strcmp(name.file, "-") == 0 || (dot && strcasecmp(dot, ".csv") == 0) ? OUTPUT_CSV
        : dot && strcasecmp(dot, ".npy") == 0                                ? OUTPUT_NPY
                                                                             : OUTPUT_HDF5;
    operand_free(&name);
    return kind;
}

void output_rename(struct output *output, const char *name)
{
    if (output->names_dataset)
        return;
    free(output->name.dataset);
    output->name.dataset = text_format("/%s", name);
}

bool output_name(struct output *output, const char *text, const char *usual, bool replace,
                 struct error *error)
{
    output->name = operand_output(text, usual);
    output->names_dataset = strlen(output->name.file) + strlen(":/") < strlen(text);
    output->replace = replace;
    output->kind = output_kind_of(text);
    return operand_check_output(&output->name, text, error);
}

bool output_in_memory(struct output *output, int descriptor, const char *usual, struct error *error)
{
    *output = (struct output){{text_copy("memory"), text_copy(usual)},
                              .is_scratch = true,
                              .descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 1)};
    return output->descriptor >= 0 || FAIL(error, "cannot keep the result: %s", strerror(errno));
}

/* -o FILE:/NAME reads as if it added to the file, but the whole of that is replaced. A file that
 * cannot be listed has nothing that the user could mean to keep. */
static bool check_other_variables(const struct output *output, struct error *error)
{
    const char *own = output->name.dataset;
    const size_t length = strlen(own) - (own[strlen(own) - 1] == '/');
    struct text_list paths = {0};
    struct error ignored;
    struct file *file = file_open(NULL, output->name.file, &ignored);
    bool ok = true;
    if (file)
        catalog_list(file, CATALOG_CONTENTS, &paths, &ignored);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = (strncmp(paths.text[i], own, length) == 0 && strchr("/", paths.text[i][length])) ||
             FAIL(error,
                  "%s also has %s, which would be lost: an output replaces a whole file. Write to "
                  "another, or remove this one first",
                  output->name.file, paths.text[i]);
    text_list_free(&paths);
    file_close(file);
    return ok;
}

bool output_create_empty(struct output *output, uint64_t user_block, struct error *error)
{
    return (!output->replace || !output->names_dataset || check_other_variables(output, error)) &&
           temp_file_create(&output->temp_file, output->name.file, output->replace, error) &&
           output_attach(output, error) &&
           (output->kind != OUTPUT_HDF5 ||
            new_file_create(&output->file, output->descriptor, user_block, error) ||
            FAIL_IN_OUTPUT(error, output));
}

bool output_check_target(const struct output *output, struct error *error)
{
    struct temp_file trial = {.replace = false};
    const bool ok = !output->name.file || output_is_printed(output) || output->is_scratch ||
                    temp_file_create(&trial, output->name.file, output->replace, error);
    temp_file_discard(&trial);
    return ok;
}

bool output_check_inputs(const struct output *output, const struct input *input, int inputs,
                         struct error *error)
{
    for (int i = 0; i < inputs && output->name.file && !output->is_scratch; i++)
        if (input_depends_on(&input[i], output->name.file))
            return FAIL(error, ALSO_AN_INPUT, output->name.file);
    return true;
}

bool output_create(struct output *output, const struct provenance *provenance, struct error *error)
{
    if (!output_check_inputs(output, provenance->input, provenance->inputs, error))
        return false;
    if ((output->is_scratch ? output->file.handle : output->descriptor) > 0 ||
        output_is_printed(output))
        return true;
    struct variable *from =
        provenance->primary ? file_keep(provenance->primary->variable->file, "/") : NULL;
    return (output->is_scratch ? new_file_create(&output->file, output->descriptor, 0, error)
                               : output_create_empty(output, 0, error)) &&
           (output->kind != OUTPUT_HDF5 ||
            annotate_file(new_file_group(&output->file, "/"), from, provenance->command_line,
                          error) ||
            FAIL_IN_OUTPUT(error, output));
}

bool output_attach(struct output *output, struct error *error)
{
    if (output->is_scratch)
        return true;
    cleanup_track(output->temp_file.temporary);
    if (output->descriptor > 0)
        return true;
    output->descriptor = open(output->temp_file.temporary, O_RDWR | O_CLOEXEC);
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

static bool write_csv(const struct output *output)
{
    FILE *stream = must_have(fdopen(dup(output->descriptor), "w"));
    csv_print(&output->csv, stream);
    const bool ok = !ferror(stream);
    return fclose(stream) == 0 && ok;
}

bool output_sync(struct output *output, struct error *error)
{
    const int descriptor = output->descriptor;
    if (!new_file_close(&output->file, error))
        return FAIL_IN_OUTPUT(error, output);
    if (descriptor <= 0)
        return true;
    const int times_locked = formats_let_go();
    bool ok = (output->kind != OUTPUT_CSV || write_csv(output)) && fsync(descriptor) == 0;
    formats_take_back(times_locked);
    if (ok) {
        output->descriptor = 0;
        ok = close(descriptor) == 0;
    }
    return ok || FAIL(error, "%s: cannot write: %s", output->name.file, strerror(errno));
}

void output_close(struct output *output)
{
    new_file_discard(&output->file);
    if (output->descriptor > 0)
        close(output->descriptor);
    csv_free(&output->csv);
    operand_free(&output->name);
}
