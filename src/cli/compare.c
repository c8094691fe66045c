/* `cudist compare`, of two arrays or of each dataset of two files. */
#include "src/cli/command.h"
#include "src/cli/job_text.h"
#include "src/query/variables.h"
#include "src/record/record.h"
#include "src/record/result.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const SUMMED[] = {"count", "different", "nan_mismatches", "missing_mismatches"};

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

/* Takes over `result`. */
static void add_dataset(json *record, const char *path, json *result, json *positions)
{
    json *total = json_at(record, "result"),
         *entry = json_add(json_at(record, "datasets"), json_map());
    json_put(total, "equal", json_flag(is_equal(total) && is_equal(result)));
    for (size_t i = 0; i < COUNT_OF(SUMMED); i++)
        json_put(total, SUMMED[i],
                 json_count(json_object_get_uint64(json_at(total, SUMMED[i])) +
                            json_object_get_uint64(json_at(result, SUMMED[i]))));
    json_put(entry, "dataset", json_text(path));
    json_put_all(entry, result);
    if (positions)
        json_put(entry, "positions", json_object_get(positions));
    json_object_put(result);
}

/* `only_in` is null if both files have it. */
static bool compare_dataset(struct invocation *invocation, const char *path, const char *only_in,
                            struct error *error)
{
    struct request request = invocation->options->request;
    json *found = NULL;
    request.variable = path;
    if (only_in) {
        char *reason = text_format("only in %s", only_in);
        add_dataset(invocation->record, path, result_of_unequal(reason), NULL);
        free(reason);
        return true;
    }
    const bool ok = compare_arrays(invocation, &request, &found, error);
    if (!ok && (request.selection || request.slice_text || request.where) &&
        !invocation->options->variables)
        text_append(error->text, sizeof error->text,
                    "; --vars chooses the datasets that a selection is meant for");
    if (json_at(found, "result"))
        add_dataset(invocation->record, path, json_object_get(json_at(found, "result")),
                    json_at(found, "positions"));
    json_object_put(found);
    return ok;
}

static void warn_of_others(json *record, const struct text_list *others)
{
    char list[1024] = "";
    text_append_list(list, sizeof list, others, SIZE_MAX);
    if (others->count > 0)
        record_warn(record, "these hold no numbers that cudist reads, and were not compared: %s",
                    list);
}

static bool compare_files(struct invocation *invocation, const struct file_set files[2],
                          struct error *error)
{
    const struct options *options = invocation->options;
    struct text_list paths[2] = {{0}}, chosen = {0}, others = {0};
    const bool only_data = texts_equal(options->variables, "all"),
               are_named = options->variables && !only_data;
    json *total = json_put(invocation->record, "result", json_map());
    json_put(total, "equal", json_flag(true));
    json_put(invocation->record, "datasets", json_list());
    bool ok =
        variables_of_files(invocation->team, &files[0], !only_data, &paths[0], &others, error) &&
        variables_of_files(invocation->team, &files[1], !only_data, &paths[1], &others, error) &&
        (!are_named ||
         variables_list(&options->request, invocation->team, options->variables, &chosen, error));
    for (size_t i = 0; ok && !are_named && i < paths[0].count + paths[1].count; i++) {
        const char *path =
            i < paths[0].count ? paths[0].text[i] : paths[1].text[i - paths[0].count];
        if (i < paths[0].count || !text_list_has(&paths[0], path))
            text_list_add(&chosen, "%s", path);
    }
    ok = ok && (chosen.count > 0 || FAIL(error, "neither %s nor %s has a numeric dataset",
                                         files[0].name.file, files[1].name.file));
    for (size_t i = 0; ok && i < chosen.count; i++) {
        const bool first = text_list_has(&paths[0], chosen.text[i]),
                   second = text_list_has(&paths[1], chosen.text[i]);
        ok = compare_dataset(invocation, chosen.text[i],
                             first == second ? NULL : files[second].name.file, error);
    }
    if (!options->variables)
        warn_of_others(invocation->record, &others);
    text_list_free(&paths[0]);
    text_list_free(&paths[1]);
    text_list_free(&chosen);
    text_list_free(&others);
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
        if (*are_files && !file_set_find(&files[i], invocation->team, text, error))
            return false;
        *are_files = files[i].paths.count > 0 && !files[i].name.dataset;
    }
    return *are_files || !invocation->options->variables ||
           FAIL_USAGE(error, "--vars names the datasets, so give only files");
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
    const json *count = json_at(json_at(invocation->record, "result"), "count");
    if (count && json_number(count) == 0)
        record_warn(invocation->record, "no elements were compared");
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
    char note[64] = "";
    table_cell(table, "%s", json_show_at(entry, "dataset"));
    if (json_at(entry, "reason") || is_equal(entry)) {
        table_cell(table, "%s",
                   json_at(entry, "reason")       ? json_show_at(entry, "reason")
                   : json_at(entry, "max_abs_at") ? "within the tolerance"
                                                  : "equal");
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
    const json *datasets = json_at(record, "datasets"), *result = json_at(record, "result");
    if (!datasets && !json_at(result, "reason")) {
        print_job(record, options);
        return;
    }
    struct table table = table_begin("ll", NULL);
    for (size_t i = 0; i < json_length(datasets); i++)
        add_verdict(&table, json_item(datasets, i));
    table_cell(&table, "equal");
    table_cell(&table, "%s", json_show_at(result, "equal"));
    if (!datasets) {
        table_cell(&table, "reason");
        table_cell(&table, "%s", json_show_at(result, "reason"));
    }
    add_ran(&table, record);
    table_print(&table);
}
