#include "src/command/parsing.h"

#include "src/command/commands.h"
#include "src/command/terms.h"
#include "src/expr/syntax.h"

#include "src/write/output.h"

#include <ctype.h>
#include <getopt.h>
#include <libdeflate.h>
#include <stdlib.h>

enum { MAX_THREADS = 1024, MAX_REPEAT = 10000 };

#define DEFAULT_MEMORY (512 * MIB)

static bool parse_int(const char *text, int lowest, int highest, int *value, struct error *error)
{
    uint64_t count;
    if (!parse_count(text, lowest, highest, &count, error))
        return false;
    *value = (int)count;
    return true;
}

static bool take_value(struct options *options, enum option_id id, const char *text,
                       struct error *error)
{
    static const char *const backends[] = {"auto", "cuda", "cpu"};
    static const char *const places[] = {"auto", "gpu", "cpu"};
    static const char *const formats[FORMAT_COUNT] = {"table", "csv", "extrap"};
    struct request *request = &options->request;
    struct settings *settings = &options->settings;
    const char **const texts[OPTION_COUNT] = {[OPTION_OUTPUT] = &request->output.path,
                                              [OPTION_UNITS] = &request->conversion.units,
                                              [OPTION_TO_UNITS] = &request->conversion.to_units,
                                              [OPTION_VARS] = &options->request.input.variables,
                                              [OPTION_AXIS] = &request->reduction.axes,
                                              [OPTION_BY] = &request->reduction.by,
                                              [OPTION_WEIGHTS] = &request->reduction.weights,
                                              [OPTION_SLICE] = &request->selection.slice_text,
                                              [OPTION_SEL] = &request->selection.by_value,
                                              [OPTION_WHERE] = &request->selection.where,
                                              [OPTION_SHIFT] = &request->reading.shift_text,
                                              [OPTION_BASE] = &request->anomaly.base,
                                              [OPTION_JOIN] = &request->reading.join,
                                              [OPTION_STACK] = &request->reading.stack,
                                              [OPTION_LABELS] = &request->map.labels,
                                              [OPTION_COARSEN] = &request->map.blocks,
                                              [OPTION_TO] = &request->map.grid,
                                              [OPTION_MAP] = &request->map.weight_file,
                                              [OPTION_METHOD] = &options->method,
                                              [OPTION_PLOT] = &options->plot};
    int choice = 0;
    bool ok = true;
    if (texts[id])
        *texts[id] = text;
    switch (id) {
    case OPTION_EXPRESSION:
        if (request->input.expressions == COUNT_OF(request->input.expression))
            return FAIL_USAGE(error, "no command takes more than two");
        request->input.expression[request->input.expressions++] = text;
        for (int i = 1; i < options->operand_count; i++)
            request->input.operand_leads |=
                options->operands[i][syntax_name_length(options->operands[i])] != '=';
        return true;
    case OPTION_OUT_DTYPE:
        return parse_dtype(text, &request->conversion.output_type, error);
    case OPTION_OVERLAP:
        ok = parse_choice(text, overlap_names, OVERLAP_COUNT, &choice, error);
        request->reading.overlap = ok ? choice : OVERLAP_REFUSED;
        return ok;
    case OPTION_BY_POSITION:
        request->reading.by_position = text ? text : "";
        return !text || *text || FAIL_USAGE(error, "name the dimensions, as in lat,lon");
    case OPTION_SHIFT:
        return strchr(text, '=')
                   ? time_shift_parse(strchr(text, '=') + 1, &request->reading.shift, error)
                   : FAIL_USAGE(error, "name the dimension too, as in time=-1h");
    case OPTION_EXCLUDE:
        text_list_add(&options->excluded, "%s", text);
        return *text || FAIL_USAGE(error, "give a pattern, such as '/timing/*' or @date");
    case OPTION_MIN_COUNT:
        return parse_count(text, 0, INT64_MAX, &request->reduction.min_count, error);
    case OPTION_DDOF:
        return parse_count(text, 0, INT64_MAX, &request->reduction.ddof, error);
    case OPTION_DTYPE:
        return parse_dtype(text, &request->conversion.type, error) &&
               (request->conversion.type != DTYPE_FLOAT16 ||
                FAIL_USAGE(error,
                           "nothing is computed in float16; --out-dtype rounds a result to it"));
    case OPTION_PATTERN:
        ok = parse_choice(text, pattern_names, PATTERN_COUNT, &choice, error);
        request->generation.pattern = choice;
        return ok;
    case OPTION_BACKEND:
        ok = parse_choice(text, backends, COUNT_OF(backends), &choice, error);
        settings->backend = choice;
        return ok;
    case OPTION_DECODE:
    case OPTION_ENCODE:
        ok = parse_choice(text, places, COUNT_OF(places), &choice, error);
        *(id == OPTION_DECODE ? &settings->decode : &settings->encode) = choice;
        return ok;
    case OPTION_FORMAT:
        ok = parse_choice(text, formats, FORMAT_COUNT, &choice, error);
        options->format = choice;
        return ok;
    case OPTION_RANKS:
        return parse_counts(text, &options->ranks, error);
    case OPTION_PARTS:
        return parse_int(text, 1, INT32_MAX, &options->parts, error);
    case OPTION_CHUNKS:
        return chunking_parse(text, &request->output.chunks, error);
    case OPTION_COMPRESS:
        return compression_parse(text, &request->output.compression, error);
    case OPTION_KEEP_BITS:
        return parse_int(text, 1, mantissa_bits(DTYPE_FLOAT64), &request->output.kept_bits, error);
    case OPTION_SLICE:
        return slice_parse(text, &request->selection.slice, error);
    case OPTION_SHAPE:
        return parse_shape(text, &request->generation.shape, error);
    case OPTION_SEED:
        return parse_count(text, 0, UINT64_MAX, &request->generation.seed, error);
    case OPTION_SIZE:
        return parse_size(text, BENCH_MIN_BYTES, BENCH_MAX_BYTES, &options->size, error);
    case OPTION_REPEAT:
        return parse_int(text, 1, MAX_REPEAT, &options->repeat, error);
    case OPTION_DEVICE:
        return parse_int(text, 0, INT32_MAX, &settings->device, error);
    case OPTION_THREADS:
        return parse_int(text, 1, MAX_THREADS, &settings->threads, error);
    case OPTION_MEMORY:
        return parse_size(text, 64 * KIB, 1024 * GIB, &settings->memory, error);
    case OPTION_DEVICE_MEMORY:
        return parse_size(text, MIB, 1024 * GIB, &settings->device_memory, error);
    default:
        return terms_take(options, id, text, error);
    }
}

