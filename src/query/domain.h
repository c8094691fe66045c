/* The domain is the axes that all of a job's inputs are seen on, once they are broadcast and
 * selected from. */
#pragma once

#include "src/array/input.h"
#include "src/cf/axis_values.h"
#include "src/cf/role.h"
#include "src/core/box.h"
#include "src/expr/syntax.h"
#include "src/query/stage_result.h"

enum { MAX_USES = 64 };

/* See measures.h. */
enum measure { MEASURE_NONE, MEASURE_AREA, MEASURE_DURATION };

/* An input as one name with its brackets, or one operand, takes it. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a job has few, so order is by topic. */
struct use {
    struct input *input;
    const struct syntax *node;
    const struct stage_result *result; /* that the input is, or null */
    enum measure measure;              /* that it has in place of the input's values */
    struct view view;
    int ndim;                 /* after its brackets */
    int own_axis[MAX_NDIM];   /* for each of those; NO_AXIS for a new one */
    int looked_up;            /* its own axis that is picked from, or NO_AXIS; */
    enum date_key key;        /* by this key */
    const struct use *timed;  /* of the times of this use */
    const char *stands_for;   /* the name of the axis that that one is matched with */
    enum role role[MAX_NDIM]; /* of each of its own axes */

    /* Sets of its own axes. */
    axis_mask indexed;          /* by its brackets, other than with ":" */
    axis_mask fixed;            /* by --slice or --sel */
    axis_mask narrowed;         /* by --sel */
    axis_mask reordered, apart; /* see alignment.h */
    axis_mask gives_coordinate; /* to the result, although it is not the primary */
    axis_mask shifted;          /* --sel has brought their longitudes into this range: */
    struct longitudes longitudes;

    bool is_value;   /* and not only of the mask or the weights */
    bool fits_stack; /* --sel has left out the times that only some of its stacked files have */
};

struct domain {
    struct use *use;
    int uses;
    struct box shape;
    const char *name[MAX_NDIM];        /* each may be null */
    const struct use *along[MAX_NDIM]; /* that gives each axis its coordinate; may be null */
    const struct use *primary;         /* the first with the most axes, or null */
    bool by_name;                      /* every axis was matched by its name or its role */
    axis_mask dropped;                 /* by a single index; until domain_settle */
    axis_mask sliced;
    axis_mask added;           /* for a map's targets; users' numbers for axes pass over it */
    axis_mask lacking;         /* of the axes that there were before earlier stages reduced them */
    struct text_list selected; /* see selection.h */

    /* What an inner stage may select. */
    bool is_inner;
    axis_mask consumed;   /* it reduces or runs along these, so a single value does not drop them */
    axis_mask unselected; /* later stages need these whole, */
    axis_mask reached;    /* and these with so many more steps before and after the selection: */
    uint64_t reach[MAX_NDIM][2];
    axis_mask keeps_period;   /* along these it selects only by parts of dates, */
    unsigned unselected_keys; /* and never by these; a bit for each */
    axis_mask single;         /* what the last stage is to drop */

    struct sequence **table; /* that picks point to */
    size_t tables;
    struct text_list warnings;
    struct text_list notes; /* on what the selection and the groups have come to */
};

/* Start from a zeroed domain, and close it after a failure too. Its uses are added, and their axes
 * matched (matching.h) and aligned (alignment.h). It is then sliced, selected from and settled. */
void domain_close(struct domain *domain);

/* Sets the node's `use`. */
bool domain_add_use(struct domain *domain, struct input *input, struct syntax *node,
                    enum measure measure, struct error *error);

/* Sets its lengths, names and `along` from its uses. */
void domain_describe_axes(struct domain *domain);

/* True if an earlier stage has applied this item of the selection to the use, or to any use. */
bool use_has_selected(const struct use *use, const char *item);
bool domain_has_selected(const struct domain *domain, const char *item);

/* True if that is so of a use which has this axis. The others must then be cut just as it was. */
bool domain_has_selected_along(const struct domain *domain, const char *item, int axis);

/* A stage's result may be a part of the input that it came from. These tell of that whole input. */
bool use_is_cut(const struct use *use, int own);
uint64_t use_whole_length(const struct use *use, int own);
uint64_t use_whole_index(const struct use *use, int own, uint64_t index);

/* True if a value is the result of a stage that has summed. */
bool domain_has_totals(const struct domain *domain);

/* For an axis of which one position has been selected. */
void domain_drop(struct domain *domain, int axis);

/* Those of its values, or null. */
static inline const char *use_units(const struct use *use)
{
    return use->measure == MEASURE_AREA       ? "m2"
           : use->measure == MEASURE_DURATION ? "s"
                                              : use->input->units;
}

/* The use's own axis for one of the domain's. NO_AXIS if it is broadcast
 * or looked up there. */
int use_axis_along(const struct use *use, int axis);

/* True if the user has said how the axis is paired: with an index, or with --by-position. */
bool use_is_positional(const struct use *use, int own);

/* What its brackets and any selection have left, in its own order of axes. */
struct box use_shape(const struct use *use);

/* Narrows the pick of one of a use's own axes to these positions in it. */
void domain_narrow(struct domain *domain, struct use *use, int own,
                   const struct sequence *positions);

/* For a settled domain. The first keeps only the first so many positions along an axis, and the
 * second puts a new axis of length 1 in a place. */
void domain_shorten(struct domain *domain, int axis, uint64_t length);
bool domain_add_axis(struct domain *domain, int axis, struct error *error);

/* Checks the lengths, and takes out the dropped axes. */
bool domain_settle(struct domain *domain, struct error *error);

/* The axis that an index or a name means, for the messages of `option`. A name such as "time" or
 * "lat" also means an axis of another name that has that role. */
bool domain_find_axis(const struct domain *domain, const char *option, const char *word, int *axis,
                      struct error *error);
