/* The file that a job writes, which all its stages add to. Rank 0 creates it under a temporary name
 * and alone writes its metadata, so no parallel HDF5 is needed. */
#pragma once

#include "src/array/operand.h"
#include "src/core/error.h"
#include "src/format/hdf5/new_file.h"
#include "src/write/csv_columns.h"
#include "src/write/provenance.h"
#include "src/write/temp_file.h"

enum output_kind { OUTPUT_HDF5, OUTPUT_NPY, OUTPUT_CSV };

/* By the ending of the file in the user's text, which may be null. "-" is a table to be printed. */
enum output_kind output_kind_of(const char *text);

struct output {
    struct operand name;
    enum output_kind kind;
    uint64_t stages; /* that have added variables, on rank 0 */
    bool
        names_dataset; /* the user has, and so may not expect the rest of the file to be replaced */
    bool replace;
    bool is_scratch;   /* every rank has its descriptor, and it never gets a name */
    bool lacks_values; /* they are never to be written or read, and so need no space */
    struct temp_file temp_file;
    struct new_file file; /* on rank 0 */
    struct csv csv;       /* on rank 0, in place of that */
    int descriptor;       /* positive while it is open */
};

/* Takes the user's FILE or FILE:/DATASET. `usual` is the dataset where the text names none. Start
 * from a zeroed output, and close it after a failure too. */
bool output_name(struct output *output, const char *text, const char *usual, bool replace,
                 struct error *error);

/* The same for an empty file in memory. */
bool output_in_memory(struct output *output, int descriptor, const char *usual,
                      struct error *error);

static inline bool output_is_printed(const struct output *output)
{
    return texts_equal(output->name.file, "-");
}

/* Gives the dataset another name, unless the user has named it. */
void output_rename(struct output *output, const char *name);

#define ALSO_AN_INPUT "%s is also an input, and is never replaced; write to another file"

/* For a job that has much to do before it creates its output: fails if that could not be put in
 * place. */
bool output_check_target(const struct output *output, struct error *error);

/* Fails if it would replace a file that one of the inputs depends on. */
bool output_check_inputs(const struct output *output, const struct input *input, int inputs,
                         struct error *error);

/* On rank 0, for each stage. The first call creates the file. It never replaces an input, nor other
 * variables than one that the user has named. */
bool output_create(struct output *output, const struct provenance *provenance, struct error *error);

/* The part of that which makes an empty file. With a `user_block`, HDF5 starts after so many bytes.
 */
bool output_create_empty(struct output *output, uint64_t user_block, struct error *error);

/* On every rank, once it has rank 0's `temp_file`. */
bool output_attach(struct output *output, struct error *error);

/* Writes plain data, at an offset in the file. For any thread. */
bool output_write(const struct output *output, const void *data, size_t bytes, uint64_t offset,
                  struct error *error);

/* On every rank, after the last stage: puts all that it wrote on the disk. */
bool output_sync(struct output *output, struct error *error);

/* Releases everything but the temporary file. */
void output_close(struct output *output);

#define FAIL_IN_OUTPUT(error, output) FAIL_WITHIN(error, "%s", (output)->name.file)
