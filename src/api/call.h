/* What every function of the library does first and last, so that the caller finds its thread and
 * its libraries as it left them. */
#pragma once

#include "include/cudist.h"
#include "src/command/commands.h"
#include "src/format/layout.h"

#include <fenv.h>
#include <locale.h>

/* What a call may touch, beside the floating-point environment and the locale. */
enum { TOUCHES_FILES = 1, TOUCHES_GPU = 2 };

struct call {
    unsigned touches;
    bool has_begun;
    fenv_t environment;
    locale_t locale;
    void *gpu_binding;
    struct error error;
};

/* Fails in a process that was forked from one that had used the library. With TOUCHES_FILES the
 * call has the lock of the formats. End it after a failure too. */
bool call_begin(struct call *call, unsigned touches);
cudist_status call_end(struct call *call, bool ok);

/* Words that a caller has given, and what they say. */
struct words {
    struct text_list texts;
    char **argv;
    struct options options;
};

/* `list` may be null. Without a `command`, the first word names it. It needs TOUCHES_FILES. Free
 * the words after a failure too. */
bool words_parse(struct words *words, const struct command *command, const char *const *list,
                 struct error *error);
void words_free(struct words *words);

/* Checks what a caller says of an array. */
bool layout_of_array(const cudist_array *array, struct layout *layout, struct error *error);
