/* The frame is the axes that all of a job's inputs are seen on, once they are broadcast and
 * selected from. */
#ifndef CUDIST_FRAME_H
#define CUDIST_FRAME_H

#include "src/query/scope.h"

enum { MAX_USES = 64 };

/* An input as one name with its brackets, or one operand, takes it. */
struct use {
    struct input *input;
    const struct syntax *node;
    struct view view;
    int ndim;               /* after its brackets */
    int own_axis[MAX_NDIM]; /* for each of those; NO_AXIS for a new one */
    int looked_up;          /* its own axis that --by picks from, or NO_AXIS */
    const char *stands_for; /* the name of the axis that that one is matched with */
    axis_mask fixed;        /* of its own axes, by --slice or --sel */
};

struct frame {
    struct use *use;
    int uses;
    struct box shape;
    const char *name[MAX_NDIM];        /* each may be null */
    const struct use *along[MAX_NDIM]; /* that gives each axis its coordinate; may be null */
    const struct use *lead;            /* the first with the most axes, or null */
    bool by_name;
    axis_mask dropped; /* by a single index; until frame_settle */
    uint64_t **table;  /* that picks point to */
    size_t tables;
    struct text_list warnings;
};

/* Start from a zeroed frame, and close it after a failure too. The functions come in this order. */
void frame_close(struct frame *frame);

/* Sets the node's `use`. */
bool frame_add_use(struct frame *frame, struct input *input, struct syntax *node,
                   struct error *error);

/* Matches the axes, by name or else by NumPy's rule. Only a length of 1 at this point is
 * broadcast. Other lengths may still differ. */
void frame_align(struct frame *frame);

bool frame_slice(struct frame *frame, const struct slice *slice, struct error *error);

/* The use's own axis for one of the frame's. NO_AXIS if it is broadcast
 * or looked up there. */
int use_axis_along(const struct use *use, int axis);

/* What its brackets and any selection have left, in its own order of axes. */
struct box use_shape(const struct use *use);

/* Narrows a pick to these positions in it. */
void frame_narrow(struct frame *frame, struct pick *pick, const uint64_t *position, uint64_t count);

/* Checks the lengths, and takes out the dropped axes. */
bool frame_settle(struct frame *frame, struct error *error);

/* The axis that an index or a name means, for the messages of `option`. "time" also means an axis
 * of another name that has times. */
bool frame_find_axis(const struct frame *frame, const char *option, const char *word, int *axis,
                     struct error *error);

#endif
