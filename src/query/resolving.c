#include "src/query/resolving.h"

#include "src/expr/typing.h"
#include "src/query/measures.h"

#include <stdlib.h>

/* A node without a text stands for an operand. */
static struct syntax *add_operand(struct syntax_tree *tree, int position)
{
    return syntax_add(tree, (struct syntax){SYNTAX_NAME, .operand = position}, "the operand");
}

/* The query's tree gets only what the root needs, and nothing of a step that is never used. */
static bool parse_into(struct query *query, const char *text, struct syntax **root,
                       struct error *error)
{
    struct syntax_tree own = {0};
    const bool ok =
        syntax_parse(&own, text, root, error) &&
        (query->tree.nodes + own.nodes <= MAX_SYNTAX_NODES || FAIL_USAGE(error, TOO_MANY_NODES));
    *root = ok ? syntax_copy(&query->tree, &own, *root) : NULL;
    syntax_free(&own);
    return ok;
}

/* Collective. --where, --weights and --labels take an operand or an expression. `*operand` is set
 * for the first.
 */
static bool parse_option(struct query *query, const char *option, const char *text,
                         const struct syntax *parsed, struct syntax **root, const char **operand,
                         struct error *error)
{
    bool is_operand = false;
    if (parsed) {
        *root = syntax_copy(&query->tree, query->request->stage.tree, parsed);
        return true;
    }
    if (text && !scope_takes_as_operand(&query->scope, text, &is_operand, error))
        return FAIL_WITHIN(error, "%s", option);
    if (is_operand) {
        *operand = text;
        *root = add_operand(&query->tree, 0);
    }
    return !text || is_operand || parse_into(query, text, root, error) ||
           FAIL_WITHIN(error, "%s", option);
}

static bool check_calls(const struct syntax_tree *tree, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < tree->nodes; i++)
        ok = tree->node[i].kind != SYNTAX_CALL || typing_check_call(&tree->node[i], error);
    return ok;
}

bool resolving_parse_values(const struct request *request, struct syntax_tree *tree,
                            struct syntax *value[2], struct error *error)
{
    const int first = request->input.operand_leads && request->operation.values == 2 &&
                      request->input.expressions == 1;
    for (int i = 0, operands = 0; i < request->operation.values; i++) {
        if (i < first || i >= first + request->input.expressions)
            value[i] = add_operand(tree, operands++);
        else if (!syntax_parse(tree, request->input.expression[i - first], &value[i], error))
            return false;
    }
    if (request->operation.symbol) {
        value[0] = syntax_add(
            tree, (struct syntax){SYNTAX_CALL, .arguments = 2, .argument = {value[0], value[1]}},
            request->operation.symbol);
        value[1] = NULL;
    }
    return check_calls(tree, error);
}

/* Their nodes come first in the query's tree, then those of the mask, the weights and the labels.
 */
static bool take_values(struct query *query, struct error *error)
{
    const struct request_stage *stage = &query->request->stage;
    struct syntax_tree own = {0};
    struct syntax *parsed[2] = {NULL, NULL};
    const bool ok = stage->tree || resolving_parse_values(query->request, &own, parsed, error);
    for (int i = 0; ok && i < 2; i++) {
        const struct syntax *root = stage->tree ? stage->value[i] : parsed[i];
        query->value[i] =
            root ? syntax_copy(&query->tree, stage->tree ? stage->tree : &own, root) : NULL;
    }
    syntax_free(&own);
    return ok;
}

/* A coordinate within an expression, as in t * cos(lat), is not what --missing is about. */
static void note_value(struct query *query, const struct syntax *node, struct input *input)
{
    input->is_value |= query_is_of_values(query, node) &&
                       (node == query->value[0] || !node->text || !input->variable->is_dimension);
}

/* What a name in the tree stands for. */
struct meaning {
    int input;
    enum measure measure;
};

static bool add_uses(struct query *query, const struct meaning *meaning, struct error *error)
{
    for (int i = 0; i < query->tree.nodes; i++) {
        struct syntax *node = &query->tree.node[i];
        if (node->kind != SYNTAX_NAME)
            continue;
        struct input *input = &query->scope.input[meaning[i].input];
        node->result = query->scope.about[meaning[i].input].result;
        if (meaning[i].measure == MEASURE_NONE)
            note_value(query, node, input);
        else if (!measure_index(input, meaning[i].measure, node, error))
            return false;
        if (!input->options->raw && input->variable->is_bare)
            return FAIL(error,
                        "%s:%s is a netCDF dimension without a variable, so it has no values",
                        input->name.file, input->name.dataset);
        if (!domain_add_use(&query->domain, input, node, meaning[i].measure, error))
            return false;
        query->domain.use[node->use].is_value |= query_is_of_values(query, node);
    }
    return true;
}

bool resolving_open_inputs(struct query *query, const struct query_resources *resources,
                           struct error *error)
{
    const struct request *request = query->request;
    const char *option_operands[OPTION_OPERANDS] = {NULL, NULL, NULL};
    if (!take_values(query, error) || !scope_open(&query->scope, request, resources, error) ||
        !parse_option(query, "--where", request->selection.where, request->stage.where,
                      &query->where, &option_operands[0], error) ||
        !parse_option(query, "--weights", request->reduction.weights, request->stage.weights,
                      &query->weights, &option_operands[1], error) ||
        !parse_option(query, "--labels", request->map.labels, request->stage.labels, &query->labels,
                      &option_operands[2], error) ||
        !check_calls(&query->tree, error))
        return false;
    struct meaning *meaning = allocate(query->tree.nodes, sizeof *meaning);
    bool ok = true;
    /* The options' expressions come second, so that they find names in the options' operands. */
    for (int k = 0; ok && k < 2 * query->tree.nodes; k++) {
        const int i = k % query->tree.nodes;
        struct syntax *node = &query->tree.node[i];
        int *input = &meaning[i].input;
        if (node->kind != SYNTAX_NAME ||
            (node->text && !query_is_of_values(query, node)) != (k != i))
            continue;
        meaning[i].measure = measure_named(&query->scope, node);
        ok =
            node->text || node->result ? meaning[i].measure != MEASURE_NONE ||
                                             scope_resolve(&query->scope, node, input, error)
            : node == query->where || node == query->weights || node == query->labels
                ? scope_take_text(&query->scope,
                                  option_operands[(node != query->where) + (node == query->labels)],
                                  node, input, error)
                : scope_take_operand(&query->scope, node->operand, node, input, error);
    }
    for (int i = 0; ok && i < query->tree.nodes; i++)
        ok = meaning[i].measure == MEASURE_NONE ||
             measure_find_input(&query->scope, &query->tree.node[i], &meaning[i].measure,
                                &meaning[i].input, error);
    ok = ok && scope_join(&query->scope, error) &&
         team_agree(resources->team, add_uses(query, meaning, error), error);
    free(meaning);
    return ok;
}
