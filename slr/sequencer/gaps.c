#include "slr/sequencer/gaps.h"

#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/memory.h"

/* Neighbours that are noticed so close together become one, which bounds the list while packets are shed. */
enum { MERGING_NS = 50 * NS_PER_MS };

static struct gap *new_gap(uint64_t seq, uint64_t end_seq, int64_t noticed_ns)
{
    struct gap *gap = memory_zeroed(sizeof *gap);
    gap->seq = seq;
    gap->end_seq = end_seq;
    gap->noticed_ns = noticed_ns;
    return gap;
}

void gaps_add(struct gaps *gaps, uint64_t seq, uint64_t end_seq, int64_t now_ns)
{
    struct gap *last = TAILQ_LAST(gaps, gaps);
    if (last != NULL && last->end_seq == seq && now_ns - last->noticed_ns < MERGING_NS) {
        last->end_seq = end_seq;
    } else {
        struct gap *gap = new_gap(seq, end_seq, now_ns);
        TAILQ_INSERT_TAIL(gaps, gap, link);
    }
}

void gaps_split(struct gaps *gaps, struct gap *gap, uint64_t seq)
{
    struct gap *rest = new_gap(seq, gap->end_seq, gap->noticed_ns);
    gap->end_seq = seq;
    TAILQ_INSERT_AFTER(gaps, gap, rest, link);
}

/* Answers fall near the first gap and a second line near the last, so it looks from both ends at once. */
static struct gap *first_ending_after(struct gaps *gaps, uint64_t seq)
{
    struct gap *early = TAILQ_FIRST(gaps);
    struct gap *late = TAILQ_LAST(gaps, gaps);
    while (early != NULL && early->end_seq <= seq) {
        if (late->end_seq <= seq) {
            return TAILQ_NEXT(late, link);
        }
        early = TAILQ_NEXT(early, link);
        late = TAILQ_PREV(late, gaps, link);
    }
    return early;
}

uint64_t gaps_remove(struct gaps *gaps, uint64_t seq, uint64_t end_seq)
{
    uint64_t removed = 0;
    struct gap *gap = seq < end_seq ? first_ending_after(gaps, seq) : NULL;
    while (gap != NULL && gap->seq < end_seq) {
        removed += MIN(gap->end_seq, end_seq) - MAX(gap->seq, seq);
        if (gap->end_seq > end_seq) {
            gaps_split(gaps, gap, end_seq);
        }
        struct gap *next = TAILQ_NEXT(gap, link);
        if (gap->seq < seq) {
            gap->end_seq = seq;
        } else {
            TAILQ_REMOVE(gaps, gap, link);
            free(gap);
        }
        gap = next;
    }
    return removed;
}
