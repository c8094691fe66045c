#include "src/array/operand.h"

#include "src/core/memory.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

bool operand_is_pattern(const char *text)
{
    return strpbrk(text, "*?[") != NULL;
}

static bool matches(const char *file)
{
    glob_t found = {0};
    const bool any =
        operand_is_pattern(file) && glob(file, GLOB_NOSORT | GLOB_TILDE, NULL, &found) == 0;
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

enum naming operand_naming(const char *text)
{
    struct operand operand = {0};
    const enum naming naming =
        split_where(text, exists, &operand) || split_where(text, is_list, &operand) ? NAMES_FILE
        : split_where(text, matches, &operand) ? NAMES_BY_PATTERN
                                               : NAMES_NOTHING;
    operand_free(&operand);
    return naming;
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
    text_list_sort_naturally(&set->paths);
    globfree(&found);
    return status == 0 || FAIL(error, "%s: %s", pattern,
                               status == GLOB_NOMATCH ? "no file matches this pattern"
                                                      : "a folder in this pattern cannot be read");
}

/* Blanks and quotes around a path are not part of it, unless a file really has them. */
static void add_line(const char *line, struct text_list *paths)
{
    line += strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char *bare = text_trimmed(line);
    const int length = (int)strlen(bare),
              quoted = length > 2 && strchr("\"'", *bare) && bare[length - 1] == *bare;
    if (length > 0 && (quoted || strcmp(bare, line) != 0) && exists(line))
        text_list_add(paths, "%s", line);
    else if (length > 0)
        text_list_add(paths, "%.*s", length - 2 * quoted, bare + quoted);
    free(bare);
}

/* Takes what editors and `find -print0` leave: a byte order mark, empty lines, and lines that end
 * in a line feed, a carriage return or a null. */
static bool read_list(const char *name, struct text_list *paths, struct error *error)
{
    FILE *file = fopen(name + 1, "re");
    char line[PATH_MAX + 4];
    size_t length = 0;
    const char *fault = NULL;
    if (!file)
        return FAIL(error, "%s: %s", name, strerror(errno));
    for (int letter = 0; !fault && letter != EOF && paths->count <= MAX_FILES;) {
        letter = getc(file);
        const bool ends = letter == EOF || letter == '\n' || letter == '\r' || letter == '\0';
        if (letter >= 0xfe && length == 0 && paths->count == 0)
            fault = "this list is in UTF-16; save it as UTF-8";
        else if (length + 1 == sizeof line || (!ends && letter < ' ' && letter != '\t') ||
                 (letter == '\0' && length == 0))
            fault = "this is not a list with a path on each line";
        line[length++] = (char)(ends ? '\0' : letter);
        if (ends) {
            add_line(line, paths);
            length = 0;
        }
    }
    fclose(file);
    if (fault)
        return FAIL(error, "%s: %s", name, fault);
    return paths->count > 0 || FAIL(error, "%s: it lists no files", name);
}

void file_lists_free(struct map *lists)
{
    map_free(lists, text_list_delete);
}

static bool take_list(const char *name, struct map *lists, struct text_list *paths,
                      struct error *error)
{
    void **kept = map_slot(lists, name);
    if (!*kept && !read_list(name, *kept = allocate(1, sizeof *paths), error))
        return false;
    for (size_t i = 0; i < ((struct text_list *)*kept)->count; i++)
        text_list_add(paths, "%s", ((struct text_list *)*kept)->text[i]);
    return paths->count > MAX_FILES || exists(*paths->text) || **paths->text == '/' ||
           FAIL(error, "%s: %s: %s; a path in a list counts from the current folder", name,
                *paths->text, strerror(errno));
}

/* Fails if two paths lead to one file. One that leads nowhere is left for opening it to explain. */
static bool file_set_check_repeats(const struct file_set *set, struct error *error)
{
    struct map seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < set->paths.count && set->paths.count > 1; i++) {
        struct stat file;
        struct phrase key;
        if (stat(set->paths.text[i], &file) < 0)
            continue;
        snprintf(key.text, sizeof key.text, "%ju %ju", (uintmax_t)file.st_dev,
                 (uintmax_t)file.st_ino);
        const char *earlier = map_put(&seen, key.text, set->paths.text[i]);
        ok = !earlier ||
             FAIL(error,
                  "%s: it has the file %s twice, under one name or through a link; leave one out",
                  set->name.file, earlier);
    }
    map_free(&seen, NULL);
    return ok;
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

bool file_set_includes(const struct file_set *set, const char *path)
{
    struct stat file;
    if (set->paths.count == 0 || stat(path, &file) < 0)
        return false;
    bool includes = *set->name.file == '@' && is_same_file(set->name.file + 1, &file);
    for (size_t i = 0; !includes && i < set->paths.count; i++)
        includes = is_same_file(set->paths.text[i], &file);
    return includes;
}

static bool find_files(struct file_set *set, const char *text, struct map *lists,
                       struct error *error)
{
    set->name = operand_input(text);
    const char *file = set->name.file;
    if (exists(file) || (*file != '@' && !operand_is_pattern(file)))
        text_list_add(&set->paths, "%s", file);
    else if (!(*file == '@' ? take_list(file, lists, &set->paths, error)
                            : expand_pattern(file, set, error)))
        return false;
    return (set->paths.count <= MAX_FILES ||
            FAIL(error, "%s: a series has at most %d files", file, MAX_FILES)) &&
           file_set_check_repeats(set, error);
}

bool file_set_find(struct file_set *set, const struct team *team, const char *text,
                   struct map *lists, struct error *error)
{
    if (!team_agree(team, team->rank != 0 || find_files(set, text, lists, error), error))
        return false;
    struct text_list name = {0};
    if (team->rank == 0) {
        text_list_add(&name, "%s", set->name.file);
        text_list_add(&name, "%s", set->name.dataset ? set->name.dataset : "");
    }
    team_concatenate_texts(team, &name);
    team_concatenate_texts(team, &set->paths);
    operand_free(&set->name);
    set->name = (struct operand){text_format("%s", name.text[0]),
                                 *name.text[1] ? text_format("%s", name.text[1]) : NULL};
    text_list_free(&name);
    return true;
}

bool file_set_make_absolute(struct file_set *set, struct error *error)
{
    char *folder = getcwd(NULL, 0);
    bool ok = true;
    for (char **path = set->paths.text; ok && path < set->paths.text + set->paths.count; path++) {
        ok = folder || **path == '/' || FAIL(error, "%s: %s", *path, strerror(errno));
        if (!ok || **path == '/')
            continue;
        char *absolute = text_format("%s/%s", folder, *path);
        free(*path);
        *path = absolute;
    }
    free(folder);
    return ok;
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
        operand.dataset = text_copy(usual);
    return operand;
}

void file_set_take(struct file_set *set, struct file_set *other)
{
    for (size_t i = 0; i < other->paths.count; i++)
        text_list_add(&set->paths, "%s", other->paths.text[i]);
    file_set_free(other);
}

bool file_set_finish(struct file_set *set, const struct team *team, struct error *error)
{
    text_list_sort_naturally(&set->paths);
    free(set->name.file);
    set->name.file =
        text_format("%s to %s", *set->paths.text, set->paths.text[set->paths.count - 1]);
    return team_agree(team, team->rank != 0 || file_set_check_repeats(set, error), error);
}

bool file_set_of_operands(struct file_set *set, const struct team *team, char *const *operands,
                          int count, struct map *lists, struct error *error)
{
    bool ok = file_set_find(set, team, *operands, lists, error);
    for (int i = 1; ok && i < count; i++) {
        struct file_set other = {0};
        ok = file_set_find(&other, team, operands[i], lists, error) &&
             ((!other.name.dataset && !set->name.dataset) ||
              FAIL_USAGE(error, "of several operands each is a file; name datasets with --vars"));
        file_set_take(set, &other);
    }
    return ok && (count == 1 || file_set_finish(set, team, error));
}

bool operand_check_output(const struct operand *output, const char *text, struct error *error)
{
    static const char others[] =
        "tsv txt json xml xls xlsx npz pkl pickle pt mat parquet feather zarr "
        "grib grib1 grib2 grb grb1 grb2 fits tif tiff png jpg jpeg svg pdf gz bz2 xz zip tar";
    const char *file = output->file, *dot = strrchr(file, '.');
    if (strcmp(file, text) == 0 && (strstr(file, ".h5:") || strstr(file, ".hdf5:") ||
                                    strstr(file, ".nc:") || strstr(file, ".nc4:")))
        return FAIL_USAGE(error, "%s: an output's dataset needs a slash, as in FILE:/DATASET",
                          text);

    return !dot || !text_has_word_in_any_case(others, dot + 1) ||
           FAIL_USAGE(error, "%s: cudist does not write %s; name the output .nc, .h5, .csv or .npy",
                      file, dot);
}

void operand_free(struct operand *operand)
{
    free(operand->file);
    free(operand->dataset);
    *operand = (struct operand){0};
}
