/* JSON records. docs/json.md lists the keys. Build them on rank 0. */
#ifndef CUDIST_RECORD_H
#define CUDIST_RECORD_H

#include "src/core/json.h"
#include "src/engine/job.h"

enum { RECORD_SCHEMA = 1 };

json *record_begin(const char *command);
void record_warn(json *record, const char *format, ...) PRINTF_LIKE(2, 3);

/* Who ran: ranks, nodes, back end, threads, and the environment. */
void record_session(json *record, const struct session *session);

/* What a job read and wrote, its result and its times. */
void record_job(json *record, const struct job *job);

/* The same for one of several jobs, whose inputs, sizes and times are added to those of the jobs
 * before it. What record_result puts is returned in a map instead, which the caller owns. */
json *record_one_of_several(json *record, const struct job *job);

/* That for --vars, with those parts under the variable's name. */
void record_variable(json *record, const struct job *job);

#endif
