/* A stage along one axis that runs on a device as a feed. Its pipeline leaves the values there, a
 * kernel slides the windows over them, and the windows' state lasts from one box to the next. */
#pragma once

#include "src/engine/feed.h"
#include "src/job/stage.h"

/* What a feed may take for as long as it is open. */
struct feed_budget {
    uint64_t memory, device_memory;
};

/* Collective, for an open stage whose request has PLACE_FEED. Sets its plan. Gives null if a rank
 * has no device, or too little memory to make the result in few boxes. Otherwise it lowers the
 * budget to what it takes. The caller sets `spill` and `owner`. */
struct feed *window_feed_open(struct stage *stage, const struct context *context,
                              struct feed_budget *budget);

/* Collective. Sets the stage's outcome to all that the feed has done. */
void window_feed_measure(struct feed *feed, const struct team *team);

/* It may be null. Close it before the stage. */
void window_feed_close(struct feed *feed);
