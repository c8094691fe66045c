#include "src/core/slice.h"

#include "src/core/memory.h"
#include "src/core/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define OPEN_END INT64_MIN /* a bound that was left out; parse_index never gives it */

static bool take_word(const char **at, const char *word)
{
    *at += strspn(*at, " ");
    const bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static void take_name(const char **at, char name[MAX_NAME + 1])
{
    *at += strspn(*at, " ");
    size_t length = strcspn(*at, "=,:[]");
    if ((*at)[length] != '=' || length > MAX_NAME || length == 0)
        return;
    memcpy(name, *at, length);
    *at += length + 1;
    while (name[length - 1] == ' ')
        name[--length] = '\0';
}

static bool read_item(const char **at, struct slice_item *item, struct error *error)
{
    *item = slice_of_all();
    if (take_word(at, "..."))
        item->kind = ITEM_ELLIPSIS;
    else if (take_word(at, "None"))
        item->kind = ITEM_NEW_AXIS;
    if (item->kind != ITEM_RANGE)
        return true;
    take_name(at, item->name);
    *at += strspn(*at, " ");
    const bool has_start = **at == '-' || isdigit((unsigned char)**at);
    bool ok = parse_index(at, &item->start);
    if (ok && take_word(at, ":")) {
        ok = parse_index(at, &item->stop) && (!take_word(at, ":") || parse_index(at, &item->step));
    } else {
        item->kind = ITEM_INDEX;
        ok &= has_start;
    }
    if (!ok)
        return FAIL_USAGE(error, "expected a whole number, or START:STOP:STEP");
    return item->step != 0 || FAIL_USAGE(error, "a step cannot be 0");
}

bool slice_read(const char **at, struct slice *slice, struct error *error)
{
    int ellipses = 0;
    slice->items = 0;
    do {
        if (slice->items == COUNT_OF(slice->item))
            return FAIL_USAGE(error, "it has more than %d axes", MAX_NDIM);
        struct slice_item *item = &slice->item[slice->items++];
        if (!read_item(at, item, error))
            return false;
        ellipses += item->kind == ITEM_ELLIPSIS;
    } while (ellipses < 2 && take_word(at, ","));
    return ellipses < 2 || FAIL_USAGE(error, "... can stand only once");
}

bool slice_parse(const char *text, struct slice *slice, struct error *error)
{
    const char *at = text;
    const bool bracketed = take_word(&at, "[");
    bool ok = slice_read(&at, slice, error);
    if (ok && ((bracketed && !take_word(&at, "]")) || at[strspn(at, " ")]))
        ok = FAIL_USAGE(error, "expected %s", *at ? "a comma between axes" : "]");
    for (int i = 0; ok && i < slice->items; i++)
        ok = slice->item[i].kind != ITEM_NEW_AXIS || FAIL_USAGE(error, "None is for expressions");
    return ok || FAIL_WITHIN(error, "'%s' is not a slice such as 0:100,5 or time=::12", text);
}

int slice_positions(const struct slice *slice)
{
    int count = 0;
    for (int i = 0; i < slice->items; i++)
        count += slice->item[i].kind <= ITEM_INDEX && !*slice->item[i].name;
    return count;
}

bool slices_equal(const struct slice *a, const struct slice *b)
{
    bool equal = a && b ? a->items == b->items : a == b;
    for (int i = 0; equal && a && b && i < a->items; i++) {
        const struct slice_item *x = &a->item[i], *y = &b->item[i];
        equal = x->kind == y->kind && x->start == y->start && x->stop == y->stop &&
                x->step == y->step && strcmp(x->name, y->name) == 0;
    }
    return equal;
}

struct slice_item slice_of_all(void)
{
    return (struct slice_item){ITEM_RANGE, OPEN_END, OPEN_END, 1, ""};
}

bool slice_takes_all(const struct slice_item *item)
{
    return item->kind == ITEM_RANGE && (item->start == OPEN_END || item->start == 0) &&
           item->stop == OPEN_END && item->step == 1;
}

/* As in Python, a falling range lies between length - 1 and -1. */
static int64_t clip(int64_t bound, int64_t if_open, int64_t length, bool falls)
{
    if (bound == OPEN_END)
        return if_open;
    return bound < 0 ? MAX(bound + length, -(int64_t)falls) : MIN(bound, length - falls);
}

static bool is_beyond(int64_t bound, uint64_t length)
{
    return bound != OPEN_END && (uint64_t)llabs(bound) > length;
}

bool slice_apply(const struct slice_item *item, struct pick *pick, struct error *error)
{
    const int64_t length = (int64_t)pick->count;
    const bool falls = item->step < 0;
    const int64_t start = clip(item->start, falls ? length - 1 : 0, length, falls),
                  stop = clip(item->stop, falls ? -1 : length, length, falls);
    if (item->kind == ITEM_INDEX && (start == length || is_beyond(item->start, pick->count)))
        return FAIL_USAGE(error, "index %" PRId64 " is out of range for an axis of length %" PRIu64,
                          item->start, pick->count);
    const uint64_t span = MAX(falls ? start - stop : stop - start, 0);
    *pick = pick_part(pick, start, item->step,
                      item->kind == ITEM_INDEX ? 1 : divide_up(span, llabs(item->step)));
    return true;
}

bool slice_overruns(const struct slice_item *item, uint64_t length)
{
    return item->kind == ITEM_RANGE &&
           (is_beyond(item->start, length) || is_beyond(item->stop, length));
}
