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

static void leave(const char *line)
{
    for (int slot = 0; slot < MAX_TRACKED; slot++)
        if (tracking[slot])
            unlink(tracked_path[slot]);
    if (line && write(STDERR_FILENO, line, strlen(line)) < 0)
        _exit(STATUS_FAILED);
}

/* The other ranks may be gone already, so there is no agreeing with them first. The handler has
 * been reset, and the signal raised here ends the process in the way its parent expects. */
static void on_signal(int number)
{
    const char *line =
        number == SIGINT ? "cudist: interrupted\n" : "cudist: terminated by a signal\n";
    leave(speaking ? line : NULL);
    raise(number);
}

void cleanup_install(bool speaks)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, before;
    speaking = speaks;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        /* Under nohup, a hang-up stays ignored. */
        sigaction(endings[i], NULL, &before);
        if (endings[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    }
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
