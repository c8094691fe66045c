#include "src/query/scope.h"

#include "src/array/catalog.h"
#include "src/array/joining.h"
#include "src/array/opening.h"

#include <stdlib.h>

/* What the file system holds is for rank 0 to say, so that all ranks make the same calls. */
static uint64_t from_rank_0(const struct team *team, uint64_t value)
{
    return team_max(team, team->rank == 0 ? value : 0);
}

bool scope_names_files(const struct team *team, const char *text)
{
    return from_rank_0(team, team->rank == 0 && operand_naming(text) != NAMES_NOTHING);
}

static bool find_files(const struct scope *scope, struct scope_operand *operand, const char *text,
                       struct error *error)
{
    const struct request *request = scope->request;
    return file_set_find(&operand->files, scope->team, text, request->input.lists, error) &&
           (!request->reading.has_absolute_paths || file_set_make_absolute(&operand->files, error));
}

static bool read_operand(const struct scope *scope, const char *text, struct scope_operand *operand,
                         struct error *error)
{
    const size_t length = syntax_name_length(text);
    bool is_file = scope_names_files(scope->team, text);
    operand->input = -1;
    if (!is_file && length > 0 && text[length] == '=' && !memchr(text, '.', length)) {
        operand->binding = text_format("%.*s", (int)length, text);
        text += length + 1;
        is_file = scope_names_files(scope->team, text);
    }
    operand->is_number = !is_file && syntax_number(text, &operand->number);
    return operand->is_number || find_files(scope, operand, text, error);
}

static bool has_expressions(const struct request *request)
{
    return request->input.expressions > 0 || request_has_option_operands(request) ||
           request->stage.tree;
}

/* Without expressions, such a text can only have been meant as a file. */
static bool check_binding(const struct scope *scope, const struct scope_operand *operand,
                          const char *text, struct error *error)
{
    if (!has_expressions(scope->request))
        return FAIL(error, "%s: No such file or directory", text);
    for (const struct scope_operand *other = scope->operand;
         other < scope->operand + scope->operands; other++)
        if (other != operand && texts_equal(other->binding, operand->binding))
            return FAIL_USAGE(error, "the name %s is bound twice", operand->binding);
    return true;
}

static void free_operand(struct scope_operand *operand)
{
    free(operand->binding);
    file_set_free(&operand->files);
}

/* As a shell leaves a pattern. */
static bool merge_files(struct scope *scope, struct error *error)
{
    struct file_set *all = &scope->operand->files;
    for (struct scope_operand *other = scope->operand + 1; other < scope->operand + scope->unbound;
         other++)
        file_set_take(all, &other->files);
    memmove(scope->operand + 1, scope->operand + scope->unbound,
            (scope->operands - scope->unbound) * sizeof *scope->operand);
    scope->operands -= scope->unbound - 1;
    scope->unbound = 1;
    return file_set_finish(all, scope->team, error);
}

static bool check_count(struct scope *scope, struct error *error)
{
    const struct request *request = scope->request;
    const int wanted = request->operation.values - request->input.expressions;
    if (scope->unbound < wanted)
        return FAIL_USAGE(error, "too few operands: %s takes %d, beside any bindings",
                          request->command, wanted);
    const bool merges = request->stage.variable && wanted == 1;
    for (int i = 0; i < scope->unbound; i++) {
        const struct scope_operand *operand = &scope->operand[i];
        if (merges && (operand->is_number || operand->files.name.dataset))
            return FAIL_USAGE(error, "--vars names the datasets, so give only files");
        if (i >= wanted && !merges && (operand->is_number || !has_expressions(request)))
            return FAIL_USAGE(error,
                              "too many operands: %s takes %d, beside any bindings and files to "
                              "find names in; put a pattern for many files in quotes",
                              request->command, wanted);
    }
    return !merges || scope->unbound == 1 || merge_files(scope, error);
}

bool scope_open(struct scope *scope, const struct request *request,
                const struct query_resources *resources, struct error *error)
{
    *scope =
        (struct scope){request,
                       resources->team,
                       resources->files,
                       resources->memory,
                       allocate(request->input.operands + OPTION_OPERANDS, sizeof *scope->operand),
                       .input = allocate(MAX_INPUTS, sizeof *scope->input)};
    for (int i = 0; i < request->input.operands; i++) {
        struct scope_operand *last = &scope->operand[scope->operands++];
        if (!read_operand(scope, request->input.operand[i], last, error) ||
            (last->binding && !check_binding(scope, last, request->input.operand[i], error)))
            return false;
        if (!last->binding) {
            const struct scope_operand unbound = *last;
            struct scope_operand *position = &scope->operand[scope->unbound++];
            memmove(position + 1, position, (last - position) * sizeof *position);
            *position = unbound;
        }
    }
    return check_count(scope, error);
}

