#include "src/query/compile.h"

#include "src/backend/backend.h"
#include "src/core/dtype.h"

#include <stdlib.h>
#include <sys/param.h>

struct goals goals_none(void)
{
    const struct value none = {.node = NO_NODE};
    struct goals goals = {.tallied = none, .nans = none, .direct = {NO_ARRAY, NO_ARRAY}};
    for (int i = 0; i < STORE_COUNT; i++)
        goals.stored[i] = none;
    return goals;
}

struct compiler {
    const struct graph *graph;
    const struct arrays *arrays;
    struct computation *computation;
    struct node_state {
        int readers; /* that are still to come */
        int height;
        int register_from_1; /* its register, counted from 1; 0 until it is computed */
    } * state;
    uint32_t busy; /* registers */
    bool too_large;
};

static void count_reader(const struct compiler *compiler, int number)
{
    struct node_state *state = &compiler->state[number];
    const int *operand = compiler->graph->node[number].operand;
    for (int k = 0; state->readers == 0 && k < 3 && operand[k] != NO_NODE; k++) {
        count_reader(compiler, operand[k]);
        state->height = MAX(state->height, compiler->state[operand[k]].height + 1);
    }
    state->readers++;
}

static uint8_t take_register(struct compiler *compiler)
{
    struct program *program = &compiler->computation->program;
    const int number = MIN(__builtin_ctz(~compiler->busy), MAX_REGISTERS - 1);
    compiler->too_large |= compiler->busy >> number & 1;
    compiler->busy |= 1u << number;
    program->registers = MAX(program->registers, number + 1);
    return (uint8_t)number;
}

static uint8_t register_of(const struct compiler *compiler, int node)
{
    return (uint8_t)(compiler->state[node].register_from_1 - 1);
}

static void finish_reading(struct compiler *compiler, int node)
{
    if (--compiler->state[node].readers == 0)
        compiler->busy &= ~(1u << register_of(compiler, node));
}

static void append(struct compiler *compiler, struct instruction instruction)
{
    struct program *program = &compiler->computation->program;
    program->value_bytes = MAX(program->value_bytes, dtype_size(instruction.out) == 8 ? 8 : 4);
    compiler->too_large |= program->instructions == MAX_INSTRUCTIONS;
    if (!compiler->too_large)
        program->instruction[program->instructions++] = instruction;
}

/* The computation's own number for an array. */
static int take_array(struct compiler *compiler, int source)
{
    struct computation *computation = compiler->computation;
    for (int i = 0; i < computation->arrays; i++)
        if (computation->array[i].source == source)
            return i;
    compiler->too_large |= computation->arrays == MAX_ARRAYS;
    if (computation->arrays == MAX_ARRAYS)
        return 0;
    computation->array[computation->arrays] = compiler->arrays->source[source].array;
    computation->program.loaded[computation->arrays] = compiler->arrays->source[source].encoding;
    return computation->arrays++;
}

static void emit(struct compiler *compiler, int number);

/* The tallest comes first, so that few results wait in registers. */
static void emit_operands(struct compiler *compiler, const int *operand)
{
    for (int tallest = 0; tallest != NO_NODE;) {
        tallest = NO_NODE;
        for (int k = 0; k < 3 && operand[k] != NO_NODE; k++)
            if (!compiler->state[operand[k]].register_from_1 &&
                (tallest == NO_NODE ||
                 compiler->state[operand[k]].height > compiler->state[tallest].height))
                tallest = operand[k];
        if (tallest != NO_NODE)
            emit(compiler, tallest);
    }
}

static void emit(struct compiler *compiler, int number)
{
    const struct node *node = &compiler->graph->node[number];
    if (compiler->state[number].register_from_1)
        return;
    emit_operands(compiler, node->operand);
    struct instruction instruction = {node->op,
                                      node->in,
                                      node->out,
                                      node->type,
                                      take_register(compiler),
                                      .constant = node->constant};
    uint8_t *const operand[] = {&instruction.a, &instruction.b, &instruction.c};
    for (int k = 0; k < 3; k++)
        *operand[k] =
            node->operand[k] == NO_NODE ? instruction.a : register_of(compiler, node->operand[k]);
    for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
        finish_reading(compiler, node->operand[k]);
    if (node->op == OP_LOAD) {
        instruction.a = (uint8_t)take_array(compiler, node->array);
        instruction.b = take_register(compiler);
        compiler->busy &= ~(1u << instruction.b);
    }
    compiler->state[number].register_from_1 = instruction.to + 1;
    append(compiler, instruction);
}

static void emit_goal(struct compiler *compiler, enum op op, int node, uint64_t constant)
{
    emit(compiler, node);
    append(compiler, (struct instruction){op, compiler->graph->node[node].out,
                                          .a = register_of(compiler, node), .constant = constant});
    finish_reading(compiler, node);
}

static bool is_plain_array(const struct computation *computation, int number, enum dtype type)
{
    const struct array *array = &computation->array[number];
    const struct box own = computation_own_box(computation, number, &computation->region);
    return array->type == type && !array->held && array->columns == 1 &&
           box_equal(&own, &computation->region) &&
           !encoding_has_missing(&computation->program.loaded[number]);
}

