#include "src/job/staging.h"

#include "src/core/budget.h"
#include "src/core/parse.h"
#include "src/job/inner_stage.h"
#include "src/job/label_search.h"
#include "src/query/resolving.h"

#include <stdlib.h>
#include <sys/param.h>

/* What a call's value depends on beside its arguments. */
struct setting {
    const char *sel; /* the sel= of the calls around it, the innermost first; or null */
    bool is_masked;  /* --where applies to it */
};

struct finished_stage {
    struct finished_stage *next;
    const struct syntax *call;
    char *sel;
    bool is_masked;
    figure_set figures;
    struct inner_stage inner;
};

/* These come of one pass. */
#define SHARED_FIGURES                                                                             \
    (FIGURE(COUNT) | EXTREME_FIGURES | FIGURE(SUM) | FIGURE(MEAN) | FIGURE(VAR) | FIGURE(STD))

static bool has_stages(const struct syntax_tree *tree)
{
    bool has = false;
    for (int n = 0; n < tree->nodes; n++)
        has |= tree->node[n].stage != NULL;
    return has;
}

/* A text that does not parse may be a file's name. Its query decides that, and reports any mistake.
 */
static struct syntax *parse_if_staged(struct syntax_tree *tree, const char *text)
{
    struct syntax_tree trial = {0};
    struct syntax *root = NULL;
    struct error ignored;
    const bool is_staged =
        text && syntax_parse(&trial, text, &root, &ignored) && has_stages(&trial);
    syntax_free(&trial);
    return is_staged && syntax_parse(tree, text, &root, &ignored) ? root : NULL;
}

/* `anomaly x` is x - mean(x, ...), where the mean has the options that say how to reduce. */
static void subtract_mean(struct staging *staging)
{
    struct request *request = &staging->request;
    struct request_anomaly *anomaly = &request->anomaly;
    struct stage_terms *terms = allocate(1, sizeof *terms);
    const char *by = request->reduction.by, *dot = by ? strrchr(by, '.') : NULL;
    stage_terms_begin(terms, "mean");
    terms->by = text_copy(by);
    terms->axes = text_copy(request->reduction.axes);
    terms->sel = anomaly->base ? text_format("%.*s=%s", dot ? (int)(dot - by) : -1,
                                             dot ? by : "time", anomaly->base)
                               : NULL;
    anomaly->by = by;
    anomaly->weights = request->reduction.weights;
    request->reduction = (struct request_reduction){0};
    struct syntax *mean =
        syntax_add(&staging->tree,
                   (struct syntax){SYNTAX_STAGE, .arguments = 1 + (staging->weights != NULL),
                                   .argument = {*staging->value, staging->weights}, .stage = terms},
                   anomaly->base ? "the mean of the base period" : "the mean");
    staging->weights = NULL;
    *staging->value = syntax_add(
        &staging->tree,
        (struct syntax){SYNTAX_CALL, .arguments = 2, .argument = {*staging->value, mean}}, "-");
}

static bool have_one_argument_list(const struct staging *staging, const struct syntax *a,
                                   const struct syntax *b)
{
    const struct syntax *nodes = staging->tree.node;
    bool have = a->arguments == b->arguments;
    for (int i = 0; have && i < a->arguments; i++)
        have = staging->first_alike[a->argument[i] - nodes] ==
               staging->first_alike[b->argument[i] - nodes];
    return have;
}

static bool are_alike(const struct staging *staging, const struct syntax *a, const struct syntax *b)
{
    if (a->kind != b->kind || !have_one_argument_list(staging, a, b))
        return false;
    if (a->stage)
        return a->stage->figure == b->stage->figure && stage_terms_alike(a->stage, b->stage);
    return texts_equal(a->name, b->name) && !a->text == !b->text && a->operand == b->operand &&
           a->number.is_integer == b->number.is_integer && a->number.integer == b->number.integer &&
           a->number.real == b->number.real && slices_equal(a->index, b->index);
}

static void find_alike(struct staging *staging)
{
    const struct syntax *nodes = staging->tree.node;
    staging->first_alike = allocate(staging->tree.nodes, sizeof *staging->first_alike);
    for (int n = 0; n < staging->tree.nodes; n++) {
        int *first = &staging->first_alike[n];
        while (*first < n && !are_alike(staging, &nodes[*first], &nodes[n]))
            ++*first;
        staging->windows_to_come +=
            *first == n && nodes[n].stage && stage_is_window(nodes[n].stage);
    }
}

static bool has_spread(const struct stage_terms *terms)
{
    return terms->figure == FIGURE_VAR || terms->figure == FIGURE_STD;
}

