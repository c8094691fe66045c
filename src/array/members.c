#include "src/array/members.h"

#include "src/array/catalog.h"
#include "src/array/operand.h"
#include "src/format/file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool add_matches(struct members *members, const char *file, const char *dataset,
                        bool skip_absent, struct error *error)
{
    struct file *opened = file_open(NULL, file, error);
    const bool ok =
        opened && catalog_match(opened, dataset, &members->datasets, error) &&
        (members->datasets.count > members->files.count || skip_absent ||
         FAIL(error, "%s:%s: no dataset matches this pattern; cudist ls lists the file's", file,
              dataset));
    file_close(opened);
    while (members->files.count < members->datasets.count)
        text_list_add(&members->files, "%s", file);
    return ok;
}

/* The ranks share out the files. */
static bool look_into_files(struct members *members, const struct team *team,
                            const struct text_list *files, const char *dataset, bool skip_absent,
                            struct error *error)
{
    uint64_t first, count = team_share(team, files->count, &first);
    bool ok = true;
    for (uint64_t i = first; ok && i < first + count; i++)
        ok = add_matches(members, files->text[i], dataset, skip_absent, error);
    if (!team_agree(team, ok, error))
        return false;
    team_concatenate_texts(team, &members->files);
    team_concatenate_texts(team, &members->datasets);
    members->skipped = files->count;
    for (size_t i = 0; i < members->files.count; i++) {
        members->skipped -=
            i == 0 || strcmp(members->files.text[i], members->files.text[i - 1]) != 0;
        members->by_pattern |= strcmp(members->datasets.text[i], dataset) != 0;
    }
    if (members->files.count > MAX_FILES)
        return FAIL(error, "%s: a series has at most %d datasets", dataset, MAX_FILES);
    return members->files.count > 0 || FAIL(error, "%s%s: no file has the dataset %s", *files->text,
                                            files->count > 1 ? " and the rest" : "", dataset);
}

bool members_find(struct members *members, const struct team *team, const struct text_list *files,
                  const char *dataset, bool skip_absent, struct error *error)
{
    if (skip_absent || operand_is_pattern(dataset))
        return look_into_files(members, team, files, dataset, skip_absent, error);
    for (size_t i = 0; i < files->count; i++) {
        text_list_add(&members->files, "%s", files->text[i]);
        text_list_add(&members->datasets, "%s", dataset);
    }
    return true;
}

void members_hint_at_skipping(const char *file, const char *dataset, struct error *error)
{
    if (catalog_lacks(file, dataset))
        text_append(error->text, sizeof error->text,
                    "; --skip-absent passes over such files, and in copy --exclude leaves it out");
}

void members_free(struct members *members)
{
    text_list_free(&members->files);
    text_list_free(&members->datasets);
}

/* How much higher the number in the second name is, if that is all that the names differ in.
 * Otherwise 0, as for numbers so long that they may be dates. */
static long count_between(const char *a, const char *b)
{
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    while (same > 0 && isdigit((unsigned char)a[same - 1]))
        same--;
    if (!isdigit((unsigned char)a[same]) || !isdigit((unsigned char)b[same]))
        return 0;
    char *rest[2];
    const long first = strtol(a + same, &rest[0], 10), second = strtol(b + same, &rest[1], 10);
    return strcmp(rest[0], rest[1]) == 0 && first < second && second < 100000 ? second - first : 0;
}

/* Names may also count in steps, as those of every tenth iteration do. That shows once there are
 * three. */
char *members_describe_gap(const struct members *members)
{
    enum { LEAST_STEP = 5 };
    const struct text_list *names = members->by_pattern ? &members->datasets : &members->files;
    long step = LONG_MAX;
    for (size_t i = 1; i < names->count; i++) {
        const long count = count_between(names->text[i - 1], names->text[i]);
        step = count > 0 ? MIN(step, count) : step;
    }
    step = names->count > 2 && step >= LEAST_STEP ? step : 1;
    for (size_t i = 1; i < names->count && members->skipped == 0; i++)
        if (count_between(names->text[i - 1], names->text[i]) > step)
            return text_format("there is a gap in the numbers between %s and %s",
                               names->text[i - 1], names->text[i]);
    return NULL;
}
