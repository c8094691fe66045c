#include "src/job/job.h"

#include "src/job/warnings.h"

/* The files' sizes bound what there is to read of compressed data. */
static void note_inputs(struct job *job, const struct scope *scope)
{
    for (const struct input *input = scope->input; input < scope->input + scope->inputs; input++) {
        const struct dependencies *files = &input->dependencies;
        if (scope->about[input - scope->input].result)
            continue;
        const double share =
            (double)box_count(&input->region) / fmax((double)box_count(&input->shape), 1);
        job->has_uncounted_reads |=
            job->resources.context->team->rank == 0 && !dependencies_reads_are_counted(files);
        for (const struct dependency *file = files->file; file < files->file + files->count;
             file++) {
            job->stored_bytes += file->holds_data ? share * (double)file->status.st_size : 0;
            dependencies_add_file(&job->inputs, file->path, &file->status, file->holds_data);
        }
    }
    if (job->inputs.count > 0)
        dependencies_drop_repeats(&job->inputs);
}

/* An excluded pair is missing on both sides. */
static void add_to_comparison(struct comparison *compared, const struct stage *stage)
{
    const struct totals *totals = stage->outcome.totals;
    const uint64_t excluded = totals->flagged[FLAG_EXCLUDED];
    compared->differs |= totals->counted[COUNTED_DIFFERENT] > 0;
    compared->count += box_count(query_region(&stage->query)) - excluded;
    compared->different += totals->counted[COUNTED_DIFFERENT];
    compared->nan_mismatches += totals->counted[COUNTED_NAN_MISMATCHES];
    compared->missing_mismatches += totals->counted[COUNTED_MISSING_MISMATCHES];
    compared->both_missing += totals->counted[COUNTED_BOTH_MISSING] - excluded;
    compared->datasets++;
}

static void count_in(struct job *job, const struct stage *stage)
{
    measurements_add(&job->measured, &stage->outcome.measured);
    note_inputs(job, &stage->query.scope);
    if (job->resources.context->team->rank != 0)
        return;
    warnings_of_stage(stage, &job->warnings);
    text_list_merge(&job->notes, &stage->query.domain.notes);
}

void job_add_inner_stage(struct job *job, const struct stage *stage, enum keeping keeping)
{
    count_in(job, stage);
    job->preparing_passes += stage->outcome.passes;
    if (job->resources.context->team->rank == 0 && job->observer.inner_stage_done)
        job->observer.inner_stage_done(job->observer.own, stage, keeping);
}

static void add_stage(struct job *job, const struct stage *stage)
{
    job->stages++;
    job->releasing_seconds = stage->outcome.releasing_seconds;
    job->digest ^= stage->outcome.digest;
    count_in(job, stage);
    if (job->resources.context->team->rank == 0) {
        if (stage->query.reduction.keeps & KEEP_DIFFERENCES)
            add_to_comparison(&job->compared, stage);
        if (job->observer.stage_done)
            job->observer.stage_done(job->observer.own, stage);
    }
}

bool job_end_stage(struct job *job, struct stage *stage, bool has_run)
{
    if (has_run)
        add_stage(job, stage);
    job->preparing_passes = 0;
    stage_close(stage);
    return has_run;
}

bool job_run_stage(struct job *job, const struct request *request, struct error *error)
{
    struct stage stage;
    return job_end_stage(job, &stage, stage_run(&stage, request, &job->resources, error));
}

void job_close(struct job *job)
{
    output_close(&job->resources.output);
    open_files_close(&job->resources.files);
    text_list_free(&job->resources.results);
    text_list_free(&job->warnings);
    text_list_free(&job->notes);
    dependencies_free(&job->inputs);
}
