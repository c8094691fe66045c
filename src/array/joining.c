#include "src/array/joining.h"

#include "src/array/copies.h"
#include "src/cf/time_variable.h"
#include "src/core/parse.h"

#include <sys/param.h>

int joining_precedence(const struct input *input)
{
    struct times times = {0};
    const bool has_times = input->members.files.count > 1 && !input->variable->is_dimension &&
                           time_variable_find(input->variable, &times);
    times_free(&times);
    return input->shape.ndim + (has_times ? MAX_NDIM + 1 : 0);
}

static bool find_named_axis(const struct input *input, const char *word, int *axis)
{
    parse_axis_number(word, input->shape.ndim, axis);
    for (int d = 0; d < input->shape.ndim && *axis == NO_AXIS; d++)
        if (input_axis_is_called(input, d, word))
            *axis = d;
    return *axis != NO_AXIS;
}

/* --stack leaves a lone file as it is, and also a coordinate that an expression names. */
static bool choose_stacking(struct input *input, struct joining *joining, struct error *error)
{
    const struct input_options *options = input->options;
    const bool is_set = input->members.files.count > 1 || input->members.by_pattern ||
                        strcmp(input->name.file, *input->members.files.text) != 0;
    if (!is_set || (input->by_name && input->variable->is_dimension))
        return true;
    for (int d = 0; d < input->shape.ndim; d++)
        if (input_axis_is_called(input, d, options->stack))
            return FAIL_USAGE(error,
                              "--stack: it has a dimension '%s' already; --join continues one",
                              options->stack);
    joining->way = STACKED;
    joining->shares_times = time_variable_find(input->variable, &input->times) &&
                            input->times.axis != NO_AXIS &&
                            !input_axis_is_by_position(input, input->times.axis, ROLE_TIME);
    return true;
}

static void take_times_of(const struct input *guide, int axis, struct input *input)
{
    times_free(&input->times);
    input->times = (struct times){.path = text_copy(guide->series->first_time_path), .axis = axis};
}

/* True if it has the axis along which the guide is joined. Without names, that is the first,
 * unless it has fewer axes and another length there: a dark frame beside a stack of frames. */
static bool shares_axis(const struct input *input, const struct input *guide, int *axis)
{
    const struct box *shape = &input->shape, *first = &guide->series->member->shape;
    const char *name = guide->axis_name[guide->parts.axis];
    *axis = 0;
    if (guide->series->stacked || shape->ndim == 0)
        return first->ndim == 0 && !guide->series->has_times;
    if (name && *input->axis_name)
        return find_named_axis(input, name, axis);
    return shape->ndim >= first->ndim || *shape->size == first->size[guide->parts.axis];
}

/* True for a variable that has named axes but no time, in a file that has one: a grid or a mask. */
static bool is_constant_in_time(const struct input *input)
{
    return (input->shape.ndim == 0 || *input->axis_name) && !input->variable->layout.unlimited &&
           time_variable_exists_near(input->variable);
}

/* Leaves it NOT_JOINED if it lacks the axis that joins the files. */
static bool choose_axis(struct input *input, const struct input *guide, struct joining *joining,
                        struct error *error)
{
    const char *named = input->options->join;
    struct times *times = &input->times;
    joining->has_times = time_variable_find(input->variable, times);
    if (named && !find_named_axis(input, named, &joining->axis)) {
        *joining = (struct joining){0};
        return input->by_name || guide ||
               FAIL_USAGE(error, "--join: it has no dimension '%s'", named);
    }
    if (joining->has_times) {
        joining->has_times = !named || joining->axis == times->axis;
        joining->axis = named ? joining->axis : MAX(times->axis, 0);
    } else if (guide && !named && !shares_axis(input, guide, &joining->axis)) {
        *joining = (struct joining){0};
        return true;
    } else if (guide && guide->series->has_times) {
        take_times_of(guide, joining->axis, input);
        joining->has_times = true;
    } else if (!guide && !named && is_constant_in_time(input)) {
        return true;
    } else if (!named && joining->axis == 0) {
        joining->has_times = joining->are_durations =
            time_variable_find_durations(input->variable, times);
    }
    joining->way =
        (joining->has_times && times->axis == NO_AXIS) || input->shape.ndim == 0 ? STACKED : JOINED;
    return true;
}

/* It is one copy if all files have the same. Otherwise each file has a part of one list, or a value
 * for the file's one time. */
static bool choose_without_axis(struct input *input, const struct input *guide,
                                const struct team *team, struct joining *joining,
                                struct error *error)
{
    struct odd_copy odd = {0};
    /* The guide's files have been checked for one grid. */
    if (!(guide && input->variable->is_dimension) &&
        !copies_compare(input, team, !guide, &odd, error))
        return false;
    input->is_one_copy = odd.member == 0;
    times_free(&input->times);
    if (input->is_one_copy)
        return true;
    joining->way = odd.has_other_shape && !guide ? JOINED : STACKED;
    if (guide && guide->series->stacked && guide->series->has_times)
        take_times_of(guide, NO_AXIS, input);
    else if (joining->way == STACKED)
        time_variable_find_lone(input->variable, &input->times);
    joining->has_times = input->times.path != NULL;
    return team_agree(
        team,
        joining->way == JOINED || joining->has_times ||
            FAIL(error,
                 "%s:%s lacks the axis that joins the files, but is not the same in %s and %s; "
                 "take it from one file as NAME=FILE:DATASET, or say how to join it with --stack "
                 "or --join",
                 input->name.file, input->name.dataset, *input->members.files.text,
                 input->members.files.text[odd.member]),
        error);
}

/* Ranks that chose differently would wait for each other in different collectives. */
static bool ranks_agree(const struct input *input, const struct team *team,
                        const struct joining *joining, struct error *error)
{
    const int choice[] = {joining->way, joining->axis, joining->has_times, joining->shares_times,
                          input->variable->is_dimension};
    const int rank = team_first_different(team, choice, sizeof choice);
    return rank == 0 || FAIL(error, "%s is not the same file on rank 0 and rank %d",
                             *input->members.files.text, rank);
}

bool joining_choose(struct input *input, const struct input *guide, const struct team *team,
                    struct joining *joining, struct error *error)
{
    const bool several = input->members.files.count > 1, stacks = input->options->stack != NULL;
    *joining = (struct joining){0};
    const bool ok = stacks ? choose_stacking(input, joining, error)
                           : !several || choose_axis(input, guide, joining, error);
    if (!team_agree(team, ok || FAIL_IN_INPUT(error, input), error) ||
        !ranks_agree(input, team, joining, error))
        return false;
    if (several && !stacks && joining->way == NOT_JOINED &&
        !(choose_without_axis(input, guide, team, joining, error) &&
          ranks_agree(input, team, joining, error)))
        return false;
    return team_agree(team,
                      joining->way != STACKED || input->shape.ndim < MAX_NDIM ||
                          FAIL(error, "%s:%s: it has %d axes already", input->name.file,
                               input->name.dataset, MAX_NDIM),
                      error);
}
