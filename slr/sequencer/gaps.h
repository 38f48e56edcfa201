/* The numbers of one session that are known to exist and have not come, in order. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

struct gap {
    TAILQ_ENTRY(gap) link;
    uint64_t seq;
    uint64_t end_seq;
    int64_t noticed_ns;

    /* Of the requests for `seq`. */
    unsigned tries;
    int64_t first_asked_ns;
    int64_t asked_ns;
};

TAILQ_HEAD(gaps, gap);

/* Above all that are there. */
void gaps_add(struct gaps *gaps, uint64_t seq, uint64_t end_seq, int64_t now_ns);

/* Takes a range out, and returns how many of its numbers were missing. */
uint64_t gaps_remove(struct gaps *gaps, uint64_t seq, uint64_t end_seq);

/* Makes the numbers from `seq` on a gap of their own, which has not been asked for. */
void gaps_split(struct gaps *gaps, struct gap *gap, uint64_t seq);
