#include "src/api/call.h"

#include "src/command/parsing.h"
#include "src/core/process.h"
#include "src/format/file.h"
#include "src/format/lock.h"

#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert((int)CUDIST_USAGE == STATUS_USAGE && (int)CUDIST_DIFFERENT == STATUS_DIFFERENT,
               "the statuses are the program's");
_Static_assert((int)CUDIST_FLOAT16 == DTYPE_FLOAT16 && (int)CUDIST_TEXT == DTYPE_COUNT,
               "the types are in one order");
_Static_assert((int)CUDIST_MAX_NDIM == MAX_NDIM, "an array has as many axes");

static pid_t first_process;
static locale_t plain_locale;

static _Thread_local char message[sizeof(struct error)];

static void start(void)
{
    first_process = getpid();
    plain_locale = must_have(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    process_become_guest();
}

bool call_begin(struct call *call, unsigned touches)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    call->touches = touches;
    call->has_begun = getpid() == first_process;
    if (!call->has_begun)
        return FAIL_USAGE(
            &call->error,
            "cudist cannot be used after fork, since its locks and its GPU stay with the parent; "
            "use threads, or start processes with spawn");
    fegetenv(&call->environment);
    fesetenv(FE_DFL_ENV);
    call->locale = uselocale(plain_locale);
    if (touches & TOUCHES_GPU)
        call->gpu_binding = gpu_thread_binding();
    if (touches & TOUCHES_FILES) {
        formats_lock();
        formats_enter();
    }
    return true;
}

cudist_status call_end(struct call *call, bool ok)
{
    if (!ok)
        snprintf(message, sizeof message, "%s", call->error.text);
    if (call->has_begun && call->touches & TOUCHES_FILES) {
        formats_leave();
        formats_unlock();
    }
    if (call->has_begun && call->touches & TOUCHES_GPU)
        gpu_restore_binding(call->gpu_binding);
    if (call->has_begun) {
        uselocale(call->locale);
        fesetenv(&call->environment);
    }
    return ok ? CUDIST_OK : call->error.status == STATUS_USAGE ? CUDIST_USAGE : CUDIST_FAILED;
}

const char *cudist_message(void)
{
    return message;
}

const char *cudist_version(void)
{
    return PACKAGE_VERSION;
}

static bool check_words(const struct options *options, bool names_command, struct error *error)
{
    const option_set of_context = options->command == &context_command ? 0 : HARDWARE_OPTIONS;
    for (int id = 0; id < OPTION_COUNT; id++)
        if ((options->given & (PROGRAM_OPTIONS | of_context)) >> id & 1)
            return FAIL_USAGE(error, "--%s is for %s", option_table[id].name,
                              of_context >> id & 1 ? "a context"
                                                   : "the program, and not for the library");
    if (names_command && !command_is_in_library(options->command))
        return FAIL_USAGE(error, "the first word must name a job, or ls");
    return !texts_equal(options->request.output.path, "-") ||
           FAIL_USAGE(error, "the library prints nothing, so it has no -o -");
}

/* The caller may be in the middle of its own getopt. */
bool words_parse(struct words *words, const struct command *command, const char *const *list,
                 struct error *error)
{
    const int index = optind, letter = optopt;
    char *const value = optarg;
    *words = (struct words){0};
    text_list_add(&words->texts, "cudist");
    for (; list && *list; list++)
        text_list_add(&words->texts, "%s", *list);
    words->argv = (char **)allocate(words->texts.count + 1, sizeof *words->argv);
    memcpy((void *)words->argv, (void *)words->texts.text,
           words->texts.count * sizeof *words->argv);
    const bool ok =
        options_parse_for(&words->options, command, (int)words->texts.count, words->argv, error);
    optind = index, optopt = letter, optarg = value;
    return ok && check_words(&words->options, !command, error);
}

void words_free(struct words *words)
{
    options_free(&words->options);
    text_list_free(&words->texts);
    free((void *)words->argv);
}

bool layout_of_array(const cudist_array *array, struct layout *layout, struct error *error)
{
    if (array->ndim < 0 || array->ndim > MAX_NDIM || (unsigned)array->dtype > CUDIST_TEXT)
        return FAIL_USAGE(error, "an array has up to %d axes, and one of cudist's types", MAX_NDIM);
    struct box shape = {.ndim = array->ndim};
    memcpy(shape.size, array->shape, shape.ndim * sizeof *shape.size);
    *layout = array->dtype == CUDIST_TEXT ? layout_of_texts(0, &shape)
                                          : layout_of_numbers((enum dtype)array->dtype, &shape);
    if (layout_bytes(layout, &shape) > MAX_ARRAY_BYTES)
        return FAIL_USAGE(error, "an array has at most %s", text_size(MAX_ARRAY_BYTES).text);
    return box_count(&shape) == 0 ||
           (array->data && (uintptr_t)array->data % layout->item_bytes == 0) ||
           FAIL_USAGE(error, "an array's data is null, or not aligned for its type");
}
