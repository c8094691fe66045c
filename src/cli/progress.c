#include "src/cli/progress.h"

#include "src/cluster/launcher.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

/* In seconds. A log gets lines at doubling times, and then at a steady pace. */
static const double FIRST_BAR = 1, BAR_INTERVAL = 0.2, FIRST_LINE = 2, MAX_LINE_INTERVAL = 60;

/* mpirun pins each of one or two ranks to a single core unless told otherwise. */
static void hint_at_idle_cores(const struct context *context)
{
    const struct cores *cores = &context->mine.cores;
    static bool hinted;
    if (!hinted && launcher_rank() >= 0 && cores->count <= 2 && cores->unused >= cores->count)
        fprintf(stderr,
                "hint: rank 0 is bound to CPU %s, with %d more idle; try mpirun --bind-to none, or "
                "srun --cpus-per-task\n",
                cores->list, cores->unused);
    hinted = true;
}

static struct phrase describe(const struct progress *progress)
{
    double rate = (double)progress->done / progress->seconds;
    long left = lround((double)(progress->total - progress->done) / rate);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.0f%% done, %.2f GB/s, %ld:%02ld left",
             floor(100 * (double)progress->done / (double)progress->total), 1e-9 * rate, left / 60,
             left % 60);
    return phrase;
}

void progress_show(const struct context *context, const struct progress *progress)
{
    static double next;
    static bool bar_shown;
    if (progress->over) {
        if (bar_shown)
            fputs("\r\033[K", stderr);
        bar_shown = false;
        next = 0;
        return;
    }
    if (progress->seconds < MAX(next, FIRST_BAR) || progress->done == 0)
        return;
    bool terminal = isatty(STDERR_FILENO);
    if (!terminal && progress->seconds < FIRST_LINE) {
        next = FIRST_LINE;
        return;
    }
    hint_at_idle_cores(context);
    next =
        progress->seconds + (terminal ? BAR_INTERVAL : MIN(progress->seconds, MAX_LINE_INTERVAL));
    if (terminal) {
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', BAR_WIDTH * progress->done / progress->total);
        fprintf(stderr, "\r[%-*s] %s\033[K", BAR_WIDTH, bar, describe(progress).text);
        bar_shown = true;
    } else {
        fprintf(stderr, "progress: %s\n", describe(progress).text);
    }
}
