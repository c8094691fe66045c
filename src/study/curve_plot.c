#include "src/study/plot.h"

#include "src/core/timing.h"
#include "src/study/workload.h"

#include <math.h>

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

void plot_curve(FILE *script, const json *record)
{
    const json *points = json_at(record, "points");
    size_t count = json_length(points);
    double first = json_number_at(json_item(points, 0), "ranks");
    bool seen[PHASE_COUNT] = {false};
    char note[64];
    snprintf(note, sizeof note, " (%s scaling, %.16s)",
             workload_is_weak(record) ? "weak" : "strong", json_show_at(record, "backend"));
    plot_heading(script, record, note);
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
