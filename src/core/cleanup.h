/* Ending at once, on a signal or without memory, and leaving no temporary file behind. */
#pragma once

#include <stdbool.h>

/* Handles every signal that would end the process, and turns SIGPIPE and SIGXFSZ into failed
 * writes. Only a process that `speaks` reports a signal, so that a job gives one message. */
void cleanup_install(bool speaks);

/* For when the job has its message: a launcher signals the other ranks once one has failed. */
void cleanup_silence(void);

/* Names a file to remove if the process is ended: an output or a plot. The path is copied. */
void cleanup_track(const char *path);
void cleanup_forget(const char *path);

/* Tracks a new file and opens it for writing, as open() does. Once another thread has begun to end
 * the process, it does not return. */
int cleanup_create(const char *path);

/* Removes the tracked files, prints `line` and exits with status 1. The launcher then ends the
 * other ranks. */
_Noreturn void cleanup_die(const char *line);