/* getopt's codes for the options, above those of letters. */
enum { FIRST_CODE = 256 };

static enum option_id option_of_code(int code)
{
    int id = 0;
    while (id < OPTION_COUNT && code != FIRST_CODE + id &&
           (code == 0 || code != option_table[id].letter))
        id++;
    return id;
}

static void note_word(struct options *options, const char *word)
{
    options->fingerprint = libdeflate_crc32(options->fingerprint, word, strlen(word) + 1);
}

/* True for "--force" and "-qf". Where such a word follows "-o", the name was left out. */
static bool looks_like_option(const char *word)
{
    if (*word != '-' || !word[1])
        return false;
    const char *at = word + 1;
    while (*at && option_of_code((unsigned char)*at) != OPTION_COUNT)
        at++;
    return !*at || word[1] == '-';
}

/* getopt takes the start of a name if only one option has it. */
static bool refuse_long_option(const char *word, struct error *error)
{
    const size_t length = strcspn(word + 2, "=");
    char names[1024] = "";
    for (int id = 0; id < OPTION_COUNT && length > 0; id++)
        if (strncmp(option_table[id].name, word + 2, length) == 0)
            text_append(names, sizeof names, "%s--%s", *names ? ", " : "", option_table[id].name);
    return *names ? FAIL_USAGE(error, "'%s' is the start of several options: %s", word, names)
                  : FAIL_USAGE(error, "unknown option '%s'; see cudist --help", word);
}

