#include "src/study/plot.h"

#include "src/core/memory.h"
#include "src/core/text.h"
#include "src/study/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
    const char *suffix, *terminal;
} formats[] = {
    {".svg", "svg size 1080,360 font 'Helvetica,13' background 'white'"},
    {".png", "pngcairo size 2160,720 font 'Helvetica,10' fontscale 2 linewidth 2 pointscale 2"},
    {".pdf", "pdfcairo size 9in,3in font 'Helvetica,12'"},
};

static const char *terminal_for(const char *path)
{
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(formats); i++)
        if (strcasecmp(suffix, formats[i].suffix) == 0)
            return formats[i].terminal;
    return NULL;
}

/* Between single quotes, gnuplot runs no backticks and expands no macros. */
void plot_heading(FILE *script, const json *record, const char *note)
{
    char *arrays = workload_arrays(record);
    char *raw = text_format("%s %s%s", workload_command(record), arrays, note);
    char *text = text_as_utf8(raw);
    text_tame(text);
    fputs("heading = '", script);
    for (const char *at = text; *at; at++)
        fprintf(script, *at == '\'' ? "'%c" : "%c", *at);
    fputs("'\n", script);
    free(text);
    free(raw);
    free(arrays);
}

/* gnuplot's standard input, output and error are files in memory, so nothing can block. */
static bool run_gnuplot(FILE *streams[3], struct error *error)
{
    char *argv[] = {"gnuplot", "--default-settings", "/dev/stdin", NULL};
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status = -1;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, fileno(streams[i]), i);
    rewind(streams[0]);
    int failure = posix_spawnp(&child, *argv, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return FAIL(error,
                    "cannot run gnuplot: %s; install it, or save --json and use cudist report "
                    "--plot elsewhere",
                    strerror(failure));
    waitpid(child, &status, 0);
    char line[512], last[sizeof line] = "it gives no reason";
    rewind(streams[2]);
    while (fgets(line, sizeof line, streams[2]))
        sscanf(line, " %511[^\n]", last);
    return status == 0 || FAIL(error, "gnuplot failed: %s", last);
}

/* gnuplot does not notice a full disk, so the file is written here. */
static bool save(FILE *picture, const char *path, struct error *error)
{
    FILE *file = fopen(path, "w");
    rewind(picture);
    for (int c; file && (c = getc(picture)) != EOF;)
        putc(c, file);
    bool ok = (file && fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0) ||
              FAIL(error, "cannot write: %s", strerror(errno));
    if (file)
        fclose(file);
    return ok;
}

/* Without a record it only tries the terminal. */
bool plot_draw(plot_figure *figure, const json *record, const char *path,
               const struct temp_file *temp_file, struct error *error)
{
    FILE *streams[3];
    for (int i = 0; i < 3; i++)
        streams[i] = must_have(fdopen(memfd_create("gnuplot", MFD_CLOEXEC), "w+"));
    fprintf(streams[0], "set encoding utf8\nset terminal %s noenhanced\n", terminal_for(path));
    if (record)
        figure(streams[0], record);
    bool ok =
        run_gnuplot(streams, error) && (!record || save(streams[1], temp_file->temporary, error));
    for (int i = 0; i < 3; i++)
        fclose(streams[i]);
    return ok || FAIL_WITHIN(error, "%s", path);
}

bool plot_prepare(const char *path, bool replace, struct temp_file *temp_file, struct error *error)
{
    if (!terminal_for(path))
        return FAIL_USAGE(error, "--plot %s: the name must end in .svg, .png or .pdf", path);
    return plot_draw(NULL, NULL, path, temp_file, error) &&
           temp_file_create(temp_file, path, replace, error);
}
