#include "src/job/comparing.h"

#include "src/job/staging.h"

#include "src/diff/exclusion.h"
#include "src/diff/objects.h"
#include "src/diff/walk.h"
#include "src/job/variables.h"

static void report(struct job *job, const struct finding *finding)
{
    struct comparison *compared = &job->compared;
    compared->differs |= finding->reason || finding->tally.different > 0;
    compared->count += finding->tally.count;
    compared->different += finding->tally.different;
    compared->datasets += finding->kind != FOUND_METADATA;
    if (job->observer.found && job->resources.context->team->rank == 0)
        job->observer.found(job->observer.own, finding);
}

/* Arrays that cannot be paired are a finding, and no failure. */
static bool compare_arrays(struct job *job, const struct request *request, struct error *error)
{
    if (staging_run(job, request, error))
        return true;
    if (error->status == STATUS_DIFFERENT)
        report(job, &(struct finding){(char *)request->stage.variable, FOUND_DATASET,
                                      .reason = error->text});
    return error->status == STATUS_DIFFERENT;
}

static bool compare_numbers(struct job *job, const char *path, struct error *error)
{
    struct request request = *job->request;
    const struct request_selection *selection = &request.selection;
    request.stage = (struct request_stage){path, .is_one_of_many = true};
    request.conversion.ignore_units |= excludes_attribute(request.input.excluded, path, "units");
    const bool ok = compare_arrays(job, &request, error);
    if (!ok && !request.input.variables)
        text_append(error->text, sizeof error->text, "; %s",
                    selection->by_value || selection->slice_text || selection->where
                        ? "--vars chooses the datasets that a selection is meant for"
                        : "--exclude leaves it out");
    return ok;
}

/* Rank 0 has the findings, and tells the others which arrays to compare. */
static bool take_findings(struct job *job, const struct findings *findings, struct error *error)
{
    struct text_list arrays = {0};
    size_t next = 0;
    bool ok = true;
    for (size_t i = 0; i < findings->count; i++)
        if (findings->item[i].kind == FOUND_NUMBERS)
            text_list_add(&arrays, "%s", findings->item[i].path);
    team_concatenate_texts(job->resources.context->team, &arrays);
    for (size_t i = 0; ok && i <= arrays.count; i++, next++) {
        for (; next < findings->count && findings->item[next].kind != FOUND_NUMBERS; next++)
            report(job, &findings->item[next]);
        ok = i == arrays.count || compare_numbers(job, arrays.text[i], error);
    }
    job->compared.attributes = findings->attributes;
    text_list_free(&arrays);
    return ok;
}

static bool compare_files(struct job *job, const struct file_set files[2], struct error *error)
{
    const struct request *request = job->request;
    const struct team *team = job->resources.context->team;
    const char *variables = request->input.variables;
    const bool takes_all = texts_equal(variables, "all");
    struct text_list chosen = {0};
    struct findings findings = {0};
    const struct diff_terms terms = {
        .excluded = request->input.excluded,
        .chosen = variables && !takes_all ? &chosen : NULL,
        .data_only = variables != NULL,
        .without_coordinates = takes_all,
        .raw = request->reading.raw,
        .ignore_units = request->conversion.ignore_units,
        .tolerance = {request->reduction.atol, request->reduction.rtol}};
    bool ok = (!terms.chosen || variables_list(job, job->request, &chosen, error)) &&
              (team->rank != 0 ||
               walk_files((const struct text_list *[]){&files[0].paths, &files[1].paths}, &terms,
                          &job->resources.files, &findings, error));
    team_rest(team);
    ok = team_agree(team, ok, error) && take_findings(job, &findings, error);
    findings_free(&findings);
    text_list_free(&chosen);
    return ok;
}

/* Sets `of_files` if the first two operands are files, and name no datasets. */
static bool find_files(struct job *job, struct file_set files[2], struct error *error)
{
    const struct request_input *input = &job->request->input;
    const struct team *team = job->resources.context->team;
    bool are_files = input->expressions == 0 && job->request->study.parts == 0;
    for (int i = 0; are_files && i < 2; i++) {
        const char *text = input->operand[i];
        struct number ignored;
        are_files =
            scope_names_files(team, text) || (!strchr(text, '=') && !syntax_number(text, &ignored));
        if (are_files && !file_set_find(&files[i], team, text, input->lists, error))
            return false;
        are_files = files[i].paths.count > 0 && !files[i].name.dataset;
    }
    job->compared.of_files = are_files;
    if (!are_files && input->excluded->count > 0)
        return FAIL_USAGE(error, "--exclude is for two whole files, so name no dataset");
    return are_files || !input->variables ||
           FAIL_USAGE(error, "--vars names the datasets, so give only files");
}

/* Files without any dataset may still have attributes to compare. */
static bool check_something_compared(const struct comparison *compared, struct error *error)
{
    return compared->differs || compared->count > 0 ||
           (compared->datasets == 0 && compared->attributes > 0) ||
           FAIL(error, "there are no elements to compare, so nothing can be called equal");
}

bool comparing_run(struct job *job, struct error *error)
{
    const struct team *team = job->resources.context->team;
    struct file_set files[2] = {0};
    const bool ok =
        find_files(job, files, error) &&
        (job->compared.of_files ? compare_files(job, files, error)
                                : compare_arrays(job, job->request, error)) &&
        team_agree(team, team->rank != 0 || check_something_compared(&job->compared, error), error);
    job->compared.differs = team_max(team, job->compared.differs);
    file_set_free(&files[0]);
    file_set_free(&files[1]);
    return ok;
}
