#include "src/diff/objects.h"

#include <stdlib.h>

void pair_differs(const struct object_pair *pair, enum finding_kind kind, const char *path,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = text_format_list(format, arguments);
    va_end(arguments);
    char *placed = text_format("%s (%s against %s)", reason, pair->file[0], pair->file[1]);
    findings_add(pair->findings, kind, path, pair->is_of_series ? placed : reason);
    free(placed);
    free(reason);
}

bool pair_take_failure(const struct object_pair *pair, enum finding_kind kind, const char *path,
                       struct error *error)
{
    if (error->status == STATUS_DIFFERENT) {
        pair_differs(pair, kind, path, "%s", error->text);
        return true;
    }
    text_append(error->text, sizeof error->text, "; --exclude leaves it out");
    return FAIL_WITHIN(error, "cannot compare %s of %s and %s", path, pair->file[0], pair->file[1]);
}