void scope_close(struct scope *scope)
{
    for (int i = 0; i < scope->inputs; i++) {
        input_close(&scope->input[i]);
        free(scope->about[i].name);
    }
    for (int i = 0; i < scope->operands; i++)
        free_operand(&scope->operand[i]);
    free(scope->input);
    free(scope->operand);
}

static bool open_input(struct scope *scope, const struct file_set *files, const char *dataset,
                       bool by_name, const struct stage_result *result, int *input,
                       struct error *error)
{
    const struct input_request request = {
        files,        dataset,      by_name, result ? &result->reading : &scope->request->reading,
        scope->files, scope->budget};
    if (scope->inputs == MAX_INPUTS)
        return FAIL_USAGE(error, "a job has at most %d inputs", MAX_INPUTS);
    *input = scope->inputs++;
    scope->about[*input].files = files;
    scope->about[*input].result = result;
    return input_open(&scope->input[*input], scope->team, &request, error);
}

static void become_number(struct syntax *node, struct number number, int *input)
{
    node->kind = SYNTAX_NUMBER;
    node->number = number;
    *input = -1;
}

static bool take(struct scope *scope, struct scope_operand *operand, struct syntax *node,
                 int *input, struct error *error)
{
    const char *dataset = operand->files.name.dataset;
    const bool by_name = !dataset && !operand->binding && scope->request->stage.variable;
    if (operand->is_number) {
        become_number(node, operand->number, input);
        return !node->index ||
               FAIL_AT(error, node, "%s is a number, which cannot be indexed", node->name);
    }
    bool ok = operand->input >= 0 ||
              open_input(scope, &operand->files, by_name ? scope->request->stage.variable : dataset,
                         by_name, NULL, &operand->input, error);
    *input = operand->input;
    return ok;
}

bool scope_take_operand(struct scope *scope, int position, struct syntax *node, int *input,
                        struct error *error)
{
    return take(scope, &scope->operand[position], node, input, error);
}

bool scope_take_text(struct scope *scope, const char *text, struct syntax *node, int *input,
                     struct error *error)
{
    struct scope_operand *operand = &scope->operand[scope->operands++];
    operand->binding = text_format("%s", "");
    operand->input = -1;
    return find_files(scope, operand, text, error) && take(scope, operand, node, input, error);
}

/* In the operand's first file, or under --skip-absent in the first that has it. The caller frees
 * the path. */
static char *look_up(const struct scope *scope, const struct scope_operand *operand,
                     const char *name, bool *is_coordinate)
{
    const char *near = operand->files.name.dataset;
    const struct text_list *files = &operand->files.paths;
    char *path = NULL;
    for (size_t i = 0; !path && i < files->count && (i == 0 || scope->request->reading.skip_absent);
         i++) {
        struct error ignored;
        struct file *file = file_open(scope->files, files->text[i], &ignored);
        path = file ? catalog_find(file, near && strcmp(near, "/") != 0 ? near : "", name,
                                   is_coordinate)
                    : NULL;
        file_close(file);
    }
    return path;
}

static bool is_bound(const struct scope *scope, const char *name)
{
    bool is = false;
    for (int i = scope->unbound; i < scope->operands; i++)
        is |= texts_equal(scope->operand[i].binding, name);
    return is;
}

/* The first operand whose file has a variable of that name, or null. */
static const struct scope_operand *first_with(const struct scope *scope, const char *name)
{
    for (const struct scope_operand *operand = scope->operand;
         operand < scope->operand + scope->operands; operand++) {
        bool is_coordinate;
        char *path = look_up(scope, operand, name, &is_coordinate);
        const bool has = path != NULL;
        free(path);
        if (has)
            return operand;
    }
    return NULL;
}

static bool is_readable(const char *path)
{
    struct error ignored;
    struct file *file = file_open(NULL, path, &ignored);
    file_close(file);
    return file != NULL;
}

/* A pattern yields to an expression with any name that is known, so that a mistyped one is an
 * error. A file that exists yields only to one whose names are all known. */
static bool decide_on_text(const struct scope *scope, const char *text, bool *is_operand,
                           struct error *error)
{
    const enum naming naming = operand_naming(text);
    struct syntax_tree tree = {0};
    struct syntax *root;
    struct error ignored;
    int known = 0, unknown = 0;
    const bool parses = naming != NAMES_NOTHING && syntax_parse(&tree, text, &root, &ignored);
    for (const struct syntax *node = tree.node; parses && node < tree.node + tree.nodes; node++)
        if (node->kind == SYNTAX_NAME)
            ++*(is_bound(scope, node->name) || first_with(scope, node->name) ? &known : &unknown);
    syntax_free(&tree);
    *is_operand = naming != NAMES_NOTHING && (known == 0 || (naming == NAMES_FILE && unknown > 0));
    return *is_operand || naming != NAMES_FILE || !is_readable(text) ||
           FAIL_USAGE(error,
                      "'%s' is both a file and an expression; write ./%s for the one, or (%s) for "
                      "the other",
                      text, text, text);
}

