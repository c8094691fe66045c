#include "src/diff/exclusion.h"

#include <fnmatch.h>
#include <stdlib.h>

/* The first "@" that no backslash escapes, or the pattern's end. */
static const char *end_of_path(const char *pattern)
{
    while (*pattern && *pattern != '@')
        pattern += *pattern == '\\' && pattern[1] ? 2 : 1;
    return pattern;
}

static bool path_matches(const char *pattern, const char *path, const char *ending)
{
    char *own = text_format("%s%.*s", *pattern == '/' ? "" : "*/",
                            (int)(end_of_path(pattern) - pattern), pattern),
         *whole = text_format("%s%s", path, ending);
    const bool matches = *pattern == '@' || fnmatch(own, whole, 0) == 0;
    free(whole);
    free(own);
    return matches;
}

bool excludes_object(const struct text_list *patterns, const char *path, bool is_group)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->text[i];
        if (!*end_of_path(pattern) &&
            (path_matches(pattern, path, "") || (is_group && path_matches(pattern, path, "/"))))
            return true;
    }
    return false;
}

bool excludes_attribute(const struct text_list *patterns, const char *path, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->text[i], *mark = end_of_path(pattern);
        if (*mark && fnmatch(mark + 1, name, 0) == 0 && path_matches(pattern, path, ""))
            return true;
    }
    return false;
}
