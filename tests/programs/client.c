/* A program that knows only the installed library. It prints what must be the same on any number of
 * ranks, and fails if a call has changed what is the caller's. */
#include "include/cudist_mpi.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition)

static void check(bool holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "not so: %s (%s)\n", condition, cudist_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Of the doubles in a file, which are dealt out to the ranks. */
static double sum_of(cudist_context *context, const char *path, int rank, int ranks)
{
    cudist_accumulator *all = cudist_accumulator_open(), *part = cudist_accumulator_open();
    cudist_reader *reader;
    double sum, value;
    CHECK(cudist_reader_open(&reader, context, (const char *[]){path, NULL}, false, NULL) ==
          CUDIST_OK);
    const cudist_array one = {&value, CUDIST_FLOAT64, 1, {1}, false, NULL};
    const uint64_t count = cudist_reader_array(reader).shape[0];
    for (uint64_t i = rank; i < count; i += ranks) {
        CHECK(cudist_read(reader, &(cudist_positions){i, NULL}, &one, NULL) == CUDIST_OK);
        CHECK(cudist_accumulator_add(i % 2 ? all : part, context, &one) == CUDIST_OK);
    }
    CHECK(cudist_read(reader, &(cudist_positions){count, NULL}, &one, NULL) == CUDIST_USAGE);
    cudist_accumulator_merge(all, part);
    CHECK(cudist_accumulator_allreduce(all, MPI_COMM_WORLD) == CUDIST_OK);
    CHECK(cudist_accumulator_count(all) == count);
    CHECK(cudist_accumulator_sum(all, CUDIST_FLOAT64, &sum) == CUDIST_OK);
    cudist_accumulator_close(all);
    cudist_accumulator_close(part);
    cudist_reader_close(reader);
    return sum;
}

/* The first and the last rank have terms that cancel, and hide the others' from MPI_SUM. */
static void check_allreduce(int rank, int ranks)
{
    float terms[11];
    int8_t large = 100;
    for (int i = 0; i < 11; i++)
        terms[i] = ranks > 1 && rank == 0           ? 1e30F
                   : ranks > 1 && rank == ranks - 1 ? -1e30F
                                                    : (float)i;
    CHECK(cudist_allreduce(terms, terms, 11, CUDIST_FLOAT32, MPI_COMM_WORLD) == CUDIST_OK);
    for (int i = 0; i < 11; i++)
        CHECK(terms[i] == (float)(i * (ranks > 1 ? ranks - 2 : 1)));
    CHECK(cudist_allreduce(&large, &large, 1, CUDIST_INT8, MPI_COMM_WORLD) ==
          (ranks > 1 ? CUDIST_FAILED : CUDIST_OK));
}

static void check_jobs(cudist_context *context, const char *path)
{
    cudist_result *result;
    CHECK(cudist_run(&result, context, (const char *[]){"sum", "none.h5", NULL}, NULL) ==
          CUDIST_FAILED);
    CHECK(!result && strstr(cudist_message(), "none.h5"));
    CHECK(cudist_run(&result, context, (const char *[]){"bench", NULL}, NULL) == CUDIST_USAGE);
    CHECK(cudist_run(&result, context, NULL, NULL) == CUDIST_USAGE);
    CHECK(cudist_run(&result, context, (const char *[]){"sum", path, "--threads=1", NULL}, NULL) ==
          CUDIST_USAGE);
    CHECK(cudist_run(&result, context, (const char *[]){"sum", path, NULL},
                     &(cudist_progress){.stop = 1}) == CUDIST_FAILED);
    CHECK(cudist_run(&result, context, (const char *[]){"compare", path, "0", NULL}, NULL) ==
          CUDIST_DIFFERENT);
    CHECK(strstr(cudist_result_record(result), "\"equal\":false") != NULL);
    cudist_result_close(result);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    cudist_context *context;
    if (argc != 2 || cudist_context_open_fortran(&context, 0, NULL) != CUDIST_USAGE)
        return 1;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    CHECK(cudist_context_open_mpi(&context, MPI_COMM_WORLD, NULL) == CUDIST_OK);
    const double sum = sum_of(context, argv[1], rank, ranks);
    check_allreduce(rank, ranks);
    check_jobs(context, argv[1]);
    cudist_context_close(context);
    CHECK(fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT) &&
          !getenv("HDF5_USE_FILE_LOCKING"));
    if (rank == 0)
        printf("%a\n", sum);
    return MPI_Finalize();
}