/* True if the pass for `first` can give the other's figure too. */
static bool can_share(const struct staging *staging, const struct syntax *first,
                      const struct syntax *other)
{
    struct stage_terms terms = *other->stage;
    terms.ddof = has_spread(&terms) ? terms.ddof : first->stage->ddof;
    return have_one_argument_list(staging, first, other) &&
           stage_terms_alike(first->stage, &terms) &&
           (first->stage->figure == terms.figure ||
            (first->arguments == 1 && !stage_is_window(&terms) &&
             figure_in(SHARED_FIGURES, first->stage->figure) &&
             figure_in(SHARED_FIGURES, terms.figure)));
}

static struct stage_result *find_result(const struct staging *staging, const struct syntax *call,
                                        struct setting setting)
{
    for (struct finished_stage *done = staging->finished; done; done = done->next)
        if (can_share(staging, done->call, call) && figure_in(done->figures, call->stage->figure) &&
            texts_equal(done->sel, setting.sel) && done->is_masked == setting.is_masked)
            return inner_stage_result(&done->inner, call->stage->figure);
    return NULL;
}

enum {
    HAS_ELEMENTS = 1,
    HAS_REDUCTION = 2,
    HAS_GROUPS = 4,      /* a reduction to a coarser time, */
    HAS_SLID_GROUPS = 8, /* and a window over that */
};

static bool coarsens_times(const struct stage_terms *terms)
{
    enum date_key key;
    size_t length;
    return terms->by && date_key_split(terms->by, &length, &key) && !date_key_pools_years(key);
}

/* What the root is made of, as far back as the reductions. */
static unsigned makeup_of(const struct staging *staging, const struct syntax *root)
{
    const struct syntax *nodes = staging->tree.node;
    unsigned *makeup = allocate(staging->tree.nodes, sizeof *makeup);
    for (const struct syntax *node = nodes; node <= root; node++) {
        unsigned *own = &makeup[node - nodes];
        for (int i = 0; i < node->arguments; i++)
            *own |= makeup[node->argument[i] - nodes];
        if (node->stage && !stage_is_window(node->stage))
            *own = HAS_REDUCTION | (*own & HAS_SLID_GROUPS) |
                   (coarsens_times(node->stage) ? HAS_GROUPS : *own & HAS_GROUPS);
        else if (node->stage && *own & HAS_GROUPS && !window_is_cumulative(&node->stage->window))
            *own |= HAS_SLID_GROUPS;
        else if (node->kind == SYNTAX_INDEX ||
                 (node->kind == SYNTAX_NAME && !text_has_word("pi nan inf", node->name)))
            *own = HAS_ELEMENTS;
    }
    const unsigned found = makeup[root - nodes];
    free(makeup);
    return found;
}

/* False if all of it has come through a reduction, which has applied --where. */
static bool needs_mask(const struct staging *staging, const struct syntax *root)
{
    return (makeup_of(staging, root) & (HAS_ELEMENTS | HAS_REDUCTION)) != HAS_REDUCTION;
}

static bool run_call(struct staging *staging, const struct syntax *call, figure_set figures,
                     struct setting setting, struct error *error);

/* A spread goes first, so that the others take its ddof. */
static bool run_with_others(struct staging *staging, const struct syntax *call, const bool *needed,
                            struct setting setting, struct error *error)
{
    const struct syntax *nodes = staging->tree.node;
    figure_set figures = 0;
    for (int n = 0; n < staging->tree.nodes && !has_spread(call->stage); n++)
        if (needed[n] && nodes[n].stage && has_spread(nodes[n].stage) &&
            can_share(staging, &nodes[n], call))
            call = &nodes[n];
    for (int n = 0; n < staging->tree.nodes; n++)
        if (needed[n] && nodes[n].stage && can_share(staging, call, &nodes[n]))
            figures |= 1u << nodes[n].stage->figure;
    return run_call(staging, call, figures, setting, error);
}

/* The roots of one query. Each may be null. */
struct roots {
    const struct syntax *node[5];
    struct setting setting[5];
};

/* Runs the stages that a query takes, and then gives each call its result. A call may stand in
 * several settings, so nothing else may run before that query is open. */
static bool run_stages_of(struct staging *staging, const struct roots *roots, struct error *error)
{
    bool ok = true;
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; ok && i < COUNT_OF(roots->node); i++) {
            bool *needed = roots->node[i] ? syntax_needed(&staging->tree, roots->node[i]) : NULL;
            for (int n = 0; ok && needed && n < staging->tree.nodes; n++) {
                struct syntax *node = &staging->tree.node[n];
                if (!needed[n] || !node->stage)
                    continue;
                node->result = find_result(staging, node, roots->setting[i]);
                ok = node->result ||
                     run_with_others(staging, node, needed, roots->setting[i], error);
            }
            free(needed);
        }
    }
    return ok;
}

