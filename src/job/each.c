#include "src/job/each.h"

#include "src/cluster/reducing.h"
#include "src/format/file.h"
#include "src/format/lock.h"
#include "src/job/each_list.h"
#include "src/job/run.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

/* A lane with less would decode the chunks of ordinary frames several times. */
#define LEAST_LANE_BYTES (128 * MIB)

enum { MAX_LANES = 16 };

/* The lock of the formats guards it. */
struct lanes {
    struct job *all;
    const struct each_list *list;
    struct context context; /* of each lane */
    size_t next, stride;
    uint64_t bytes_done;
    bool has_failed;
    struct error error;
};

static void add_job(struct job *all, const struct job *job)
{
    measurements_add(&all->measured, &job->measured);
    all->sync_seconds += job->sync_seconds;
    all->copied.files++;
    text_list_merge(&all->warnings, &job->warnings);
    text_list_merge(&all->notes, &job->notes);
}

/* Collective over the context's team. */
static bool run_file(struct job *all, const struct each_list *list, size_t number,
                     const struct context *context, struct error *error)
{
    const struct team *team = context->team;
    struct text_list texts = {0};
    const struct request request = each_request(list, number, &texts);
    struct job job;
    struct temp_file *temp_file = &job.resources.output.temp_file;
    const bool ok = job_run(&job, &request, context, (struct job_observer){0}, error) &&
                    team_agree(team, team->rank != 0 || temp_file_publish(temp_file, error), error);
    if (ok && team->rank == 0)
        add_job(all, &job);
    temp_file_discard(temp_file);
    job_close(&job);
    text_list_free(&texts);
    return ok;
}

/* A job lets go of the lock while its workers run. */
static void *run_lane(void *argument)
{
    struct lanes *lanes = argument;
    struct error error;
    formats_lock();
    formats_enter();
    while (!lanes->has_failed && lanes->next < lanes->list->count) {
        const size_t number = lanes->next;
        lanes->next += lanes->stride;
        const bool ok = run_file(lanes->all, lanes->list, number, &lanes->context, &error);
        if (!ok && !lanes->has_failed)
            lanes->error = error;
        lanes->has_failed |= !ok;
        lanes->bytes_done += lanes->list->to_do[number].bytes;
    }
    formats_leave();
    formats_unlock();
    return NULL;
}

/* Rank 0 shows how far it is with its own files. */
static void wait_for_lanes(struct lanes *lanes, const pthread_t *thread, size_t count,
                           const struct context *context)
{
    struct progress progress = {0};
    const double start = timing_now();
    for (size_t i = context->team->rank; i < lanes->list->count; i += lanes->stride)
        progress.total += lanes->list->to_do[i].bytes;
    for (size_t i = 0; i <= count;) {
        const struct timespec until = timing_deadline(0.1);
        progress.over = i == count;
        i += i == count || pthread_timedjoin_np(thread[i], NULL, &until) == 0;
        formats_lock();
        progress.done = lanes->bytes_done;
        formats_unlock();
        progress.seconds = timing_now() - start;
        if (context->team->rank == 0 && context->show_progress)
            context->show_progress(context, &progress);
    }
}

static bool run_lanes(struct job *all, const struct each_list *list, const struct context *context,
                      struct error *error)
{
    const struct team alone = team_alone();
    const uint64_t files = divide_up(list->count, context->team->ranks),
                   memory = MIN(context->memory, context->device_memory),
                   wanted = MAX(MIN(MIN(files, memory / LEAST_LANE_BYTES),
                                    (uint64_t)MIN(context->mine.threads, MAX_LANES)),
                                1);
    struct lanes lanes = {all,
                          list,
                          context_for(context, &alone),
                          context->team->rank,
                          context->team->ranks,
                          .has_failed = false};
    pthread_t thread[MAX_LANES];
    size_t started = 0;
    int status = 0;
    lanes.context.show_progress = NULL;
    lanes.context.mine.threads = (int)divide_up(context->mine.threads, wanted);
    lanes.context.memory /= wanted;
    lanes.context.device_memory /= context->device_memory < UINT64_MAX ? wanted : 1;
    const int times_locked = formats_let_go();
    while (started < wanted &&
           (status = pthread_create(&thread[started], NULL, run_lane, &lanes)) == 0)
        started++;
    wait_for_lanes(&lanes, thread, started, context);
    formats_take_back(times_locked);
    context_close(&lanes.context);
    if (lanes.has_failed)
        *error = lanes.error;
    return !lanes.has_failed &&
           (started > 0 || FAIL(error, "cannot start a thread: %s", strerror(status)));
}

static void add_up_ranks(struct job *all, const struct team *team)
{
    struct measurements *measured = &all->measured;
    team_reduce(team, (int64_t *)&measured->counts, sizeof measured->counts / sizeof(int64_t),
                BY_SUM);
    team_sum(team, &measured->bytes, 1);
    team_sum(team, &all->copied.files, 1);
    team_concatenate_texts(team, &all->warnings);
}

bool each_run(struct job *all, const struct request *request, const struct context *context,
              struct error *error)
{
    const struct team *team = context->team;
    const double start = timing_now();
    struct each_list list = {0};
    *all = (struct job){
        request, .resources = {context, .output.name.file = text_copy(request->output.path)}};
    bool ok = each_list_make(&list, request, team, error);
    if (ok && list.count >= (size_t)team->ranks) {
        ok = run_lanes(all, &list, context, error);
        team_rest(team);
        ok = team_agree(team, ok, error);
    }
    for (size_t i = 0; ok && list.count < (size_t)team->ranks && i < list.count; i++)
        ok = run_file(all, &list, i, context, error);
    if (ok) {
        add_up_ranks(all, team);
        all->copied.passed_over = list.files.paths.count - list.count;
        all->work_seconds = team_range(team, timing_now() - start).max;
    }
    each_list_free(&list);
    return ok;
}
