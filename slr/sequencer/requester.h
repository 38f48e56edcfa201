/* Decides when to ask which re-request server for which gap. It opens no socket and reads no clock.
 *
 * A server answers a request with one packet, so a large gap is cut into stretches that are fetched side by
 * side. Each answer makes way for the next request, and a silent server is asked little. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "slr/sequencer/gaps.h"

#define NEVER_NS INT64_MAX

/* A server may lack the start of a gap and yet have its end. A binary search finds where it begins to answer.
 */
struct scout {
    uint64_t stuck_seq;  /* of the first gap, which brought the search about; 0 while there is none */
    uint64_t silent_seq; /* the highest number that brought no answer */
    uint64_t end_seq;    /* the lowest that did, or else the end of the gap */
    struct gap question;
};

struct requester {
    /* The owner sets these. */
    size_t server_count; /* without one, nothing is asked */
    uint64_t rate;       /* the most requests a second */
    void (*send)(size_t server, uint64_t seq, uint64_t end_seq);

    size_t server;           /* the last that answered */
    unsigned widening;       /* how many more gaps than the fewest may be asked for at once */
    int64_t spent_until_ns;  /* when the requests so far will have been paid for, at `rate` */
    int64_t answered_ns;     /* 0 before the first answer */
    int64_t answered_ask_ns; /* when the latest request that has been answered was sent */
    int64_t round_trip_ns;   /* the shortest seen */
    struct gap probe;        /* stands for what may lie past all that is known */
    bool is_probing;
    struct scout scout;
};

/* Sends the requests that are due, and returns when to call again. Gaps that end past `passed_seq` may yet be
 * filled by a line. With `only_first`, there is no room for what lies behind the first gap. */
int64_t requester_ask(struct requester *requester, struct gaps *gaps, uint64_t passed_seq, bool only_first,
                      int64_t now_ns);

/* While is_probing, asks a few times for what follows `seq`. Returns when to call again. */
int64_t requester_probe(struct requester *requester, uint64_t seq, int64_t now_ns);

/* Call before the answer's numbers are taken out of the gaps. */
void requester_note_answer(struct requester *requester, const struct gaps *gaps, uint64_t seq,
                           int64_t now_ns);

/* From when a gap's time runs. It stands still while the gap waits its turn at a server that is answering. */
int64_t requester_waiting_since(const struct requester *requester, const struct gap *gap);