static struct request request_for(const struct staging *staging, const struct syntax *call,
                                  figure_set figures, struct setting setting)
{
    const struct stage_terms *terms = call->stage;
    const struct request *job = &staging->request;
    const bool reduces = !stage_is_window(terms),
               masks = reduces && setting.is_masked && needs_mask(staging, *call->argument);
    struct request request = *job;
    request.operation =
        (struct operation){reduces ? OPERATION_REDUCE : OPERATION_CALCULATE, job->operation.values,
                           NULL, reduces ? figures : FIGURE(SUM)};
    request.command = terms->function;
    request.command_line = NULL;
    request.selection.where = masks ? job->selection.where : NULL;
    request.selection.own = terms->sel;
    request.selection.inherited = setting.sel;
    request.selection.own_option = job->anomaly.base ? "--base" : "sel";
    request.conversion = (struct request_conversion){.ignore_units = job->conversion.ignore_units,
                                                     .typed = job->conversion.typed,
                                                     .type = job->conversion.type};
    request.reduction =
        reduces ? (struct request_reduction){terms->axes,
                                             terms->by,
                                             call->text ? NULL : job->anomaly.weights,
                                             terms->ddof,
                                             terms->min_count,
                                             {terms->has_quantile, &terms->quantile, METHOD_LINEAR},
                                             .has_min_count = terms->has_min_count}
                : (struct request_reduction){0};
    request.output = (struct request_output){.path = "result.nc"};
    request.study = (struct request_study){0};
    request.map = (struct request_map){0};
    request.stage.labels = NULL;
    request.stage.name = NULL;
    request.stage.value[0] = *call->argument;
    request.stage.value[1] = NULL;
    request.stage.where = masks ? staging->where : NULL;
    request.stage.weights = call->argument[1];
    request.stage.call = call;
    return request;
}

static void note_withheld(struct staging *staging)
{
    struct context *own = &staging->context;
    own->withheld = (struct withheld){
        (double)(staging->whole->memory - own->memory) / (double)own->memory,
        (double)(staging->whole->device_memory - own->device_memory) / (double)own->device_memory};
}

/* An equal part of what is left, for each window to come. */
static struct feed_budget budget_for_feed(const struct staging *staging)
{
    const uint64_t room = team_min(staging->context.team, staging->room),
                   parts = MAX(staging->windows_to_come, 1);
    if (request_is_read(&staging->request))
        return (struct feed_budget){0};
    return (struct feed_budget){budget_share(room, SHARE_FEEDS) / parts,
                                staging->context.device_memory / (parts + 1)};
}

static bool run_call(struct staging *staging, const struct syntax *call, figure_set figures,
                     struct setting setting, struct error *error)
{
    const char *own = call->stage->sel;
    struct request request = request_for(staging, call, figures, setting);
    char *sel = own && setting.sel ? text_format("%s,%s", own, setting.sel)
                                   : text_copy(own ? own : setting.sel);
    const struct setting within = {sel, setting.is_masked};
    bool ok =
        (++staging->stages <= MAX_STAGES ||
         FAIL_AT(error, call, "a job has at most %d stages within its expressions", MAX_STAGES)) &&
        run_stages_of(staging,
                      &(struct roots){{*call->argument, call->argument[1], request.stage.where},
                                      {within, within}},
                      error);
    free(sel);
    if (!ok)
        return false;
    struct finished_stage *done = allocate(1, sizeof *done);
    *done = (struct finished_stage){staging->finished, call, text_copy(setting.sel),
                                    setting.is_masked, .figures = figures};
    staging->finished = done;
    request.selection.inherited = done->sel;
    ok = inner_stage_run(&done->inner, staging->job, &request, staging->room,
                         budget_for_feed(staging), error);
    staging->windows_to_come -= stage_is_window(call->stage);
    staging->room -= MIN(staging->room, done->inner.taken.memory);
    staging->context.device_memory -= done->inner.taken.device_memory;
    note_withheld(staging);
    return ok || syntax_blame(call, error);
}

static bool mentions(const struct request *request, const char *word)
{
    const char *const texts[] = {request->input.expression[0], request->input.expression[1],
                                 request->selection.where,     request->reduction.weights,
                                 request->anomaly.weights,     request->map.labels};
    bool does = false;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        does |= texts[i] && strstr(texts[i], word);
    return does;
}

/* An axis that goes by its number is another in each stage, so those cannot tell where to select.
 */
