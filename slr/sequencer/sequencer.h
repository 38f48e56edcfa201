/* Puts the packets of one session in order, from two lines and from re-request servers. The first copy of a
 * number wins. It opens no socket and reads no clock. */
#pragma once

#include "slr/sequencer/assembler.h"
#include "slr/sequencer/claim.h"
#include "slr/sequencer/held.h"
#include "slr/sequencer/requester.h"

#define NO_OFFSET UINT64_MAX

struct sequencer {
    struct assembler assembler;
    struct requester requester;
    struct gaps gaps;
    struct held held;
    struct claim claims[LINE_COUNT];
    unsigned line_count;
    uint64_t horizon_seq;      /* each number below it is published, held or in a gap */
    uint64_t answered_end_seq; /* the highest that a server has vouched for */
    bool ends_at_horizon;
    bool doubts_servers;
    uint64_t progress_seq; /* where the first gap last moved to, and when */
    int64_t progress_ns;
    struct packet *leap; /* so far ahead that it takes a second packet to believe it */
    int64_t leap_ns;
    uint64_t latest_offset;
    uint64_t pinned_offset; /* the owner still needs its capture from here on, or NO_OFFSET */
};

/* Takes up the channel's latest session. Leaves `requester` and `line_count` as they are. */
void sequencer_init(struct sequencer *sequencer, struct receiver *receiver);
void sequencer_fini(struct sequencer *sequencer);

/* What it adds to the channel is published by sequencer_flush(). */
void sequencer_take(struct sequencer *sequencer, const struct packet *packet, int64_t now_ns);
void sequencer_flush(struct sequencer *sequencer);

/* Sends requests, declares holes and ends the session, as is due. Returns when to call again. */
int64_t sequencer_advance(struct sequencer *sequencer, int64_t now_ns);

/* For when the source may have left the session. The servers are then asked for what follows its last
 * message. Since some answer for whatever session they have now, they must first show that they have its
 * first. */
void sequencer_set_in_doubt(struct sequencer *sequencer, bool is_in_doubt);

/* Declares every gap a hole, as far as there is room. */
void sequencer_give_up(struct sequencer *sequencer, const char *reason);

/* The mark for a notice. */
uint64_t sequencer_mark(struct sequencer *sequencer);

static inline uint64_t sequencer_next_seq(const struct sequencer *sequencer)
{
    return sequencer->assembler.next_seq;
}

static inline bool sequencer_is_settled(const struct sequencer *sequencer)
{
    return sequencer_next_seq(sequencer) == sequencer->horizon_seq;
}
