#include "src/core/cleanup.h"

#include "src/core/error.h"
#include "src/core/process.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Each of up to 16 jobs has its output, and perhaps a file between two passes. */
enum { MAX_TRACKED = 64 };

static char tracked_path[MAX_TRACKED][PATH_MAX];
static atomic_bool tracking[MAX_TRACKED], speaking, is_ending;
static atomic_int being_created;

/* Standard error may be a pipe that nobody reads, and the process must end all the same. */
static bool can_speak(void)
{
    enum { PATIENCE_MILLISECONDS = 1000 };
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, PATIENCE_MILLISECONDS) > 0;
}

/* The thread that is creating a file may be the one that the signal has stopped. */
static void leave(const char *line)
{
    enum { PATIENCE_MILLISECONDS = 200 };
    is_ending = true;
    for (int waited = 0; being_created > 0 && waited < PATIENCE_MILLISECONDS; waited++)
        poll(NULL, 0, 1);
    for (int slot = 0; slot < MAX_TRACKED; slot++)
        if (tracking[slot])
            unlink(tracked_path[slot]);
    if (line && can_speak() && write(STDERR_FILENO, line, strlen(line)) < 0)
        _exit(STATUS_FAILED);
}

/* The other ranks may be gone already, so there is no agreeing with them first. The signal then
 * ends the process in the way that its parent expects, with a core dump where those are on.
 *
 * It never goes on to a handler that a library had installed. Those of MPI print a backtrace, which
 * allocates, and so waits for ever if the signal has interrupted malloc. */
static void on_signal(int number)
{
    const char *line =
        number == SIGINT ? "cudist: interrupted\n" : "cudist: terminated by a signal\n";
    leave(speaking ? line : NULL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    /* A container's first process is not ended by a signal from itself. */
    _exit(128 + number);
}

static bool is_handled(int number, const struct sigaction *before)
{
    switch (number) {
    case SIGINT:
    case SIGQUIT:
    case SIGTERM:
    case SIGXCPU:
    case SIGABRT:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
    case SIGSEGV:
        return true;
    /* Users and schedulers send these to end a job, unless they had them ignored, as nohup does.
     * Some libraries that MPI loads take them for reports of their own. */
    case SIGHUP:
    case SIGUSR1:
    case SIGUSR2:
        return before->sa_handler != SIG_IGN;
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
    if (!process_is_ours())
        return;
    for (int known = 0; known < MAX_TRACKED; known++)
        if (tracking[known] && strcmp(tracked_path[known], path) == 0)
            return;
    while (slot < MAX_TRACKED && tracking[slot])
        slot++;
    assert(slot < MAX_TRACKED);
    snprintf(tracked_path[slot], PATH_MAX, "%s", path);
    tracking[slot] = true;
}

int cleanup_create(const char *path)
{
    int descriptor = -1;
    being_created++;
    cleanup_track(path);
    if (!is_ending)
        descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    being_created--;
    while (is_ending)
        pause();
    return descriptor;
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