static bool value_is_optional(const struct option_info *info)
{
    return info->value && *info->value == '[';
}

/* getopt wants an optional value after "=". It may also be the next word, if that looks like one.
 */
static bool is_optional_value(const struct options *options, enum option_id id, const char *word)
{
    if (!word)
        return false;
    if (id == OPTION_VALID_RANGE)
        return terms_is_valid_range(word);
    const char *at = word;
    while (isalnum((unsigned char)*at) || *at == '_' || *at == ',')
        at++;
    return at > word && !*at && (options->operand_count > 0 || !command_called(word));
}

/* `following` is the word after the option, or null. */
static bool take_option(struct options *options, int code, const char *word, char *following,
                        struct error *error)
{
    enum option_id id = option_of_code(code == ':' || code == '?' ? optopt : code);
    if (id == OPTION_COUNT && optopt != 0)
        return FAIL_USAGE(error, "unknown option '-%c'; see cudist --help", optopt);
    if (id == OPTION_COUNT)
        return refuse_long_option(word, error);
    if (code == ':' || code == '?')
        return FAIL_USAGE(error, "--%s %s", option_table[id].name,
                          code == ':' ? "needs a value" : "takes no value");
    if (option_table[id].value && optarg == word && looks_like_option(word))
        return FAIL_USAGE(error, "--%s needs a value, but '%s' follows it", option_table[id].name,
                          word);
    if (value_is_optional(&option_table[id]) && !optarg &&
        is_optional_value(options, id, following)) {
        optarg = following;
        optind++;
    }
    const option_set again = options->given & (option_set)1 << id;
    if (again & (OPTION(AXIS) | OPTION(SLICE) | OPTION(SEL) | OPTION(VARS) | OPTION(Q) |
                 OPTION(BY_POSITION) | OPTION(COARSEN)))
        return FAIL_USAGE(error, "--%s is given twice; give one, with commas between the %s",
                          option_table[id].name,
                          id == OPTION_VARS ? "names"
                          : id == OPTION_Q  ? "quantiles"
                                            : "axes");
    if (again & (OPTION(WHERE) | OPTION(WEIGHTS) | OPTION(BY) | OPTION(SHIFT) | OPTION(BASE) |
                 OPTION(LABELS)))
        return FAIL_USAGE(error, "--%s is given twice; give one%s", option_table[id].name,
                          id == OPTION_WHERE ? ", with 'and' between the conditions" : "");
    options->given |= (option_set)1 << id;
    if (!(HARDWARE_OPTIONS >> id & 1)) {
        note_word(options, option_table[id].name);
        note_word(options, optarg ? optarg : "");
    }
    return take_value(options, id, optarg, error) ||
           FAIL_WITHIN(error, "--%s", option_table[id].name);
}

/* True for a negative number, and for an expression of calc's that starts with a sign and is not
 * all letters of options, as "-x**2". */
static bool is_signed_operand(const struct options *options, const char *word)
{
    struct number ignored;
    const bool wants_expression =
        options->operand_count == 1 && strcmp(*options->operands, "calc") == 0;
    const char *at = word + 1;
    while (*word == '-' && *at && strchr("fvqh", *at))
        at++;
    return *word == '-' &&
           (syntax_number(word, &ignored) ||
            (wants_expression && *at && *at != 'o' && !(at == word + 1 && *at == '-')));
}

/* Operands move to the front, over the words that have been read. */
static void add_operand(struct options *options, char *word)
{
    options->operands[options->operand_count++] = word;
}

/* Takes the options among argv[1] and the words after it, and leaves the rest as operands. It goes
 * on after a mistake, to find a --help. */
