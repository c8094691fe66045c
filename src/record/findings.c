#include "src/record/findings.h"

json *record_add_dataset(json *record, const char *path)
{
    json *entry = json_add(json_within(record, "datasets", json_list), json_map());
    json_put(entry, "dataset", json_text(path));
    return entry;
}

static void put_tally(json *entry, const struct value_tally *tally)
{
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

/* In the form that a stage's result has, with null for what only numbers have. */
static void put_dataset(json *entry, const struct finding *finding)
{
    static const char *const unknown[] = {"count",        "different",      "first_at",
                                          "max_abs",      "max_abs_at",     "max_rel",
                                          "max_rel_at",   "nan_mismatches", "missing_mismatches",
                                          "both_missing", "bias",           "rmse",
                                          "correlation"};
    json_put(entry, "equal", json_flag(!finding->reason && finding->tally.different == 0));
    if (finding->reason)
        json_put(entry, "reason", json_text(finding->reason));
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        json_put(entry, unknown[i], NULL);
    if (!finding->reason)
        put_tally(entry, &finding->tally);
}

void record_finding(json *record, const struct finding *finding)
{
    if (finding->kind != FOUND_METADATA) {
        put_dataset(finding->path ? record_add_dataset(record, finding->path)
                                  : json_put(record, "result", json_map()),
                    finding);
        return;
    }
    json *entry = json_add(json_within(record, "metadata", json_list), json_map());
    json_put(entry, "object", json_text(finding->path));
    json_put(entry, "reason", json_text(finding->reason));
}

void record_comparison(json *record, const struct comparison *compared)
{
    json *total = json_put(record, "result", json_map());
    json_within(record, "datasets", json_list);
    json_within(record, "metadata", json_list);
    json_put(total, "equal", json_flag(!compared->differs));
    json_put(total, "count", json_count(compared->count));
    json_put(total, "different", json_count(compared->different));
    json_put(total, "nan_mismatches", json_count(compared->nan_mismatches));
    json_put(total, "missing_mismatches", json_count(compared->missing_mismatches));
    json_put(total, "both_missing", json_count(compared->both_missing));
    json_put(total, "attributes", json_count(compared->attributes));
}
