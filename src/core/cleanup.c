#include "src/core/cleanup.h"

#include "src/core/error.h"

#include <assert.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TRACKED = 2 };

static char tracked_path[MAX_TRACKED][PATH_MAX];
static atomic_bool tracking[MAX_TRACKED], speaking;
static struct sigaction passed_on[NSIG]; /* zeroed, which is SIG_DFL */

static void leave(const char *line)
{
    for (int slot = 0; slot < MAX_TRACKED; slot++)
        if (tracking[slot])
            unlink(tracked_path[slot]);
    if (line && write(STDERR_FILENO, line, strlen(line)) < 0)
        _exit(STATUS_FAILED);
}

/* The other ranks may be gone already, so there is no agreeing with them first. The signal raised
 * here goes where it would have gone. Some libraries' handlers return, counting on the fault to
 * happen again, so it is then raised once more, to end the process in the way its parent expects.
 */
static void on_signal(int number)
{
    const char *line =
        number == SIGINT ? "cudist: interrupted\n" : "cudist: terminated by a signal\n";
    leave(speaking ? line : NULL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &passed_on[number], NULL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    signal(number, SIG_DFL);
    raise(number);
}

static bool is_handled(int number, const struct sigaction *before)
{
    switch (number) {
    case SIGINT:
    case SIGQUIT:
    case SIGTERM:
    case SIGXCPU:
        return true;
    /* Users and schedulers send these to end a job, unless they had them ignored, as nohup does.
     * Some libraries that MPI loads take them for reports of their own. */
    case SIGHUP:
    case SIGUSR1:
    case SIGUSR2:
        return before->sa_handler != SIG_IGN;
    /* A crash, for which MPI or a sanitizer may have a report of its own to print afterwards. */
    case SIGABRT:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
    case SIGSEGV:
        passed_on[number] = *before;
        return true;
    /* These do not end a process. */
    case SIGCHLD:
    case SIGCONT:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGURG:
    case SIGWINCH:
        return false;
    /* The rest do, unless they are ignored, or a profiler or library uses them. */
    default:
        return before->sa_handler == SIG_DFL;
    }
}

void cleanup_install(bool speaks)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, before;
    speaking = speaks;
    sigfillset(&action.sa_mask);
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &before) == 0 && is_handled(number, &before))
            sigaction(number, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void cleanup_silence(void)
{
    speaking = false;
}

void cleanup_track(const char *path)
{
    int slot = 0;
    while (slot < MAX_TRACKED && tracking[slot] && strcmp(tracked_path[slot], path) != 0)
        slot++;
    assert(slot < MAX_TRACKED);
    if (!tracking[slot])
        snprintf(tracked_path[slot], PATH_MAX, "%s", path);
    tracking[slot] = true;
}

void cleanup_forget(const char *path)
{
    for (int slot = 0; slot < MAX_TRACKED; slot++)
        if (strcmp(tracked_path[slot], path) == 0)
            tracking[slot] = false;
}

void cleanup_die(const char *line)
{
    leave(line);
    _exit(STATUS_FAILED);
}
