/* How the decode queue divides its workers among running, filling and their own cores. The times of
 * fills are given rather than measured. */
#include "src/engine/decode_queue.h"
#include "tests/unit/tap.h"

enum { FILLS = 500 };

static const double FILL_SECONDS = 4e-3;

static const struct {
    const char *name;
    int workers;
    bool cores_help;
    double waiting_share, help_seconds;
    uint64_t new_tiles;
    int expected;
} cases[] = {
    {"a quarter help while fills are half waiting", 16, true, 0.5, 0.02, 1000, 4},
    {"none help while fills hardly wait", 16, true, 0.2, 0.02, 1000, 0},
    {"none help if that leaves too few to fill", 3, true, 0.9, 0.02, 1000, 0},
    {"none help if the device would be done first", 16, true, 0.5, 0.02, 70, 0},
    {"none help if a core is too slow for the tiles left", 16, true, 0.5, 0.3, 1000, 0},
    {"none help if the device is to decode everything", 16, false, 0.5, 0.02, 1000, 0},
};

/* How many workers in a row are told to run a decoded tile, while a slot is free to be filled. */
static int runners(size_t filled)
{
    enum { DECODED = 8, SLOTS = 20 };
    struct slot free_slot = {0}, decoded[DECODED] = {{0}}, *slot;
    struct decode_queue queue = {.slots = SLOTS,
                                 .workers = 16,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER,
                                 .line[SLOT_FREE] = {&free_slot, &free_slot, 1},
                                 .line[SLOT_FILLED] = {.count = filled},
                                 .line[SLOT_DECODED] = {decoded, decoded + DECODED - 1, DECODED}};
    for (int i = 1; i < DECODED; i++)
        decoded[i - 1].next = &decoded[i];
    struct phases phases = {{0}};
    struct error error;
    enum duty duty;
    int count = 0;
    while (count < DECODED && decode_queue_next(&queue, 1000, &phases, &duty, &slot, &error) &&
           duty == DUTY_RUN)
        count++;
    return count;
}

int main(void)
{
    tap_check(runners(0) == 2, "two run decoded tiles while the next batch is to be filled");
    tap_check(runners(10) == 8, "all run decoded tiles once the next batch is full");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slot free_slot = {0};
        struct decode_queue queue = {.slots = 1,
                                     .workers = cases[i].workers,
                                     .cores_help = cases[i].cores_help,
                                     .help_seconds = cases[i].help_seconds,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER,
                                     .line[SLOT_FREE] = {&free_slot, &free_slot, 1}};
        const struct duty_time time = {FILL_SECONDS, FILL_SECONDS * cases[i].waiting_share};
        for (int fill = 0; fill < FILLS; fill++)
            decode_queue_done(&queue, DUTY_FILL, NULL, true, time);

        struct phases phases = {{0}};
        struct error error;
        struct slot *slot;
        enum duty duty;
        int helpers = 0;
        while (decode_queue_next(&queue, cases[i].new_tiles, &phases, &duty, &slot, &error) &&
               duty == DUTY_HELP && helpers < queue.workers)
            helpers++;
        tap_check(helpers == cases[i].expected && duty == DUTY_FILL, cases[i].name);
    }
    return tap_finish();
}
