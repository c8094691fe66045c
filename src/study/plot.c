#include "src/study/plot.h"

#include "src/core/memory.h"
#include "src/core/text.h"
#include "src/core/timing.h"
#include "src/study/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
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

/* Okabe and Ito's colours, which readers with any colour vision can tell apart. */
static const char *const colours[PHASE_COUNT] = {"#0072b2", "#e69f00", "#56b4e9", "#009e73",
                                                 "#cc79a7", "#d55e00", "#f0e442"};

/* The columns of $points are the ranks, the speedup with its bounds, the efficiency with its
 * bounds, the ideal speedup, the phases, and the rest of the time. At most six rank counts are
 * labelled, so that they do not run together. */
enum { FIRST_PHASE_COLUMN = 9 };

static const char PANELS[] =
    "set multiplot layout 1,3 margins 0.08,0.89,0.2,0.86 spacing 0.09 title heading\n"
    "set border 3\n"
    "set tics nomirror out scale 0.6\n"
    "set grid ytics linetype 1 linecolor '#e4e4e4'\n"
    "set key top left Left reverse samplen 2\n"
    "set style line 1 linecolor '#0072b2' linewidth 1.6 pointtype 7 pointsize 0.6\n"
    "set style line 2 linecolor '#707070' dashtype 2\n"
    "set xlabel 'MPI ranks'\n"
    "tick(c) = (count - 1 - int(column(0))) % ceil(count / 6.0) ? '' : strcol(c)\n"
    "set logscale xy 2\n"
    "set xrange [first / 1.2 : last * 1.2]\n"
    "set yrange [* < 0.8 : 1.2 < *]\nset autoscale yfix\nset offsets 0, 0, graph 0.04, graph 0.04\n"
    "set ylabel speedup offset 1.5,0\n"
    "plot $points using 1:8 with lines linestyle 2 title 'ideal',"
    " $points using 1:2:3:4:xtic(tick(1)) with yerrorlines linestyle 1 title 'measured'\n"
    "unset logscale y\nunset offsets\n"
    "set yrange [0 : 1.1 < *]\n"
    "set ylabel 'Parallel efficiency'\n"
    "plot 1 linestyle 2 notitle, $points using 1:5:6:7:xtic(tick(1)) with yerrorlines linestyle 1 "
    "notitle\n"
    "unset logscale\n"
    "set xrange [-0.6 : count - 0.4]\n"
    "set yrange [0 : *]\n"
    "set ylabel 'Seconds'\n"
    "set style data histograms\n"
    "set style histogram rowstacked\n"
    "set style fill solid noborder\n"
    "set boxwidth 0.7\n"
    "set key at screen 0.895,0.86 top left invert\n";

static const char *terminal_for(const char *path)
{
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(formats); i++)
        if (strcasecmp(suffix, formats[i].suffix) == 0)
            return formats[i].terminal;
    return NULL;
}

/* Between single quotes, gnuplot runs no backticks and expands no macros. */
static void write_heading(FILE *script, const json *record)
{
    char *arrays = workload_arrays(record);
    char *raw =
        text_format("%s %s (%s scaling, %s)", workload_command(record), arrays,
                    workload_is_weak(record) ? "weak" : "strong", json_show_at(record, "backend"));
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

/* The bounds come from the slowest and the fastest run. */
static void write_point(FILE *script, const json *point, double first_ranks, bool seen[PHASE_COUNT])
{
    const json *samples = json_at(point, "samples");
    double ranks = json_number_at(point, "ranks"), seconds = json_number_at(point, "seconds");
    double low = seconds / json_number(json_item(samples, json_length(samples) - 1));
    double high = seconds / json_number(json_item(samples, 0));
    double speedup = json_number_at(point, "speedup"),
           efficiency = json_number_at(point, "efficiency");
    fprintf(script, "%.0f %g %g %g %g %g %g %g", ranks, speedup, speedup * low, speedup * high,
            efficiency, efficiency * low, efficiency * high, ranks / first_ranks);
    for (int p = 0; p < PHASE_COUNT; p++) {
        double time = json_number_at(json_at(point, "phases"), phase_names[p]);
        fprintf(script, " %g", time);
        seen[p] |= time > 0;
        seconds -= time;
    }
    fprintf(script, " %g\n", fmax(seconds, 0));
}

static void write_script(FILE *script, const json *record)
{
    const json *points = json_at(record, "points");
    size_t count = json_length(points);
    double first = json_number_at(json_item(points, 0), "ranks");
    bool seen[PHASE_COUNT] = {false};
    write_heading(script, record);
    fprintf(script, "first = %.1f; last = %.1f; count = %zu; speedup = '%s'\n$points << END\n",
            first, json_number_at(json_item(points, count - 1), "ranks"), count,
            workload_is_weak(record) ? "Scaled speedup" : "Speedup");
    for (size_t i = 0; i < count; i++)
        write_point(script, json_item(points, i), first, seen);
    fprintf(script, "END\n%splot ", PANELS);
    for (int p = 0; p < PHASE_COUNT; p++)
        if (seen[p])
            fprintf(script, "$points using %d linecolor '%s' title '%s', ", FIRST_PHASE_COLUMN + p,
                    colours[p], phase_names[p]);
    fprintf(script,
            "$points using %d:xtic(tick(1)) linecolor '#bbbbbb' title 'other'\nunset multiplot\n",
            FIRST_PHASE_COLUMN + PHASE_COUNT);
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
bool plot_draw(const json *record, const char *path, const struct temp_file *temp_file,
               struct error *error)
{
    FILE *streams[3];
    for (int i = 0; i < 3; i++)
        streams[i] = must_have(fdopen(memfd_create("gnuplot", MFD_CLOEXEC), "w+"));
    fprintf(streams[0], "set encoding utf8\nset terminal %s noenhanced\n", terminal_for(path));
    if (record)
        write_script(streams[0], record);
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
    return plot_draw(NULL, path, temp_file, error) &&
           temp_file_create(temp_file, path, replace, error);
}
