/* Messages from any other rank to rank 0. Neither function is collective, or waits for the other
 * side. */
#pragma once

#include "src/cluster/team.h"
#include "src/core/buffer.h"

/* Call it with the same arguments until it is true. Rank 0 has then begun to receive the message,
 * so no rank counts as finished while one of its messages is unclaimed. `*sending` starts null. */
bool message_send(const struct team *team, const void *data, size_t bytes, void **sending);

/* False if none has arrived. The buffer must have room for any. */
bool message_receive(const struct team *team, const struct buffer *buffer, size_t *bytes);
