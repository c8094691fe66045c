/* Questions from any other rank to rank 0, each of which gets a number for an answer. No function
 * is collective, or waits for the other side. */
#pragma once

#include "src/cluster/team.h"
#include "src/core/buffer.h"

/* Start from a zeroed one. */
struct question {
    void *sending, *receiving;
    uint64_t answer;
};

/* Call it with the same arguments until it is true, and the answer has come. */
bool message_ask(const struct team *team, const void *data, size_t bytes,
                 struct question *question);

/* False if none has arrived. The buffer must have room for any. Answer each before the next. */
bool message_receive(const struct team *team, const struct buffer *buffer, size_t *bytes,
                     int *rank);
void message_answer(const struct team *team, int rank, uint64_t answer);
