/* How the decode queue divides its workers between running decoded tiles and filling slots. */
#include "src/engine/device/decode_queue.h"
#include "tests/unit/tap.h"

/* How many workers in a row are told to run a decoded tile, while a slot is free to be filled. */
static int runners(size_t filled)
{
    enum { DECODED = 8, SLOTS = 20 };
    struct slot free_slot = {0}, decoded[DECODED] = {{0}}, *slot;
    struct decode_queue queue = {.slots = SLOTS,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER,
                                 .line[SLOT_FREE] = {&free_slot, &free_slot, 1},
                                 .line[SLOT_FILLED] = {.count = filled},
                                 .line[SLOT_DECODED] = {decoded, decoded + DECODED - 1, DECODED}};
    for (int i = 1; i < DECODED; i++)
        decoded[i - 1].next = &decoded[i];
    struct phases phases = {{0}};
    struct error error;
    bool is_over;
    int count = 0;
    while (count < DECODED && decode_queue_next(&queue, 1000, &phases, &slot, &is_over, &error) &&
           slot && slot->state == SLOT_RUNNING)
        count++;
    return count;
}

int main(void)
{
    tap_check(runners(0) == 2, "two run decoded tiles while the next batch is to be filled");
    tap_check(runners(10) == 8, "all run decoded tiles once the next batch is full");
    return tap_finish();
}
