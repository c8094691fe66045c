#include "src/record/findings.h"

#include "src/record/result.h"

/* In the form that a job's result has, with null for what only numbers have. */
static void put_tally(json *entry, const struct value_tally *tally)
{
    json_object_object_del(entry, "reason");
    json_put(entry, "equal", json_flag(tally->different == 0));
    json_put(entry, "count", json_count(tally->count));
    json_put(entry, "different", json_count(tally->different));
    if (tally->different == 0)
        return;
    json_put(entry, "first_at", json_sizes(tally->first.start, tally->first.ndim));
    json *first = json_put(json_put(entry, "positions", json_map()), "first_at", json_map());
    json_put(first, "coordinates", json_map());
    json *values = json_put(first, "values", json_list());
    json_add(values, json_text(tally->shown[0].text));
    json_add(values, json_text(tally->shown[1].text));
}

static void put_dataset(json *entry, const struct finding *finding, const json *by_job)
{
    json *result =
        by_job ? json_object_get(json_at(by_job, "result")) : result_of_unequal(finding->reason);
    json_put(entry, "dataset", json_text(finding->path));
    json_put_all(entry, result);
    json_object_put(result);
    if (json_at(by_job, "positions"))
        json_put(entry, "positions", json_object_get(json_at(by_job, "positions")));
    if (!by_job && !finding->reason)
        put_tally(entry, &finding->tally);
}

void record_findings(json *record, const struct findings *findings, const json *by_jobs)
{
    static const char *const summed[] = {"count", "different", "nan_mismatches",
                                         "missing_mismatches", "both_missing"};
    json *total = json_put(record, "result", json_map()),
         *datasets = json_put(record, "datasets", json_list()),
         *metadata = json_put(record, "metadata", json_list());
    bool equal = true;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->item[i];
        json *entry = json_add(finding->kind == FOUND_METADATA ? metadata : datasets, json_map());
        if (finding->kind == FOUND_METADATA) {
            json_put(entry, "object", json_text(finding->path));
            json_put(entry, "reason", json_text(finding->reason));
        } else {
            put_dataset(entry, finding, json_at(by_jobs, finding->path));
        }
        equal &= json_object_get_boolean(json_at(entry, "equal"));
    }
    json_put(total, "equal", json_flag(equal));
    for (size_t k = 0; k < COUNT_OF(summed); k++) {
        uint64_t sum = 0;
        for (size_t i = 0; i < json_length(datasets); i++)
            sum += json_object_get_uint64(json_at(json_item(datasets, i), summed[k]));
        json_put(total, summed[k], json_count(sum));
    }
    json_put(total, "attributes", json_count(findings->attributes));
}
