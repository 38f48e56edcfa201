/* Packets that do not fit the channel's session, and may be the start of the next. They are kept until it is
 * clear whether the source has moved on or they are strays. */
#pragma once

#include "slr/sequencer/packet.h"

/* What one such packet shows. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_OF_REPEAT, /* its messages have come before */
    EVIDENCE_OF_NEWS,   /* its session's name, or its messages, have not */
    EVIDENCE_OF_RESTART /* news at number 1, sent later than all before: nothing more need be seen */
};

/* How the channel's session stands. */
struct incumbent {
    enum { INCUMBENT_NONE, INCUMBENT_OPEN, INCUMBENT_ENDED } state;
    struct upstream upstream;
    int64_t heard_ns;
};

struct challenger {
    struct packet **packets; /* in the order of their coming */
    size_t count;            /* 0 while there is no challenger */
    size_t capacity;
    size_t bytes;
    uint64_t first_seq;
    uint64_t end_seq;
    uint32_t first_fingerprint; /* 0 until message 1 has come */
    int64_t first_sent_ns;      /* of number 1, by the sender's clock */
    size_t news_count;
    bool has_messages;
    bool has_repeats;
    bool has_restart;
    bool is_opposed; /* the incumbent has been heard since its last packet */
    unsigned steps;  /* packets since the incumbent's last, not counting copies */
    int64_t first_ns;
    int64_t step_ns;
};

enum challenge_verdict { CHALLENGE_OPEN, CHALLENGE_WON, CHALLENGE_LOST };

void challenger_add(struct challenger *challenger, const struct packet *packet, enum evidence evidence,
                    int64_t now_ns);
void challenger_clear(struct challenger *challenger);

static inline void challenger_oppose(struct challenger *challenger)
{
    challenger->is_opposed = true;
    challenger->steps = 0;
}

static inline bool challenger_is_named(const struct challenger *challenger, const struct upstream *upstream)
{
    return challenger->count > 0 && upstream_equal(&challenger->packets[0]->upstream, upstream);
}

/* Whether it looks like a count that has started again, rather than like a packet or two with wrong content.
 */
bool challenger_is_convincing(const struct challenger *challenger);

/* Whether it brings news, and could keep no more of it. */
bool challenger_overflows(const struct challenger *challenger);

/* Whether the packet is of yet another session. */
bool challenger_has_rival_in(const struct challenger *challenger, const struct packet *packet);

enum challenge_verdict challenger_judge(const struct challenger *challenger,
                                        const struct incumbent *incumbent, int64_t now_ns);
