/* A query is a request with its inputs open and its types, shapes and markers worked out. It says
 * what is computed, and nothing of how or where. */
#ifndef CUDIST_QUERY_H
#define CUDIST_QUERY_H

#include "src/query/request.h"
#include "src/storage/output.h"

/* A result along axes with more cells than this must go to a file. */
enum { MAX_PRINTED_CELLS = 10000 };

struct query {
    const struct request *request;
    struct input input[2];
    struct pattern pattern; /* stands for the input where there is none */
    struct box region;
    struct task task;
    struct reduction reduction;

    /* Along axes the result is an array for each figure. Otherwise it is the figures' values, and
     * any output holds the elements. */
    bool along_axes;
    axis_mask reduced, dropped;  /* the result lacks the dropped axes */
    struct output_format format; /* describes the result even if there is no file */
};

/* `budget` is the rank's memory. Start from a zeroed query, and close it after a failure too. */
bool query_open(struct query *query, const struct request *request, uint64_t budget,
                struct error *error);
void query_close(struct query *query);

/* False for one cell too, which is reduced as a whole array is. */
bool query_has_cells(const struct query *query);

/* The decoded size of what is read or generated, per element. */
uint64_t query_element_bytes(const struct query *query);

/* The part of the result that comes from a box of the region. */
struct box query_result_box(const struct query *query, const struct box *box);

/* The chunk of an output that has them, on the axes of the region. */
struct box query_output_chunk(const struct query *query);

/* Puts the names of the inputs in front of the error's text. */
void query_name_inputs(const struct query *query, struct error *error);

#endif
