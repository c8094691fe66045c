#include "src/storage/operand.h"

#include "src/core/memory.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct operand split(const char *text, size_t length)
{
    struct operand operand = {text_format("%.*s", (int)length, text), NULL};
    const char *rest = text + length;
    if (*rest && rest[1])
        operand.dataset = text_format("/%s", rest + 1 + strspn(rest + 1, "/"));
    return operand;
}

/* For when nothing exists to go by. */
static struct operand split_by_look(const char *text)
{
    const char *mark = strstr(text, ":/");
    return split(text, mark ? (size_t)(mark - text) : strlen(text));
}

static bool exists(const char *file)
{
    return access(file, F_OK) == 0;
}

static bool is_list(const char *file)
{
    return *file == '@' && exists(file + 1);
}

static bool is_pattern(const char *file)
{
    return strpbrk(file, "*?[") != NULL;
}

static bool matches(const char *file)
{
    glob_t found = {0};
    const bool any = is_pattern(file) && glob(file, GLOB_NOSORT | GLOB_TILDE, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* Splits after the longest prefix that passes the test. */
static bool split_where(const char *text, bool (*passes)(const char *file), struct operand *operand)
{
    for (size_t length = strlen(text); length > 0; length--) {
        if (text[length] && text[length] != ':')
            continue;
        *operand = split(text, length);
        if (passes(operand->file))
            return true;
        operand_free(operand);
    }
    return false;
}

static bool split_input(const char *text, struct operand *operand)
{
    return split_where(text, exists, operand) || split_where(text, is_list, operand) ||
           split_where(text, matches, operand);
}

struct operand operand_input(const char *text)
{
    struct operand operand;
    return split_input(text, &operand) ? operand : split_by_look(text);
}

bool operand_names_files(const char *text)
{
    struct operand operand = {0};
    const bool names = split_input(text, &operand);
    operand_free(&operand);
    return names;
}

static int in_natural_order(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void file_set_sort(struct file_set *set)
{
    qsort(set->paths.text, set->paths.count, sizeof(char *), in_natural_order);
}

/* A folder that cannot be read would otherwise be passed over, with its files. */
static int stop_unless_absent(const char *path, int number)
{
    (void)path;
    return number != ENOENT && number != ENOTDIR;
}

static bool expand_pattern(const char *pattern, struct file_set *set, struct error *error)
{
    glob_t found = {0};
    const int status = glob(pattern, GLOB_NOSORT | GLOB_TILDE, stop_unless_absent, &found);
    for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
        text_list_add(&set->paths, "%s", found.gl_pathv[i]);
    if (status == 0)
        file_set_sort(set);
    globfree(&found);
    return status == 0 || FAIL(error, "%s: %s", pattern,
                               status == GLOB_NOMATCH ? "no file matches this pattern"
                                                      : "a folder in this pattern cannot be read");
}

/* Takes what editors leave: a byte order mark, carriage returns and empty lines. */
static bool read_list(const char *name, struct text_list *paths, struct error *error)
{
    FILE *file = fopen(name + 1, "re");
    char line[PATH_MAX + 4];
    bool is_text = true;
    if (!file)
        return FAIL(error, "%s: %s", name, strerror(errno));
    while (is_text && paths->count <= MAX_FILES && fgets(line, sizeof line, file)) {
        const char *path = line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        is_text = (strchr(line, '\n') || feof(file)) && !strchr(line, '\x1a');
        line[strcspn(line, "\r\n")] = '\0';
        if (path[strspn(path, " \t")])
            text_list_add(paths, "%s", path);
    }
    fclose(file);
    if (!is_text)
        return FAIL(error, "%s: this is not a list with a path on each line", name);
    return paths->count > 0 || FAIL(error, "%s: it lists no files", name);
}

static bool find_files(struct file_set *set, const char *text, struct error *error)
{
    set->name = operand_input(text);
    const char *file = set->name.file;
    if (exists(file) || (*file != '@' && !is_pattern(file)))
        text_list_add(&set->paths, "%s", file);
    else if (!(*file == '@' ? read_list(file, &set->paths, error)
                            : expand_pattern(file, set, error)))
        return false;
    return set->paths.count <= MAX_FILES ||
           FAIL(error, "%s: a series has at most %d files", file, MAX_FILES);
}

bool file_set_find(struct file_set *set, const struct team *team, const char *text,
                   struct error *error)
{
    if (!team_agree(team, team->rank != 0 || find_files(set, text, error), error))
        return false;
    char *mine;
    size_t bytes;
    FILE *stream = must_have(open_memstream(&mine, &bytes));
    if (team->rank == 0)
        fprintf(stream, "%s%c%s%c", set->name.file, 0, set->name.dataset ? set->name.dataset : "",
                0);
    for (size_t i = 0; i < set->paths.count; i++)
        fprintf(stream, "%s%c", set->paths.text[i], 0);
    fclose(stream);
    file_set_free(set);
    char *all = must_have(team_concatenate(team, mine, &bytes));
    const char *dataset = all + strlen(all) + 1;
    set->name =
        (struct operand){text_format("%s", all), *dataset ? text_format("%s", dataset) : NULL};
    for (const char *at = dataset + strlen(dataset) + 1; at < all + bytes; at += strlen(at) + 1)
        text_list_add(&set->paths, "%s", at);
    free(all);
    free(mine);
    return true;
}

void file_set_free(struct file_set *set)
{
    operand_free(&set->name);
    text_list_free(&set->paths);
}

struct operand operand_output(const char *text, const char *usual)
{
    struct operand operand = split_by_look(text);
    for (const char *mark = strstr(text, ":/"); mark; mark = strstr(mark + 1, ":/")) {
        char *file = text_format("%.*s", (int)(mark - text), text);
        if (access(dirname(file), F_OK) == 0) {
            operand_free(&operand);
            operand = split(text, mark - text);
        }
        free(file);
    }
    if (!operand.dataset)
        operand.dataset = text_format("%s", usual);
    return operand;
}

void operand_free(struct operand *operand)
{
    free(operand->file);
    free(operand->dataset);
    *operand = (struct operand){0};
}