static bool take_options(struct options *options, int argc, char **argv, struct error *error)
{
    struct option table[OPTION_COUNT + 1] = {{0}};
    char letters[2 * OPTION_COUNT + 3] = "-:";
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_info *info = &option_table[id];
        const int value = value_is_optional(info) ? optional_argument
                          : info->value           ? required_argument
                                                  : no_argument;
        table[id] = (struct option){info->name, value, NULL, FIRST_CODE + id};
        if (info->letter)
            text_append(letters, sizeof letters, "%c%s", info->letter, info->value ? ":" : "");
    }
    struct error later;
    bool ok = true;
    options->operands = argv + 1;
    options->operand_count = 0;
    /* A call without words resets getopt, and leaves it free to be moved past an operand. */
    optind = 0;
    getopt_long(1, argv, letters, table, NULL);
    for (int code = 0; optind < argc;) {
        if (code == -1 || is_signed_operand(options, argv[optind]))
            add_operand(options, argv[optind++]);
        else if ((code = getopt_long(argc, argv, letters, table, NULL)) == 1)
            add_operand(options, optarg);
        else if (code != -1)
            ok &= take_option(options, code, argv[optind - 1], optind < argc ? argv[optind] : NULL,
                              ok ? error : &later);
    }
    for (int i = 0; i < options->operand_count; i++)
        note_word(options, options->operands[i]);
    return ok;
}

/* Takes the first operand. */
static bool take_command(struct options *options, const struct command **command,
                         struct error *error)
{
    const char *name = *options->operands++, *nearest = NULL;
    size_t least = strlen(name) < 5 ? 2 : 3;
    options->operand_count--;
    if (command_called(name)) {
        *command = command_called(name);
        return true;
    }
    for (const struct command *known = commands; known->name; known++) {
        size_t distance = text_distance(name, known->name);
        if (distance < least) {
            least = distance;
            nearest = known->name;
        }
    }
    if (nearest)
        return FAIL_USAGE(error, "unknown command '%s'; did you mean %s?", name, nearest);
    return FAIL_USAGE(error, "unknown command '%s'; see cudist --help", name);
}

static bool check_output(const struct options *options, option_set allowed, struct error *error)
{
    const char *path = allowed & OPTION(SHAPE) ? *options->operands : options->request.output.path;
    const enum output_kind kind = output_kind_of(path);
    const option_set of_files =
        OPTION(CHUNKS) | OPTION(COMPRESS) | OPTION(CHECKSUM) | OPTION(KEEP_BITS);
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (!((options->given & of_files) >> id & 1))
            continue;
        if (!path)
            return FAIL_USAGE(error, "--%s describes an output; name one with -o",
                              option_table[id].name);
        if (kind != OUTPUT_HDF5 && id != OPTION_KEEP_BITS)
            return FAIL_USAGE(error, "--%s is for HDF5 and netCDF, and not for %s",
                              option_table[id].name, path);
    }
    return !texts_equal(path, "-") || !(options->given & OPTION(JSON)) ||
           FAIL_USAGE(error, "-o - and --json each choose what is printed; give one");
}

