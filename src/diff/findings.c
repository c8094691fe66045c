#include "src/diff/findings.h"

#include <stdlib.h>

struct finding *findings_add(struct findings *findings, enum finding_kind kind, const char *path,
                             const char *reason)
{
    findings->item = array_with_room(findings->item, findings->count, sizeof *findings->item);
    struct finding *added = &findings->item[findings->count];
    *added = (struct finding){.path = text_copy(path),
                              .kind = kind,
                              .reason = reason ? text_copy(reason) : NULL,
                              .number = findings->count++};
    return added;
}

static int by_subject(const struct finding *a, const struct finding *b)
{
    const int order = strcmp(a->path, b->path);
    return order != 0 ? order : (a->kind == FOUND_METADATA) - (b->kind == FOUND_METADATA);
}

static bool differs(const struct finding *finding)
{
    return finding->reason || finding->tally.different > 0;
}

static int by_subject_and_weight(const void *first, const void *second)
{
    const struct finding *a = first, *b = second;
    if (by_subject(a, b) != 0)
        return by_subject(a, b);
    if (differs(a) != differs(b))
        return differs(a) ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

void findings_merge(struct findings *findings)
{
    size_t kept = 0;
    if (findings->count > 0)
        qsort(findings->item, findings->count, sizeof *findings->item, by_subject_and_weight);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *next = &findings->item[i];
        if (kept == 0 || by_subject(&findings->item[kept - 1], next) != 0) {
            findings->item[kept++] = *next;
            continue;
        }
        findings->item[kept - 1].tally.count += next->tally.count;
        findings->item[kept - 1].tally.different += next->tally.different;
        free(next->path);
        free(next->reason);
    }
    findings->count = kept;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->item[i].path);
        free(findings->item[i].reason);
    }
    free(findings->item);
}
