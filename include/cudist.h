/* libcudist: exact jobs on HDF5 and netCDF arrays, reads into host or GPU memory, and exact sums.
 *
 * Any thread may call any function. A function that gives a status sets the message of its thread
 * when it fails, and makes no object then. Closing a null pointer does nothing. "Words" are those
 * of the program's command line, and end with a null pointer. */
#ifndef CUDIST_H
#define CUDIST_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The program's exit statuses. CUDIST_DIFFERENT is a comparison's finding, and no failure. */
typedef enum { CUDIST_OK, CUDIST_FAILED, CUDIST_USAGE, CUDIST_DIFFERENT } cudist_status;

/* Why this thread's last failed call did so. */
const char *cudist_message(void);

const char *cudist_version(void);

/* Arrays */

typedef enum {
    CUDIST_INT8,
    CUDIST_INT16,
    CUDIST_INT32,
    CUDIST_INT64,
    CUDIST_UINT8,
    CUDIST_UINT16,
    CUDIST_UINT32,
    CUDIST_UINT64,
    CUDIST_FLOAT16,
    CUDIST_FLOAT32,
    CUDIST_FLOAT64,
    CUDIST_TEXT /* each element is a `const char *` */
} cudist_dtype;

enum { CUDIST_MAX_NDIM = 32, CUDIST_HOST = -1 };

/* Row-major, without gaps. cudist waits for what `stream` has queued before it touches an array on
 * a GPU, and has finished with the array when the call returns. */
typedef struct {
    void *data;
    cudist_dtype dtype;
    int ndim;
    uint64_t shape[CUDIST_MAX_NDIM];
    bool is_on_gpu;
    void *stream; /* a cudaStream_t; null is the default stream */
} cudist_array;

/* Contexts: a GPU or none, threads, and memory budgets. */

typedef struct cudist_context cudist_context;

/* The words are options for the hardware, such as "--backend=cpu". They may be null. */
cudist_status cudist_context_open(cudist_context **context, const char *const *words);

/* Its readers and buffers stay valid. */
void cudist_context_close(cudist_context *context);

/* The number of its GPU, or CUDIST_HOST. */
int cudist_context_device(const cudist_context *context);

/* Shared between a call and another thread or a signal handler. Start from zeros. */
typedef struct {
    volatile uint64_t done, total; /* bytes of the pass that is running */
    volatile int stop;             /* once it is set, the call fails soon, and leaves no output */
} cudist_progress;

/* Jobs */

typedef struct cudist_result cudist_result;

/* An output of this name is a netCDF-4 file in memory, which belongs to the result. */
#define CUDIST_IN_MEMORY ":memory:"

/* The first word names the command. `progress` may be null. */
cudist_status cudist_run(cudist_result **result, cudist_context *context, const char *const *words,
                         cudist_progress *progress);

/* The variables and attributes of a group, or with a null one of the root. */
cudist_status cudist_describe(cudist_result **result, const char *path, const char *group);

/* The commands and their options. */
cudist_result *cudist_commands(void);

/* JSON. For a job it is what --json prints. */
const char *cudist_result_record(const cudist_result *result);

/* By which an output in memory can be read, or null. */
const char *cudist_result_path(const cudist_result *result);

void cudist_result_close(cudist_result *result);

/* Datasets: arrays on the host as the variables of a file, whose path is an operand. */

typedef struct cudist_dataset cudist_dataset;

cudist_status cudist_dataset_open(cudist_dataset **dataset);

/* The elements are not copied, and must outlast every job and reader that takes them. `dimensions`
 * is null, or has a name for each axis. A variable with its only dimension's name is a coordinate.
 */
cudist_status cudist_dataset_add(cudist_dataset *dataset, const char *name,
                                 const cudist_array *array, const char *const *dimensions);

/* Gives an attribute to a variable, or with a null one to the dataset. Do all this before its use.
 */
cudist_status cudist_dataset_set(cudist_dataset *dataset, const char *variable,
                                 const char *attribute, const cudist_array *values);

const char *cudist_dataset_path(const cudist_dataset *dataset);
void cudist_dataset_close(cudist_dataset *dataset);

/* Reads */

typedef struct cudist_reader cudist_reader;

/* The words are an operand, or "--expr" and its files, and options that select and decode. Values
 * are unpacked, and missing ones are NaN, unless there is "--raw". A reader is one rank's alone. */
cudist_status cudist_reader_open(cudist_reader **reader, cudist_context *context,
                                 const char *const *words, bool for_gpu, cudist_progress *progress);

/* The type, shape and place of all that it reads, without data. */
cudist_array cudist_reader_array(const cudist_reader *reader);

/* JSON, with the names of the dimensions, the units and any warnings. */
const char *cudist_reader_record(const cudist_reader *reader);

/* Positions along one axis: a list in any order, or if that is null, those from `first` on. */
typedef struct {
    uint64_t first;
    const uint64_t *list;
} cudist_positions;

/* Fills an array, whose shape says how many positions each axis has. Null positions start at 0. */
cudist_status cudist_read(cudist_reader *reader, const cudist_positions *positions,
                          const cudist_array *into, cudist_progress *progress);

void cudist_reader_close(cudist_reader *reader);

/* Memory on a context's GPU, for callers that have no CUDA of their own. */

typedef struct cudist_buffer cudist_buffer;

cudist_status cudist_buffer_open(cudist_buffer **buffer, cudist_context *context, uint64_t bytes);
void *cudist_buffer_data(const cudist_buffer *buffer);

/* Waits for all work on that GPU first. */
void cudist_buffer_close(cudist_buffer *buffer);

/* Copies any array from that GPU to the host. */
cudist_status cudist_download(cudist_context *context, const cudist_array *array, void *to);

/* Exact sums. An accumulator serves one thread at a time. */

typedef struct cudist_accumulator cudist_accumulator;

cudist_accumulator *cudist_accumulator_open(void);
void cudist_accumulator_close(cudist_accumulator *accumulator);

/* The array is on the host, or on the context's GPU. A NaN is a value, and makes the sum one. */
cudist_status cudist_accumulator_add(cudist_accumulator *accumulator, cudist_context *context,
                                     const cudist_array *array);
void cudist_accumulator_merge(cudist_accumulator *into, const cudist_accumulator *from);

/* The number of elements so far, and the 64-bit type that suits their sum. */
uint64_t cudist_accumulator_count(const cudist_accumulator *accumulator);
cudist_dtype cudist_accumulator_dtype(const cudist_accumulator *accumulator);

/* These round once, to nearest. They fail beyond the type's range, except for float64. */
cudist_status cudist_accumulator_sum(const cudist_accumulator *accumulator, cudist_dtype dtype,
                                     void *sum);
cudist_status cudist_accumulator_mean(const cudist_accumulator *accumulator, cudist_dtype dtype,
                                      void *mean);

#ifdef __cplusplus
}
#endif

#endif
