/* A fuzz target for the parsers that cudist has of its own. The first byte chooses one. It aborts
 * if a parser accepts what breaks its contract. */
#include "tests/programs/parsers.h"

#include "src/command/options.h"
#include "src/command/parsing.h"
#include "src/expr/typing.h"
#include "src/format/classic/header.h"
#include "src/format/decoder.h"
#include "src/record/record.h"
#include "src/study/record_reader.h"

#include <stdlib.h>
#include <sys/param.h>

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool try_values(const char *text, struct error *error)
{
    const struct box array = {3, {0}, {5, 0, UINT64_C(1) << 40}};
    struct box shape, again;
    struct slice slice;
    struct counts counts;
    uint64_t bytes;
    bool size = parse_size(text, 10, GIB, &bytes, error), list = parse_counts(text, &counts, error);
    bool box = parse_shape(text, &shape, error);
    bool part = slice_parse(text, &slice, error);
    struct fraction share;
    const bool decimal = parse_fraction(text, &share, error);
    require(!decimal || (share.above <= share.below &&
                         fabs(fraction_value(share) - strtod(text, NULL)) < 1e-15));
    require(!size || (bytes >= 10 && bytes <= GIB));
    require(!box ||
            (parse_shape(box_describe(&shape).text, &again, error) && box_equal(&shape, &again)));
    for (int i = 1; list && i < counts.count; i++)
        require(counts.value[i - 1] < counts.value[i]);
    for (int d = 0; part && d < array.ndim && d < slice.items; d++) {
        struct pick pick = pick_range(0, array.size[d]);
        require(!slice_apply(&slice.item[d], &pick, error) || pick.count == 0 ||
                pick_index(&pick, pick.count - 1) < array.size[d]);
    }
    return size || list || box || part || decimal;
}

static bool try_operand(const char *text)
{
    struct operand both[] = {operand_input(text), operand_output(text, "/result")};
    for (int i = 0; i < 2; i++) {
        require(strncmp(text, both[i].file, strlen(both[i].file)) == 0);
        require(!both[i].dataset || *both[i].dataset == '/');
        operand_free(&both[i]);
    }
    return true;
}

static bool try_command_line(char *text, struct error *error)
{
    char *argv[32] = {"cudist"};
    int argc = 1;
    struct options options;
    while (text && argc + 1 < (int)COUNT_OF(argv))
        argv[argc++] = strsep(&text, " ");
    bool ok = options_parse(&options, argc, argv, error);
    require(ok || error->status == STATUS_USAGE);
    options_free(&options);
    return ok;
}

/* Every name is a float32 or an int8, by its length. */
static bool try_expression(const char *text, struct error *error)
{
    struct syntax_tree tree = {0};
    struct graph graph = {0};
    struct syntax *root;
    bool ok = syntax_parse(&tree, text, &root, error);
    struct typed *typed = allocate(tree.nodes + 1, sizeof *typed), argument[MAX_ARGUMENTS];
    for (int i = 0; ok && i < tree.nodes; i++) {
        const struct syntax *node = &tree.node[i];
        for (int k = 0; k < node->arguments; k++) {
            require(node->argument[k] < node);
            argument[k] = typed[node->argument[k] - tree.node];
        }
        if (node->kind == SYNTAX_CALL)
            ok = typing_check_call(node, error) &&
                 typing_call(&graph, node, argument, i % 2, &typed[i], error);
        else if (node->kind == SYNTAX_NUMBER)
            typed[i] = (struct typed){.is_number = true, .number = node->number};
        else
            typed[i].value = graph_load(
                &graph, 0, 0,
                &(struct encoding){.type = strlen(node->name) % 2 ? DTYPE_FLOAT32 : DTYPE_INT8}, 1);
    }
    require(ok || error->status == STATUS_USAGE);
    free(typed);
    graph_free(&graph);
    syntax_free(&tree);
    return ok;
}

/* As the start of a file of 1 MiB. */
static bool try_netcdf3(const uint8_t *data, size_t size, struct error *error)
{
    struct classic_header header;
    bool ok = classic_parse(data, size, MIB, &header, error);
    for (size_t i = 0; ok && i < header.variables; i++) {
        const struct classic_variable *variable = &header.variable[i];
        require(box_count(&variable->shape) == 0 ||
                variable->offset + box_count(&variable->shape) * dtype_size(variable->type.type) <=
                    MIB);
    }
    classic_free(&header);
    return ok;
}

static bool try_records(const char *text, struct error *error)
{
    struct curve curve = {0};
    json *record = record_begin("report");
    bool ok =
        record_reader_parse("records", text, &curve, error) && curve_finish(&curve, record, error);
    require(!ok || json_length(json_at(record, "points")) > 0);
    json_object_put(record);
    curve_free(&curve);
    return ok;
}

/* Two bytes give the element size, three filters and the filter mask of a chunk of 16 elements. */
static bool try_chunk(const uint8_t *data, size_t size, struct error *error)
{
    static const int filters[] = {FILTER_SHUFFLE, FILTER_DEFLATE, FILTER_FLETCHER32};
    if (size < 2)
        return false;
    struct layout layout = {.item_bytes = 1U << (data[0] & 3), .chunk = {1, {0}, {16}}};
    for (int choices = data[0] >> 2; choices & 3; choices >>= 2)
        layout.filter[layout.filters++].id = filters[(choices & 3) - 1];
    struct decoder decoder = {0};
    uint64_t elements[16];
    size_t bytes = MIN(size - 2, decoder_size_for(&layout, 0).bytes[0]);
    require(decoder_open(&decoder, decoder_size_for(&layout, bytes), error));
    memcpy(decoder.scratch[0].data, data + 2, bytes);
    bool ok = decoder_run(&decoder, &layout, bytes, data[1], error);
    if (ok)
        decoder_copy(&decoder, &layout, &layout.chunk, &layout.chunk, &layout.chunk, elements);
    decoder_close(&decoder);
    return ok;
}

bool parsers_accept(const uint8_t *data, size_t size)
{
    if (size == 0)
        return false;
    struct error error;
    char *text = memcpy(allocate(size, 1), data + 1, size - 1);
    bool ok = *data == 'v'   ? try_values(text, &error)
              : *data == 'o' ? try_operand(text)
              : *data == 'c' ? try_command_line(text, &error)
              : *data == 'e' ? try_expression(text, &error)
              : *data == 'n' ? try_netcdf3(data + 1, size - 1, &error)
              : *data == 'r' ? try_records(text, &error)
                             : try_chunk(data + 1, size - 1, &error);
    free(text);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parsers_accept(data, size);
    return 0;
}