/* Two loads, the operation on them in that order, and one store. */
static native_op find_native(const struct computation *computation)
{
    const struct instruction *in = computation->program.instruction;
    const enum op op = in[2].op;
    const bool is = computation->program.instructions == 4 && computation->arrays == 2 &&
                    computation->task.inputs < 2 &&
                    (op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV) &&
                    dtype_is_float(in[2].in) && in[2].a == in[0].to && in[2].b == in[1].to &&
                    computation->stores[STORE_FIRST] && is_plain_array(computation, 0, in[2].in) &&
                    is_plain_array(computation, 1, in[2].in);
    return is ? op : OP_LOAD;
}

/* A comparison does not count, since its kernel may overwrite the arrays that it is given. */
static bool loads_only_resident(const struct computation *computation)
{
    const struct program *program = &computation->program;
    bool is = program->instructions > 0 && computation->arrays > 0 &&
              !(computation->task.keeps & KEEP_DIFFERENCES);
    for (const struct instruction *in = program->instruction;
         in < program->instruction + program->instructions; in++)
        is &= in->op == OP_LOAD ? array_is_resident(&computation->array[in->a])
                                : in->op != OP_TALLY && in->op != OP_NOTE_NANS;
    return is;
}

/* False if the program is past a limit. */
static bool translate(const struct graph *graph, const struct arrays *arrays,
                      const struct goals *goals, struct computation *computation)
{
    struct compiler compiler = {
        graph, arrays, computation, allocate(graph->nodes + 1, sizeof *compiler.state), 0, false};
    const bool tallies =
        goals->tallied.node != NO_NODE && graph_flags(graph, goals->tallied) & ~FLAG(MISSING);
    computation->arrays = 0;
    memset(&computation->program, 0, sizeof computation->program);
    for (int i = 0; i < 2; i++)
        computation->direct[i] =
            goals->direct[i] == NO_ARRAY ? NO_ARRAY : take_array(&compiler, goals->direct[i]);
    for (int i = 0; i < STORE_COUNT; i++) {
        computation->stores[i] = goals->stored[i].node != NO_NODE;
        computation->program.stored[i] = goals->encoding[i];
        if (computation->stores[i])
            count_reader(&compiler, goals->stored[i].node);
    }
    if (tallies)
        count_reader(&compiler, goals->tallied.node);
    if (goals->nans.node != NO_NODE)
        count_reader(&compiler, goals->nans.node);
    for (int i = 0; i < STORE_COUNT; i++)
        if (computation->stores[i])
            emit_goal(&compiler, OP_STORE, goals->stored[i].node, i);
    if (tallies)
        emit_goal(&compiler, OP_TALLY, goals->tallied.node, 0);
    if (goals->nans.node != NO_NODE)
        emit_goal(&compiler, OP_NOTE_NANS, goals->nans.node, 0);
    computation->native = find_native(computation);
    computation->loads_only_resident = loads_only_resident(computation);
    free(compiler.state);
    return !compiler.too_large;
}

/* Runs a program whose arrays are all resident, on a box of the domain's size along `axes`. What it
 * stores goes to `stored`. False if it is past a limit. */
static bool evaluate(const struct graph *graph, const struct arrays *arrays,
                     const struct goals *goals, axis_mask axes, void *stored, struct totals *totals)
{
    struct computation *computation = allocate(1, sizeof *computation);
    computation->region = box_flatten(&arrays->shape, ~axes);
    computation->written = stored ? STORE_FIRST : NO_STORE;
    const bool ok = translate(graph, arrays, goals, computation);
    if (ok) {
        struct addresses addresses = {&computation->program, .store = {stored}};
        struct program_args program;
        struct kernel_args args;
        struct error ignored;
        for (int i = 0; i < computation->arrays; i++)
            addresses.array[i] = (void *)computation->array[i].held;
        computation_arguments(computation, &addresses, &computation->region, &program, &args);
        args.totals = totals;
        backend_cpu.launch(&backend_cpu, &args, &ignored);
    }
    free(computation);
    return ok;
}

/* False if an element has a flag that a marker cannot stand for. */
static bool fill_computed(const struct graph *graph, const struct arrays *arrays,
                          struct value value, const struct array_source *target)
{
    struct goals goals = goals_none();
    struct totals totals = {0};
    goals.stored[STORE_FIRST] = goals.tallied = value;
    goals.encoding[STORE_FIRST] = target->encoding;
    bool ok =
        evaluate(graph, arrays, &goals, graph->node[value.node].axes, target->held.data, &totals);
    for (int i = 0; i < FLAG_KINDS; i++)
        ok &= totals.flagged[i] == 0;
    return ok && totals.collisions == 0;
}

