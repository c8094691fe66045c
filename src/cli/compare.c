/* `cudist compare`, of two arrays or of two whole files. */
#include "src/cli/command.h"
#include "src/cli/job_text.h"
#include "src/diff/exclusion.h"
#include "src/diff/walk.h"
#include "src/query/variables.h"
#include "src/record/findings.h"
#include "src/record/record.h"
#include "src/record/result.h"

#include <stdio.h>
#include <stdlib.h>

/* Gives rank 0 a map with the `result` and any `positions`, which the caller owns. */
static bool compare_arrays(struct invocation *invocation, const struct request *request,
                           json **found, struct error *error)
{
    struct job job;
    const bool ran = job_run(&job, request, &invocation->session, error);
    *found = ran && invocation->team->rank == 0 ? record_one_of_several(invocation->record, &job)
                                                : json_map();
    if (!ran && error->status == STATUS_DIFFERENT)
        json_put(*found, "result", result_of_unequal(error->text));
    job_close(&job);
    return ran || error->status == STATUS_DIFFERENT;
}

static bool is_equal(const json *result)
{
    return json_object_get_boolean(json_at(result, "equal"));
}

static bool compare_numbers(struct invocation *invocation, const char *path, json **found,
                            struct error *error)
{
    const struct options *options = invocation->options;
    struct request request = options->request;

    request.variable = path;
    request.is_one_of_many = true;
    request.ignore_units |= excludes_attribute(&options->excluded, path, "units");

    const bool ok = compare_arrays(invocation, &request, found, error);
    if (!ok && (request.selection || request.slice_text || request.where) && !options->variables)
        text_append(error->text, sizeof error->text,
                    "; --vars chooses the datasets that a selection is meant for");
    else if (!ok && !options->variables)
        text_append(error->text, sizeof error->text, "; --exclude leaves it out");
    return ok;
}

/* Rank 0 has the findings, and tells the others which arrays to compare. Each then gets a map in
 * `found`, under its path. */
static bool compare_all_numbers(struct invocation *invocation, const struct findings *findings,
                                json *found, struct error *error)
{
    struct text_list jobs = {0};
    for (size_t i = 0; i < findings->count; i++)
        if (findings->item[i].kind == FOUND_NUMBERS)
            text_list_add(&jobs, "%s", findings->item[i].path);
    team_concatenate_texts(invocation->team, &jobs);
    bool ok = true;
    for (size_t i = 0; ok && i < jobs.count; i++) {
        json *own;
        ok = compare_numbers(invocation, jobs.text[i], &own, error);
        json_put(found, jobs.text[i], own);
    }
    text_list_free(&jobs);
    return ok;
}

static bool walk(const struct invocation *invocation, const struct file_set files[2],
                 struct findings *findings, struct error *error)
{
    const struct options *options = invocation->options;
    const struct request *request = &options->request;
    const bool takes_all = texts_equal(options->variables, "all");
    struct text_list chosen = {0};
    const struct diff_terms terms = {.excluded = &options->excluded,
                                     .chosen = options->variables && !takes_all ? &chosen : NULL,
                                     .data_only = options->variables != NULL,
                                     .without_coordinates = takes_all,
                                     .raw = request->reading.raw,
                                     .ignore_units = request->ignore_units,
                                     .atol = request->atol,
                                     .rtol = request->rtol};
    const bool ok = (!terms.chosen || variables_list(request, invocation->team, options->variables,
                                                     &chosen, error)) &&
                    (invocation->team->rank != 0 ||
                     walk_files((const struct text_list *[]){&files[0].paths, &files[1].paths},
                                &terms, findings, error));
    text_list_free(&chosen);
    team_rest(invocation->team);
    return team_agree(invocation->team, ok, error);
}

static bool compare_files(struct invocation *invocation, const struct file_set files[2],
                          struct error *error)
{
    struct findings findings = {0};
    json *found = json_map();
    const bool ok = walk(invocation, files, &findings, error) &&
                    compare_all_numbers(invocation, &findings, found, error);
    if (ok)
        record_findings(invocation->record, &findings, found);
    json_object_put(found);
    findings_free(&findings);
    return ok;
}

/* Sets `*are_files` if the first two operands are files, and name no datasets. */
static bool find_files(const struct invocation *invocation, struct file_set files[2],
                       bool *are_files, struct error *error)
{
    const struct request *request = &invocation->options->request;
    *are_files = request->expressions == 0;
    for (int i = 0; *are_files && i < 2; i++) {
        const char *text = request->operand[i];
        struct number ignored;
        *are_files = scope_names_files(invocation->team, text) ||
                     (!strchr(text, '=') && !syntax_number(text, &ignored));
        if (*are_files && !file_set_find(&files[i], invocation->team, text, request->lists, error))
            return false;
        *are_files = files[i].paths.count > 0 && !files[i].name.dataset;
    }
    if (!*are_files && invocation->options->excluded.count > 0)
        return FAIL_USAGE(error, "--exclude is for two whole files, so name no dataset");
    return *are_files || !invocation->options->variables ||
           FAIL_USAGE(error, "--vars names the datasets, so give only files");
}

