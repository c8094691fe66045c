#include "src/job/warnings.h"

#include "src/core/dtype.h"

#include <inttypes.h>

/* How often a chunk was decoded in a pass, on average. */
static double decodes(const struct stage *stage)
{
    const struct work_counts *counts = &stage->outcome.measured.counts;
    double chunks = 0;
    for (int i = 0; i < stage->query.computation->arrays; i++) {
        const struct input *input = query_input_of(&stage->query, i);
        chunks += input && input->needs.decodes && input->needs.unit.ndim > 0
                      ? (double)grid_over(&input->region, &input->needs.unit).count
                      : 0;
    }
    const uint64_t decoded = counts->host_chunks + counts->device_chunks - counts->chunks_in_parts;
    return chunks > 0 ? (double)decoded / chunks / (double)stage->outcome.passes : 0;
}

/* One round of recounting decodes a chunk a second time, which no budget would spare. */
static void note_repeated_decodes(const struct stage *stage, struct text_list *warnings)
{
    const uint64_t recounted = stage->outcome.measured.counts.recounted;
    if (recounted > 0 && decodes(stage) > 2)
        text_list_add(warnings,
                      "%" PRIu64
                      " cells were recounted to round them exactly, and each chunk was decoded "
                      "%.1f times; a larger --memory takes more cells at once, at 2 KiB each",
                      recounted, decodes(stage));
    else if (recounted == 0 && *stage->plan.wanted_budgets.text && query_has_cells(&stage->query) &&
             decodes(stage) > 1)
        text_list_add(warnings,
                      "the accumulators for one chunk do not fit in the memory budget, so each "
                      "chunk was decoded %.1f times; with %s it is decoded once",
                      decodes(stage), stage->plan.wanted_budgets.text);
}

void warnings_of_stage(const struct stage *stage, struct text_list *warnings)
{
    const struct query *query = &stage->query;
    const int64_t changed = stage->outcome.totals->flagged[FLAG_CHANGED];
    struct text_list own = {0};
    text_list_merge(&own, &query->domain.warnings);
    if (changed > 0)
        text_list_add(&own,
                      "--dtype %s changed the operands' values in %" PRId64
                      " of the elements; without it they are taken as they are",
                      dtype_name(query->request->conversion.type), changed);
    for (const struct input *input = query->scope.input;
         input < query->scope.input + query->scope.inputs; input++)
        if (input->series && input->series->warning)
            text_list_add(&own, "%s", input->series->warning);
    note_repeated_decodes(stage, &own);
    text_list_merge(warnings, &own);
    text_list_free(&own);
}