/* Makes the node a load of its own results, or a constant. False if it cannot. */
static bool precompute(struct graph *graph, struct arrays *arrays, int number)
{
    const struct node node = graph->node[number];
    const struct value value = {number, node.type, node.out == TRUTH};
    const struct encoding encoding = node.flags & FLAG(MISSING)
                                         ? dtype_with_marker(node.type)
                                         : (struct encoding){.type = node.type};
    const int array = arrays_add_computed(arrays, &encoding, node.axes);
    if (array < 0)
        return false;
    if (!fill_computed(graph, arrays, value, &arrays->source[array])) {
        arrays_remove_last(arrays);
        return false;
    }
    if (node.axes == 0 && !encoding_has_missing(&encoding)) {
        const uint64_t bits = element_extended(
            node.type, element_load(node.type, arrays->source[array].held.data, 0));
        graph->node[number] =
            (struct node){OP_CONSTANT, .out = node.out, .type = node.type,
                          .operand = {NO_NODE, NO_NODE, NO_NODE}, .constant = bits};
        arrays_remove_last(arrays);
        return true;
    }
    struct value loaded = graph_load(graph, array, 0, &encoding, node.axes);
    loaded =
        value.is_truth ? graph_as_truth(graph, loaded) : graph_cast(graph, loaded, node.type, 0);
    graph->node[number] = graph->node[loaded.node];
    return true;
}

/* For each node, whether it depends on resident arrays alone. The caller frees it. */
static bool *find_resident(const struct graph *graph, const struct arrays *arrays)
{
    bool *is_resident = allocate(graph->nodes + 1, sizeof *is_resident);
    for (int i = 0; i < graph->nodes; i++) {
        const struct node *node = &graph->node[i];
        is_resident[i] =
            node->op != OP_LOAD || array_is_resident(&arrays->source[node->array].array);
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            is_resident[i] &= is_resident[node->operand[k]];
    }
    return is_resident;
}

/* The number of a node's values, before they are broadcast. */
static uint64_t own_count(const struct arrays *arrays, const struct node *node)
{
    const struct box own = box_flatten(&arrays->shape, ~node->axes);
    return box_count(&own);
}

/* Goes down from the last node, so that the largest parts are taken whole. */
static void precompute_small_parts(struct graph *graph, struct arrays *arrays,
                                   const struct goals *goals)
{
    const int nodes = graph->nodes;
    bool *is_resident = find_resident(graph, arrays),
         *is_needed = allocate(nodes + 1, sizeof *is_needed);
    for (int i = nodes - 1; i >= 0; i--) {
        const struct node node = graph->node[i];
        is_needed[i] |= i == goals->tallied.node || i == goals->nans.node;
        for (int k = 0; k < STORE_COUNT; k++)
            is_needed[i] |= i == goals->stored[k].node;
        if (!is_needed[i] || node.operand[0] == NO_NODE ||
            (is_resident[i] && own_count(arrays, &node) < box_count(&arrays->shape) &&
             precompute(graph, arrays, i)))
            continue;
        for (int k = 0; k < 3 && node.operand[k] != NO_NODE; k++)
            is_needed[node.operand[k]] = true;
    }
    free(is_resident);
    free(is_needed);
}

bool compile_count_excluded(const struct graph *graph, const struct arrays *arrays,
                            struct value value, uint64_t *excluded)
{
    const struct node *node = &graph->node[value.node];
    const uint64_t own = own_count(arrays, node), all = box_count(&arrays->shape);
    bool *is_resident = find_resident(graph, arrays);
    struct goals goals = goals_none();
    struct totals totals = {0};
    goals.tallied = value;
    const bool ok = is_resident[value.node] && own < all &&
                    own <= MIN(arrays->room, MAX_LAUNCH_ELEMENTS) &&
                    evaluate(graph, arrays, &goals, node->axes, NULL, &totals);
    *excluded = ok ? totals.flagged[FLAG_EXCLUDED] * (all / own) : 0;
    free(is_resident);
    return ok;
}

/* Each precomputed part is one more array, which may take a program past its limit. If it returns
 * false, the graph and the arrays are as they were. */
static bool translate_precomputed(struct graph *graph, struct arrays *arrays,
                                  const struct goals *goals, struct computation *computation)
{
    const int nodes = graph->nodes, sources = arrays->count;
    struct node *original = allocate(nodes + 1, sizeof *original);
    for (int i = 0; i < nodes; i++)
        original[i] = graph->node[i];
    precompute_small_parts(graph, arrays, goals);
    const bool ok = translate(graph, arrays, goals, computation);
    if (!ok) {
        memcpy(graph->node, original, nodes * sizeof *original);
        graph->nodes = nodes;
        while (arrays->count > sources)
            arrays_remove_last(arrays);
    }
    free(original);
    return ok;
}

bool compile(struct graph *graph, struct arrays *arrays, const struct goals *goals,
             struct computation *computation, struct error *error)
{
    return translate_precomputed(graph, arrays, goals, computation) ||
           translate(graph, arrays, goals, computation) ||
           FAIL_USAGE(error,
                      "the expressions are past a limit: %d operations, %d values at a time, or %d "
                      "arrays, where each way of indexing an input counts",
                      MAX_INSTRUCTIONS, MAX_REGISTERS, MAX_ARRAYS);
}
