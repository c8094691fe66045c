/* Positions. Each block's keys are taken apart from the totals', so that at the end of a launch
 * only the first block with the best of each is searched. */

/* Start from a zeroed one. */
struct search {
    struct {
        bool is_set;
        uint64_t key;
        size_t first;
    } best[POSITION_COUNT];
    /* The totals before the current block. */
    uint64_t highest, lowest;
    int64_t odd, missing;
};

INLINE_KERNEL void search_before_block(struct search *search, struct totals *totals)
{
    search->highest = totals->highest;
    search->lowest = totals->lowest;
    search->odd = totals_odd(totals);
    search->missing = totals->missing;
    totals->highest = totals->lowest = 0;
}

INLINE_KERNEL void search_after_block(struct search *search, const struct kernel_args *args,
                                      size_t first, size_t count)
{
    struct totals *totals = args->totals;
    for (int p = 0; p < POSITION_MARKING_NAN && totals->missing - search->missing < (int64_t)count;
         p++) {
        const uint64_t key =
            p == POSITION_ODD ? totals_odd(totals) > search->odd : totals_key(totals, p);
        if (key_is_sought(args->task, p, key) &&
            (!search->best[p].is_set || key > search->best[p].key)) {
            search->best[p].is_set = true;
            search->best[p].key = key;
            search->best[p].first = first;
        }
    }
    shared_raise(&totals->highest, search->highest);
    shared_raise(&totals->lowest, search->lowest);
}

KERNEL void search_end(const struct search *search, const struct kernel_args *args)
{
    struct totals *totals = args->totals;
    const void *a = args->input[0], *b = args->input[1];
    for (int p = 0; p < POSITION_COUNT; p++) {
        const uint64_t key = search->best[p].key;
        size_t i = search->best[p].first;
        if (search->best[p].is_set &&
            position_yields(&totals->position[p], key,
                            ~numbering_index(&args->numbering, (uint32_t)i))) {
            while (i < args->count && !element_has_key(args->task, p, key, a, b, i))
                i++;
            shared_raise(&totals->candidate[p], i < args->count ? ~(uint64_t)i : 0);
        }
        position_settle(totals, args->task, p, key, &args->numbering, a, b);
    }
}
