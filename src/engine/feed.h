/* A feed is the result of an inner stage along one axis that never leaves the device. It is made a
 * box at a time, as the tiles of later stages come to it. src/job/window_feed.c makes one. */
#pragma once

#include "src/backend/device_array.h"

struct feed {
    struct box shape;
    int axis;                 /* of the window */
    struct box chunk;         /* it is made in boxes of this size, as if they were decoded */
    struct box least;         /* the smallest box by which nothing is made twice */
    struct device_array held; /* has the box that was last asked for */
    int depth;                /* one more than that of any feed that it takes */

    bool (*fits)(const struct feed *feed, const struct box *box);

    /* For the main thread, while nothing reads the feed. The box must fit. It is quickest if each
     * box starts no earlier along the stage's axis than the last. It changes what the feeds that
     * this one takes hold. */
    bool (*hold)(struct feed *feed, const struct box *box, struct error *error);

    /* For any thread. Brings a part of what is held to the host. */
    bool (*read)(struct feed *feed, const struct box *box, void *data, struct error *error);

    /* Collective. Writes all of it to a file, which queries that are opened later take instead. */
    bool (*spill)(void *owner, struct error *error);
    void *owner;
};
