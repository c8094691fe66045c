#include "src/job/each_list.h"

#include "src/array/catalog.h"
#include "src/array/parts.h"
#include "src/expr/syntax.h"
#include "src/query/scope.h"
#include "src/write/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The caller frees it. */
static char *output_for(const struct each_list *list, const char *path)
{
    const char *folder = list->request->output.path;
    return text_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                       basename(path));
}

/* Collective. Leaves the set empty for a number. */
static bool find_operand(const struct request *request, const struct team *team, int number,
                         struct file_set *files, size_t *binding, struct error *error)
{
    const char *text = request->input.operand[number];
    const size_t length = syntax_name_length(text);
    struct number ignored;
    *binding = !scope_names_files(team, text) && length > 0 && text[length] == '=' ? length + 1 : 0;
    return (!scope_names_files(team, text + *binding) &&
            syntax_number(text + *binding, &ignored)) ||
           file_set_find(files, team, text + *binding, request->input.lists, error);
}

static bool is_series(const struct file_set *files)
{
    return files->paths.count > 1 ||
           (files->paths.count == 1 && strcmp(*files->paths.text, files->name.file) != 0);
}

/* Collective. The series is the operand that is a pattern or a list, or else the first file.
 * `inputs` gets the files of all. */
static bool find_series(struct each_list *list, const struct team *team, struct text_list *inputs,
                        struct error *error)
{
    const struct request *request = list->request;
    const struct request_input *input = &request->input;
    const bool merges = request->operation.kind == OPERATION_COPY ||
                        (request->operation.values == 1 && input->expressions == 0 &&
                         !request_has_option_operands(request));
    bool ok = !merges || file_set_of_operands(&list->files, team, input->operand, input->operands,
                                              input->lists, error);
    list->operands = merges ? input->operands : 1;
    list->binding = text_copy("");
    for (int i = 0; ok && !merges && i < input->operands; i++) {
        struct file_set files = {0};
        size_t binding;
        ok = find_operand(request, team, i, &files, &binding, error) &&
             (!is_series(&files) || !is_series(&list->files) ||
              FAIL_USAGE(error, "--each takes one series, but %s and %s both are",
                         list->files.name.file, files.name.file));
        for (size_t k = 0; k < files.paths.count; k++)
            text_list_add(inputs, "%s", files.paths.text[k]);
        const bool takes =
            files.paths.count > 0 && (list->files.paths.count == 0 || is_series(&files));
        file_set_free(takes ? &list->files : &files);
        if (takes) {
            free(list->binding);
            list->binding = text_format("%.*s", (int)binding, input->operand[i]);
            list->files = files;
            list->operand = i;
        }
    }
    for (size_t k = 0; merges && k < list->files.paths.count; k++)
        text_list_add(inputs, "%s", list->files.paths.text[k]);
    return ok && (list->files.paths.count > 0 ||
                  FAIL_USAGE(error, "--each needs an operand that is a file"));
}

static struct phrase identity_of(const struct stat *status)
{
    struct phrase identity;
    snprintf(identity.text, sizeof identity.text, "%ju %ju", (uintmax_t)status->st_dev,
             (uintmax_t)status->st_ino);
    return identity;
}

/* Sets a file's size, or UINT64_MAX if its output is to be passed over. */
static bool check_output(const struct each_list *list, const char *path, const struct map *inputs,
                         struct map *names, uint64_t *bytes, struct error *error)
{
    const struct request_output *request = &list->request->output;
    const char *other = map_put(names, basename(path), (void *)path);
    char *output = output_for(list, path);
    struct stat status;
    const bool exists = stat(output, &status) == 0,
               ok =
                   (!other ||
                    FAIL_USAGE(error, "--each: %s and %s have one name, so their outputs would too",
                               other, path)) &&
                   (output_kind_of(output) == OUTPUT_HDF5 ||
                    FAIL_USAGE(error, "--each writes HDF5, which the name %s would hide; rename %s",
                               output, path)) &&
                   (!exists || !map_get(inputs, identity_of(&status).text) ||
                    FAIL(error,
                         "%s is also an input, and is never replaced; write to another folder",
                         output)) &&
                   (!exists || request->force || request->resumes ||
                    FAIL(error,
                         "%s exists; --resume passes over such files, and --force replaces them",
                         output));
    *bytes = exists && request->resumes ? UINT64_MAX
             : stat(path, &status) == 0 ? (uint64_t)status.st_size
                                        : 0;
    free(output);
    return ok;
}