bool scope_takes_as_operand(const struct scope *scope, const char *text, bool *is_operand,
                            struct error *error)
{
    const struct team *team = scope->team;
    *is_operand = false;
    if (!team_agree(team, team->rank != 0 || decide_on_text(scope, text, is_operand, error), error))
        return false;
    *is_operand = from_rank_0(team, *is_operand);
    return true;
}

/* Gives 1 more than the first operand whose file has the name, or 0 if none has. Among files that
 * are there only for their names, a variable must be in just one. */
static int find_owner(const struct scope *scope, const struct syntax *node, bool *ok,
                      struct error *error)
{
    const int values = scope->request->operation.values - scope->request->input.expressions;
    int owner = -1;
    for (int i = 0; i < scope->operands && (owner < 0 || (owner >= values && i < scope->unbound));
         i++) {
        bool is_coordinate = false;
        char *path = look_up(scope, &scope->operand[i], node->name, &is_coordinate);
        const bool found = path != NULL;
        free(path);
        if (found && owner >= 0 && !is_coordinate &&
            strcmp(scope->operand[owner].files.name.file, scope->operand[i].files.name.file) != 0) {
            *ok = FAIL_AT(error, node,
                          "both %s and %s have a variable %s; choose with %s=FILE:%s, or put a "
                          "pattern for a series in quotes",
                          scope->operand[owner].files.name.file, scope->operand[i].files.name.file,
                          node->name, node->name, node->name);
            break;
        }
        owner = found && owner < 0 ? i : owner;
    }
    return owner + 1;
}

/* A file that cannot be read has no names either, which is then the fault. */
static bool refuse_name(const struct scope *scope, const struct syntax *node, struct error *error)
{
    struct text_list names = {0};
    char list[2048] = "";
    bool readable = true;
    for (int i = 0; i < scope->operands; i++)
        if (scope->operand[i].binding && *scope->operand[i].binding)
            text_list_add(&names, "%s", scope->operand[i].binding);
    for (int i = 0; readable && i < scope->operands; i++) {
        struct file *file =
            scope->operand[i].is_number
                ? NULL
                : file_open(scope->files, *scope->operand[i].files.paths.text, error);
        readable = scope->operand[i].is_number ||
                   (file && catalog_list(file, CATALOG_NUMERIC, &names, error));
        file_close(file);
    }
    for (size_t i = 0; i < names.count && strlen(list) < sizeof list / 2; i++) {
        const struct text_list before = {names.text, i};
        if (!text_list_has(&before, names.text[i]) && !is_bound(scope, names.text[i] + 1))
            text_append(list, sizeof list, "%s%s", i ? ", " : "",
                        names.text[i] + (*names.text[i] == '/'));
    }
    text_list_free(&names);
    if (readable && !*list)
        return FAIL_AT(error, node,
                       "unknown name %s; give a file that has it, or bind it as %s=FILE:DATASET",
                       node->name, node->name);
    return readable &&
           FAIL_AT(error, node, "unknown name %s%s; the names are %s%s%s", node->name,
                   strchr(node->name, '.') ? ", and no such file" : "", list,
                   strlen(list) >= sizeof list / 2 ? ", and more that cudist ls shows" : "",
                   strchr(list, '/') ? "; bind one that is in a group, as in x=FILE:GROUP/NAME"
                                     : "");
}

static bool open_once(struct scope *scope, const struct file_set *files, const char *path,
                      const struct stage_result *result, int *input, struct error *error)
{
    int known = 0;
    for (int i = scope->inputs - 1; i >= 0; i--)
        if (scope->about[i].files == files && texts_equal(scope->input[i].name.dataset, path))
            known = i + 1;
    *input = (int)from_rank_0(scope->team, known) - 1;
    return *input >= 0 || open_input(scope, files, path, true, result, input, error);
}

bool scope_open_variable(struct scope *scope, const struct file_set *files, const char *path,
                         int *input, struct error *error)
{
    return open_once(scope, files, path, NULL, input, error);
}

bool scope_open_beside(struct scope *scope, const char *path, int *input, struct error *error)
{
    return open_once(scope, scope->about[*input].files, path, scope->about[*input].result, input,
                     error);
}