static bool check_usage(const struct options *options, const struct command *command,
                        option_set allowed, struct error *error)
{
    static const enum option_id conflicts[][2] = {
        {OPTION_VARS, OPTION_EXPRESSION}, {OPTION_JOIN, OPTION_STACK},
        {OPTION_EACH, OPTION_JOIN},       {OPTION_EACH, OPTION_STACK},
        {OPTION_EACH, OPTION_PLOT},       {OPTION_RESUME, OPTION_FORCE},
        {OPTION_EDGES, OPTION_BINS},      {OPTION_EDGES, OPTION_RANGE},
        {OPTION_LABELS, OPTION_COARSEN},  {OPTION_METHOD, OPTION_MAP}};
    option_set stray = options->given & ~(allowed | EVERY_COMMANDS_OPTIONS);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (stray >> id & 1)
            return FAIL_USAGE(error, "--%s does not go with %s; see cudist %s --help",
                              option_table[id].name, command->name, command->name);
    /* Bindings and files to find names in are counted once it is known which operands are files. */
    const int expressions = options->request.input.expressions,
              count = options->operand_count + expressions;
    const bool takes_more = options->given & (OPTION(EXPRESSION) | OPTION(WHERE) | OPTION(WEIGHTS) |
                                              OPTION(LABELS) | OPTION(VARS) | OPTION(EACH));
    const bool too_many = (takes_more ? expressions : count) > command->most_operands;
    if (too_many && !takes_more && allowed & ~options->given & OPTION(Q) &&
        options->given & OPTION(QUIET))
        return FAIL_USAGE(error, "too many operands; -q is --quiet, and the quantiles follow --q");
    if (too_many || count < command->least_operands)
        return FAIL_USAGE(error, "too %s operands; usage: cudist %s [OPTION]... %s%s",
                          count < command->least_operands ? "few" : "many", command->name,
                          command->operands,
                          count > command->least_operands && allowed & OPTION(JOIN)
                              ? "; put a pattern for many files in quotes"
                              : "");
    for (size_t i = 0; i < COUNT_OF(conflicts); i++)
        if (options->given >> conflicts[i][0] & options->given >> conflicts[i][1] & 1)
            return FAIL_USAGE(error, "--%s does not go with --%s",
                              option_table[conflicts[i][0]].name,
                              option_table[conflicts[i][1]].name);
    if (options->given & OPTION(RAW) && options->request.reading.valid_range == RANGE_STATED)
        return FAIL_USAGE(error, "--raw ignores the file's range, so --valid-range needs LO:HI");
    if (options->given & OPTION(EXCLUDE) && options->command != command)
        return FAIL_USAGE(error, "scale times one job, so it does not take --exclude");
    if (options->request.input.variables && options->command != command)
        return FAIL_USAGE(error, "scale times one job, so it does not take --vars");
    if (options->request.reading.stack &&
        (!*options->request.reading.stack || strchr(options->request.reading.stack, '/')))
        return FAIL_USAGE(error, "--stack: '%s' cannot be the name of a dimension",
                          options->request.reading.stack);
    if (options->settings.decode == WHERE_GPU && options->settings.backend == BACKEND_CPU)
        return FAIL_USAGE(error, "--decode gpu does not go with --backend cpu");
    if (options->settings.encode == WHERE_GPU && options->settings.backend == BACKEND_CPU)
        return FAIL_USAGE(error, "--encode gpu does not go with --backend cpu");
    const struct compression *compression = &options->request.output.compression;
    if (options->settings.encode == WHERE_GPU && compression->is_given &&
        !compression_suits_device(compression->codec, compression->level))
        return FAIL_USAGE(error, "--encode gpu is for --compress gzip at levels 1 to 4");
    if (options->given & OPTION(PARTS) && !(options->given & OPTION(WEAK)))
        return FAIL_USAGE(error, "--parts needs --weak");
    if (options->given & OPTION(FORMAT) && options->given & OPTION(JSON))
        return FAIL_USAGE(error, "--format and --json each choose the output; give one");
    if (allowed & OPTION(TO) && !request_regrids(&options->request))
        return FAIL_USAGE(error, "regrid needs a grid, such as --to 1x1, or weights for --map");
    if (allowed & OPTION(SHAPE) & ~options->given)
        return FAIL_USAGE(error, "%s needs a shape, such as --shape 4096x4096", command->name);
    if (command->operation.kind == OPERATION_COPY && options->command != command)
        return FAIL_USAGE(error, "scale times one stage, so it does not take copy");
    if (command->operation.kind == OPERATION_COPY && !options->request.output.path)
        return FAIL_USAGE(error, "copy needs an output; name one with -o");
    const bool is_hdf5 = output_kind_of(options->request.output.path) == OUTPUT_HDF5;
    if (command->operation.kind == OPERATION_COPY && !is_hdf5 && options->given & OPTION(EXCLUDE))
        return FAIL_USAGE(error, "a table or an array takes --vars, and not --exclude");
    if (command->operation.kind == OPERATION_COPY && is_hdf5 && options->given & OPTION(OUT_DTYPE))
        return FAIL_USAGE(error, "a copy of a file keeps its types; calc takes --out-dtype");
    if (options->given & OPTION(EACH) &&
        (!options->request.output.path || options->command != command ||
         command == &sample_command))
        return FAIL_USAGE(
            error, "--each needs a job that writes, and a folder to write into; name that with -o");
    if (options->given & OPTION(RESUME) && !(options->given & OPTION(EACH)))
        return FAIL_USAGE(error, "--resume needs --each");
    return check_output(options, allowed, error);
}

