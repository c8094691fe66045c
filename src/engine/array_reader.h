/* What reading a query's arrays takes, and one worker's means of doing it. */
#pragma once

#include "src/engine/plan/plan.h"
#include "src/query/query.h"

/* What a planner's request points to. Free `cuts` afterwards. */
struct array_chunks {
    struct box chunk[MAX_ARRAYS];
    uint64_t *cuts;
};

/* Adds the inputs' chunks and memory to the request. */
void array_readers_describe(const struct query *query, struct array_chunks *chunks,
                            struct plan_request *request);

struct array_reader {
    const struct query *query;
    int array;
    struct reader reader;
    struct buffer scratch; /* for a view that is not plain */
};

/* Start from a zeroed one, and close it after a failure too. */
bool array_reader_open(struct array_reader *reader, const struct query *query, int array,
                       struct phases *phases, struct error *error);
void array_reader_close(struct array_reader *reader);

/* Reads what a box of the region sees. */
bool array_reader_read(struct array_reader *reader, const struct box *box, void *data,
                       struct error *error);
