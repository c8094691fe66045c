/* Opening files and their variables, whatever the format. Both count their users: each open or hold
 * needs a close, which ignores a null pointer. A variable keeps its file open. */
#pragma once

#include "src/core/box.h"
#include "src/core/text.h"
#include "src/format/format.h"

/* A thread that runs jobs calls the first before any other function of this folder, and in the
 * program before MPI starts. The second gives the formats' libraries back as they were found. If
 * there are several such threads, each holds the lock of lock.h for both. */
void formats_enter(void);
void formats_leave(void);

/* The files that a job has opened last, which its stages share. Start from zeroed ones. */
struct open_files {
    struct file *recent[8];
};

void open_files_close(struct open_files *files);

/* `shared` may be null. A failure gives null, and says what the file is instead and what to do. */
struct file *file_open(struct open_files *shared, const char *path, struct error *error);
void file_close(struct file *file);

/* Unless `target` is null, it gets where a soft or external link leads, or null. The caller frees
 * that. */
enum link file_link(struct file *file, const char *path, char **target);

/* Takes the path as the file has it. `field` and `error` may be null. */
struct variable *variable_open(struct file *file, const char *path, const char *field,
                               struct error *error);

/* The path that the file has for one as netCDF shows it; see NOT_A_COORDINATE. The caller frees it.
 */
char *file_stored_path(struct file *file, const char *shown);

/* variable_open for such a path. */
struct variable *variable_open_shown(struct file *file, const char *path, const char *field,
                                     struct error *error);
struct variable *variable_hold(struct variable *variable);
void variable_close(struct variable *variable);

/* One that stays open as long as the file, and that the caller need not close. Null if there is
 * none. */
struct variable *file_keep(struct file *file, const char *path);

/* Fails unless cudist can compute on it. */
bool variable_check(const struct variable *variable, struct error *error);

/* The group that holds it, or null. The caller closes it. */
struct variable *variable_group(struct variable *variable);

/* Adds the names in a group, sorted. `error` may be null. */
bool variable_list(struct variable *group, struct text_list *names, struct error *error);

/* The path of a name in a group, which may be "" for the root. The caller frees it. */
char *path_within(const char *group, const char *name);

/* A text that two variables have in common only if they are one, whatever links led to them. */
struct phrase variable_identity(const struct variable *variable);
bool variables_are_one(const struct variable *a, const struct variable *b);

/* For metadata, on the main thread: reads a box of numbers or text in the variable's own type. */
bool variable_read(const struct variable *variable, const struct box *box, void *data,
                   struct error *error);

/* The most elements to read at a time: 1 MiB, or a compressed chunk, which would otherwise be
 * decoded for each piece. */
uint64_t variable_piece_elements(const struct variable *variable);