static void complete_request(struct options *options, const struct command *command)
{
    struct request *request = &options->request;
    option_set given = options->given;
    request->operation = command->operation;
    request->command = command->name;
    request->command_line = options->command_line;
    request->output.force = given & OPTION(FORCE);
    request->output.each = given & OPTION(EACH);
    request->output.resumes = given & OPTION(RESUME);
    request->reduction.keep_dims = given & OPTION(KEEP_DIMS);
    request->conversion.typed = given & OPTION(DTYPE);
    request->output.compression.adds_checksum = given & OPTION(CHECKSUM);
    request->selection.nearest = given & OPTION(NEAREST);
    request->reading.raw = given & OPTION(RAW);
    request->reading.skip_nan = given & OPTION(SKIP_NAN);
    request->reading.library_only = given & OPTION(NO_FAST_PATH);
    request->reading.skip_absent = given & OPTION(SKIP_ABSENT);
    request->conversion.ignore_units = given & OPTION(IGNORE_UNITS);
    request->reduction.has_min_count = given & OPTION(MIN_COUNT);
    request->input.lists = &options->lists;
    request->input.excluded = &options->excluded;
    request->conversion.output_typed = given & OPTION(OUT_DTYPE);
    request->input.operand = options->operands;
    request->input.operands = options->operand_count;
    if (!command->operation.figures)
        return;
    request->anomaly.is_wanted = command->options & OPTION(BASE);
    if ((request->anomaly.is_wanted || request->operation.figures == TREND_FIGURES) &&
        !request->reduction.axes && !request->reduction.by)
        request->reduction.axes = "time";
    /* A table or an array has no room for the rest of a file. */
    if (request->operation.kind == OPERATION_COPY &&
        output_kind_of(request->output.path) != OUTPUT_HDF5)
        request->operation.kind = OPERATION_CALCULATE;
    else if (request->operation.kind == OPERATION_GENERATE)
        request->output.path = options->operands[0];
    else if (request->operation.kind == OPERATION_CALCULATE && !request->operation.symbol &&
             !request->anomaly.is_wanted && command != &reader_command) {
        request->input.expression[request->input.expressions++] = *request->input.operand++;
        request->input.operands--;
    }
}

/* The operands of scale are a command line. Its options join those of scale, so either kind may
 * stand on either side of "--". */
static bool take_subject(struct options *options, const struct command **subject,
                         struct error *error)
{
    if (!take_options(options, options->operand_count + 1, options->operands - 1, error))
        return false;
    if (options->operand_count == 0)
        return FAIL_USAGE(error, "scale needs a command, as in: cudist scale -- sum FILE");
    return take_command(options, subject, error) &&
           ((*subject)->operation.figures ||
            FAIL_USAGE(error, "scale runs the commands that compute, and %s is not one",
                       (*subject)->name));
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    return options_parse_for(options, NULL, argc, argv, error);
}

bool options_parse_for(struct options *options, const struct command *command, int argc,
                       char **argv, struct error *error)
{
    char *words = text_command_line(argc - 1, argv + 1);
    *options = (struct options){
        .command = command ? command : &sample_command,
        .settings = {BACKEND_AUTO, NO_DEVICE, 0, DEFAULT_MEMORY, WHERE_AUTO, WHERE_AUTO, 0},

        .command_line = text_format("cudist %s", words),
    };
    free(words);
    struct error later;
    bool ok = take_options(options, argc, argv, error);
    if (options->operand_count > 0 && !command)
        ok &= take_command(options, &options->command, ok ? error : &later);
    const struct command *subject = options->command;
    if (ok && subject->kind == COMMAND_SCALE)
        ok = take_subject(options, &subject, error);
    if (options->given & (OPTION(HELP) | OPTION(VERSION)))
        return true;
    if (!ok || !check_usage(options, subject, options->command->options | subject->options, error))
        return false;
    complete_request(options, subject);
    return terms_complete(options, error);
}