/* Files without any dataset may still have attributes to compare. */
static bool check_something_compared(const json *record, struct error *error)
{
    const json *result = json_at(record, "result");
    return !is_equal(result) || json_number_at(result, "count") > 0 ||
           (json_length(json_at(record, "datasets")) == 0 &&
            json_number_at(result, "attributes") > 0) ||
           FAIL(error, "there are no elements to compare, so nothing can be called equal");
}

bool run_compare(struct invocation *invocation, struct error *error)
{
    struct file_set files[2] = {0};
    json *found = NULL;
    bool are_files;
    bool ok =
        find_files(invocation, files, &are_files, error) &&
        (are_files ? compare_files(invocation, files, error)
                   : compare_arrays(invocation, &invocation->options->request, &found, error));
    if (found)
        json_put_all(invocation->record, found);
    ok = ok && team_agree(invocation->team,
                          invocation->team->rank != 0 ||
                              check_something_compared(invocation->record, error),
                          error);
    const bool differs =
        invocation->team->rank == 0 && !is_equal(json_at(invocation->record, "result"));
    invocation->status = team_max(invocation->team, differs) ? STATUS_DIFFERENT : STATUS_DONE;
    json_object_put(found);
    file_set_free(&files[0]);
    file_set_free(&files[1]);
    return ok;
}

static void add_position(struct table *table, const json *entry, const char *name, const char *size,
                         const char *key)
{
    if (!json_at(entry, key))
        return;
    char *position =
        describe_position(json_at(entry, key), json_at(json_at(entry, "positions"), key));
    table_cell(table, "%s", "");
    table_cell(table, "%s%s%s at %s", name, size ? " " : "", size ? json_show_at(entry, size) : "",
               position);
    free(position);
}

static void add_verdict(struct table *table, const json *entry)
{
    const double unlike =
        json_number_at(entry, "nan_mismatches") + json_number_at(entry, "missing_mismatches");
    char note[128] = "";
    table_cell(table, "%s", json_show_at(entry, "dataset"));
    if (json_at(entry, "reason")) {
        table_cell(table, "%s", json_show_at(entry, "reason"));
        return;
    }
    if (is_equal(entry)) {
        if (json_number_at(entry, "both_missing") > 0)
            snprintf(note, sizeof note, "; %s of %s NaN or missing on both sides",
                     json_show_at(entry, "both_missing"), json_show_at(entry, "count"));
        table_cell(table, "%s%s", json_at(entry, "max_abs_at") ? "within the tolerance" : "equal",
                   note);
        return;
    }
    if (unlike > 0)
        snprintf(note, sizeof note, "; %.0f with NaN or missing on one side only", unlike);
    table_cell(table, "%s of %s differ%s", json_show_at(entry, "different"),
               json_show_at(entry, "count"), note);
    add_position(table, entry, "first", NULL, "first_at");
    add_position(table, entry, "max_abs", "max_abs", "max_abs_at");
    add_position(table, entry, "max_rel", "max_rel", "max_rel_at");
}

void print_compare(const json *record, const struct options *options)
{
    const json *datasets = json_at(record, "datasets"), *metadata = json_at(record, "metadata"),
               *result = json_at(record, "result");
    if (!datasets && !json_at(result, "reason")) {
        print_job(record, options);
        return;
    }
    struct table table = table_begin("ll", NULL);
    for (size_t i = 0; i < json_length(datasets); i++)
        add_verdict(&table, json_item(datasets, i));
    for (size_t i = 0; i < json_length(metadata); i++) {
        table_cell(&table, "%s", json_show_at(json_item(metadata, i), "object"));
        table_cell(&table, "%s", json_show_at(json_item(metadata, i), "reason"));
    }
    if (json_number_at(result, "attributes") > 0) {
        table_cell(&table, "attributes");
        table_cell(&table, "%s compared", json_show_at(result, "attributes"));
    }
    table_cell(&table, "equal");
    table_cell(&table, "%s", json_show_at(result, "equal"));
    if (!datasets) {
        table_cell(&table, "reason");
        table_cell(&table, "%s", json_show_at(result, "reason"));
    }
    add_ran(&table, record);
    table_print(&table);
}