static void add_sources(const struct entry *entry, void *sources)
{
    struct error ignored;
    if (!entry->variable)
        return;
    dependencies_add(sources, entry->variable, &ignored);
    if (entry->variable->layout.storage == STORAGE_VIRTUAL)
        parts_add_all_files(entry->variable, sources);
}

/* One job's output could replace a file that another's input leads to. */
static void add_linked_files(const char *path, struct map *identities)
{
    struct dependencies sources = {0};
    struct error ignored;
    struct file *file = file_open(NULL, path, &ignored);
    if (file)
        catalog_walk(file, add_sources, &sources, &ignored);
    for (size_t i = 0; i < sources.count; i++)
        map_put(identities, identity_of(&sources.file[i].status).text, (void *)path);
    dependencies_free(&sources);
    file_close(file);
}

static bool replaces_any(const struct each_list *list)
{
    bool any = false;
    for (size_t i = 0; list->request->output.force && !any && i < list->files.paths.count; i++) {
        char *output = output_for(list, list->files.paths.text[i]);
        any = access(output, F_OK) == 0;
        free(output);
    }
    return any;
}

static bool check_outputs(const struct each_list *list, const struct text_list *inputs,
                          uint64_t *bytes, struct error *error)
{
    const char *folder = list->request->output.path;
    struct map identities = {0}, names = {0};
    struct stat status;
    const bool replaces = replaces_any(list);
    bool ok = true;
    for (size_t i = 0; i < inputs->count; i++) {
        if (stat(inputs->text[i], &status) == 0)
            map_put(&identities, identity_of(&status).text, inputs->text[i]);
        if (replaces)
            add_linked_files(inputs->text[i], &identities);
    }
    for (size_t i = 0; ok && i < list->files.paths.count; i++)
        ok = check_output(list, list->files.paths.text[i], &identities, &names, &bytes[i], error);
    map_free(&identities, NULL);
    map_free(&names, NULL);
    return ok && (mkdir(folder, 0777) == 0 ||
                  (errno == EEXIST && stat(folder, &status) == 0 && S_ISDIR(status.st_mode)) ||
                  FAIL(error, "%s: cannot make it a folder: %s", folder, strerror(errno)));
}

static int by_falling_size(const void *a, const void *b)
{
    const struct each_file *x = a, *y = b;
    return x->bytes != y->bytes ? (x->bytes < y->bytes) - (x->bytes > y->bytes)
                                : strcmp(x->path, y->path);
}

bool each_list_make(struct each_list *list, const struct request *request, const struct team *team,
                    struct error *error)
{
    struct text_list inputs = {0};
    list->request = request;
    bool ok =
        ((*request->output.path && output_kind_of(request->output.path) == OUTPUT_HDF5) ||
         FAIL_USAGE(
             error,
             "with --each, -o names a folder, in which the outputs get the names of the inputs")) &&
        find_series(list, team, &inputs, error);
    const struct text_list *paths = &list->files.paths;
    uint64_t *bytes = allocate(paths->count + 1, sizeof *bytes);
    ok = ok &&
         team_agree(team, team->rank != 0 || check_outputs(list, &inputs, bytes, error), error);
    if (ok)
        team_broadcast(team, bytes, paths->count * sizeof *bytes);
    list->to_do = allocate(paths->count + 1, sizeof *list->to_do);
    for (size_t i = 0; ok && i < paths->count; i++)
        if (bytes[i] != UINT64_MAX)
            list->to_do[list->count++] = (struct each_file){paths->text[i], bytes[i]};
    qsort(list->to_do, list->count, sizeof *list->to_do, by_falling_size);
    text_list_free(&inputs);
    free(bytes);
    return ok;
}

void each_list_free(struct each_list *list)
{
    file_set_free(&list->files);
    free(list->binding);
    free(list->to_do);
}

struct request each_request(const struct each_list *list, size_t number, struct text_list *texts)
{
    const char *path = list->to_do[number].path, *dataset = list->files.name.dataset;
    struct request request = *list->request;
    for (int i = 0; i < request.input.operands; i++) {
        if (i == list->operand)
            text_list_add(texts, "%s%s%s%s", list->binding, path, dataset ? ":" : "",
                          dataset ? dataset : "");
        else if (i < list->operand || i >= list->operand + list->operands)
            text_list_add(texts, "%s", request.input.operand[i]);
    }
    char *output = output_for(list, path);
    request.input.operands = (int)texts->count;
    text_list_add(texts, "%s", output);
    request.input.operand = texts->text;
    request.output.path = texts->text[texts->count - 1];
    free(output);
    return request;
}