static bool choose_selecting(struct staging *staging, struct error *error)
{
    struct request *request = &staging->request;
    const bool by_position = slice_positions(&request->selection.slice) > 0;
    request->stage.selects_late = by_position;
    for (const struct syntax *node = staging->tree.node;
         node < staging->tree.node + staging->tree.nodes; node++) {
        int axis;
        request->stage.selects_late |= node->stage && stage_is_window(node->stage) &&
                                       parse_axis_number(node->stage->axes, 0, &axis);
        request->stage.slides_over_groups |=
            node->stage && makeup_of(staging, node) & HAS_SLID_GROUPS;
        if (by_position && node->stage &&
            (!stage_is_window(node->stage) || window_is_cumulative(&node->stage->window)))
            return FAIL_AT(
                error, node,
                "with %s, --slice must name its axes, as in time=0:12; or index the input in an "
                "expression, as in x[0:12]",
                node->stage->function);
    }
    return request->study.parts == 0 ||
           FAIL_USAGE(error, "--weak does not go with a job of several stages");
}

bool staging_begin(struct staging *staging, struct job *job, const struct request *request,
                   struct error *error)
{
    const struct context *context = job->resources.context;
    struct request_stage *last = &staging->request.stage;
    *staging = (struct staging){*request, job, context, *context,
                                .room = budget_share(context->memory, SHARE_STAGE_RESULTS)};
    if (!resolving_parse_values(request, &staging->tree, staging->value, error))
        return false;
    staging->where = parse_if_staged(&staging->tree, request->selection.where);
    staging->weights = parse_if_staged(&staging->tree, request->reduction.weights);
    staging->labels = parse_if_staged(&staging->tree, request->map.labels);
    if (request->anomaly.is_wanted)
        subtract_mean(staging);
    if (!has_stages(&staging->tree))
        return true;
    find_alike(staging);
    staging->context.memory -= staging->room;
    note_withheld(staging);
    job->resources.context = &staging->context;
    last->tree = &staging->tree;
    last->has_areas = mentions(request, "area");
    last->has_durations = mentions(request, "duration");
    const struct setting values = {NULL, request->selection.where != NULL};
    const bool masks = needs_mask(staging, staging->value[0]) ||
                       (staging->value[1] && needs_mask(staging, staging->value[1]));
    const struct roots roots = {{staging->value[0], staging->value[1], staging->weights,
                                 masks ? staging->where : NULL, staging->labels},
                                {values, values, values}};
    const bool ok =
        choose_selecting(staging, error) &&
        team_agree(context->team,
                   context->team->rank != 0 || output_check_target(&job->resources.output, error),
                   error) &&
        run_stages_of(staging, &roots, error);
    last->value[0] = roots.node[0];
    last->value[1] = roots.node[1];
    last->weights = roots.node[2];
    last->where = roots.node[3];
    last->labels = roots.node[4];
    staging->request.selection.where = masks ? request->selection.where : NULL;
    return ok;
}

/* In the order in which they were begun. Returns what their feeds take on a device. */
static uint64_t finish_stages(struct finished_stage *done)
{
    if (!done)
        return 0;
    const uint64_t earlier = finish_stages(done->next);
    inner_stage_finish(&done->inner);
    return earlier + done->inner.stage.outcome.device_memory;
}

bool staging_run_last(struct staging *staging, const struct request *request, struct error *error)
{
    struct job *job = staging->job;
    struct stage stage;
    const bool ok = stage_run(&stage, request, &job->resources, error);
    if (ok)
        stage.outcome.device_memory += finish_stages(staging->finished);
    return job_end_stage(job, &stage, ok);
}

/* A later file may get the path of a result, so none stays among the open ones. */
void staging_end(struct staging *staging)
{
    const bool has_results = staging->finished;
    const double start = timing_now();
    for (struct finished_stage *done; (done = staging->finished); free(done)) {
        staging->finished = done->next;
        inner_stage_close(&done->inner);
        free(done->sel);
    }
    if (has_results)
        open_files_close(&staging->job->resources.files);
    staging->job->releasing_seconds += timing_now() - start;
    staging->job->resources.context = staging->whole;
    free(staging->first_alike);
    syntax_free(&staging->tree);
}

bool staging_run(struct job *job, const struct request *request, struct error *error)
{
    struct staging staging;
    int64_t *labels = NULL;
    bool ok = staging_begin(&staging, job, request, error) &&
              (!request->map.labels || label_search_run(job, &staging.request, &labels,
                                                        &staging.request.stage.label_count, error));
    staging.request.stage.label = labels;
    ok = ok && staging_run_last(&staging, &staging.request, error);
    free(labels);
    staging_end(&staging);
    return ok;
}