bool scope_knows(const struct scope *scope, const char *name)
{
    return from_rank_0(scope->team, scope->team->rank == 0 &&
                                        (is_bound(scope, name) || first_with(scope, name)));
}

bool scope_is_shifted(const struct scope *scope, int input)
{
    const struct stage_result *result = scope->about[input].result;
    return result ? result->is_shifted : scope->input[input].times.is_shifted;
}

unsigned scope_markers_met(const struct scope *scope)
{
    unsigned met = 0;
    for (int i = 0; i < scope->inputs; i++)
        met |= scope->about[i].result ? scope->about[i].result->markers_met
                                      : scope->input[i].markers_met;
    return met;
}

static bool find_variable(struct scope *scope, struct syntax *node, int *input, struct error *error)
{
    const struct team *team = scope->team;
    bool ok = true, is_coordinate;
    const int owner =
        (int)from_rank_0(team, team->rank == 0 ? find_owner(scope, node, &ok, error) : 0) - 1;
    if (!team_agree(team, ok && (team->rank != 0 || owner >= 0 || refuse_name(scope, node, error)),
                    error))
        return false;
    const struct file_set *files = &scope->operand[owner].files;
    char *path = look_up(scope, &scope->operand[owner], node->name, &is_coordinate);

    ok = team_agree(team,
                    path || FAIL(error, "%s is not the same file on every rank", files->name.file),
                    error) &&
         scope_open_variable(scope, files, path, input, error);
    free(path);
    return ok;
}

/* A model may well have a variable called pi. */
static bool check_constant(const struct scope *scope, const struct syntax *node,
                           struct error *error)
{
    const bool may_be_variable = scope->team->rank == 0 && strncmp(node->at, "np.", 3) != 0;
    const struct scope_operand *owner = may_be_variable ? first_with(scope, node->name) : NULL;
    return team_agree(scope->team,
                      !owner || FAIL_AT(error, node,
                                        "%s is a constant, and also a variable of %s; write np.%s "
                                        "for the one, or bind the other as %s=FILE:%s",
                                        node->name, owner->files.name.file, node->name, node->name,
                                        node->name),
                      error);
}

static bool resolve(struct scope *scope, struct syntax *node, int *input, struct error *error)
{
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"nan", NAN}, {"inf", INFINITY}};
    for (int i = scope->unbound; i < scope->operands && strncmp(node->at, "np.", 3) != 0; i++)
        if (texts_equal(scope->operand[i].binding, node->name))
            return take(scope, &scope->operand[i], node, input, error);
    for (size_t i = 0; i < COUNT_OF(constants) && !node->index; i++) {
        if (strcmp(constants[i].name, node->name) == 0) {
            become_number(node, (struct number){.real = constants[i].value}, input);
            return check_constant(scope, node, error);
        }
    }
    for (*input = 0; *input < scope->inputs; ++*input)
        if (texts_equal(scope->about[*input].name, node->name))
            return true;
    return find_variable(scope, node, input, error);
}

/* The input of the same files that has been joined first, if it has an axis to follow. */
static const struct input *guide_of(const struct scope *scope, const int *order, int position)
{
    const struct input *input = &scope->input[order[position]];
    for (int i = 0; i < position; i++) {
        const struct input *other = &scope->input[order[i]];
        if (other->series && other->series->members > 1 &&
            text_lists_equal(&scope->about[order[i]].files->paths,
                             &scope->about[order[position]].files->paths) &&
            other->members.by_pattern == input->members.by_pattern)
            return other;
    }
    return NULL;
}

bool scope_join(struct scope *scope, struct error *error)
{
    int order[MAX_INPUTS], precedence[MAX_INPUTS];
    for (int i = 0; i < scope->inputs; i++) {
        int position = i;
        precedence[i] = (int)from_rank_0(
            scope->team, scope->inputs > 1 ? joining_precedence(&scope->input[i]) : 0);
        for (; position > 0 && precedence[order[position - 1]] < precedence[i]; position--)
            order[position] = order[position - 1];
        order[position] = i;
    }
    bool ok = true;
    for (int i = 0; ok && i < scope->inputs; i++)
        ok = input_join(&scope->input[order[i]],
                        scope->request->stage.guide ? scope->request->stage.guide
                                                    : guide_of(scope, order, i),
                        scope->team, error);
    return ok;
}

bool scope_resolve(struct scope *scope, struct syntax *node, int *input, struct error *error)
{
    const struct stage_result *result = node->result;
    if (result)
        return open_once(scope, &result->files, result->dataset, result, input, error);
    if (!resolve(scope, node, input, error))
        return false;
    if (*input >= 0 && !scope->about[*input].name)
        scope->about[*input].name = text_copy(node->name);
    return true;
}
