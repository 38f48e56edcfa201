#include "slr/sequencer/requester.h"

#include <sys/param.h>

#include "common/base/clock.h"

enum {
    STRETCH_MESSAGES = 512,
    FEWEST_AT_ONCE = 4,
    MOST_AT_ONCE = 64,
    PROBES_PER_SERVER = 4,
    MOST_DOUBLINGS = 3,
    OTHER_LINE_WAIT_NS = 10 * NS_PER_MS,
    SHORTEST_RETRY_NS = 10 * NS_PER_MS,
    BURST_NS = 100 * NS_PER_MS, /* so much of the rate may be spent at once */
};

static int64_t retry_due_ns(const struct requester *requester, const struct gap *gap)
{
    int64_t pause_ns = SHORTEST_RETRY_NS + 2 * requester->round_trip_ns;
    unsigned doublings = MIN((gap->tries - 1) / (unsigned)requester->server_count, MOST_DOUBLINGS);
    /* Until a later request has been answered, this one may only be standing in the server's queue. */
    bool is_overtaken = requester->answered_ask_ns > gap->asked_ns;
    return (is_overtaken ? gap->asked_ns : MAX(gap->asked_ns, requester->answered_ns)) +
           (pause_ns << doublings);
}

/* Returns when the gap next needs a look. */
static int64_t ask_if_due(struct requester *requester, struct gap *gap, int64_t first_due_ns, int64_t now_ns)
{
    int64_t due_ns = gap->tries == 0 ? first_due_ns : retry_due_ns(requester, gap);
    due_ns = MAX(due_ns, requester->spent_until_ns - BURST_NS);
    if (due_ns > now_ns) {
        return due_ns;
    }
    if (gap->tries == 0) {
        gap->first_asked_ns = now_ns;
    } else if (requester->answered_ask_ns <= gap->asked_ns) {
        requester->widening /= 2;
    }
    requester->spent_until_ns = MAX(requester->spent_until_ns, now_ns) + NS_PER_S / (int64_t)requester->rate;
    requester->send((requester->server + gap->tries) % requester->server_count, gap->seq, gap->end_seq);
    gap->asked_ns = now_ns;
    gap->tries++;
    return retry_due_ns(requester, gap);
}

int64_t requester_ask(struct requester *requester, struct gaps *gaps, uint64_t passed_seq, bool only_first,
                      int64_t now_ns)
{
    int64_t next_ns = NEVER_NS;
    struct gap *gap = requester->server_count > 0 ? TAILQ_FIRST(gaps) : NULL;
    for (unsigned i = 0; gap != NULL && i < (only_first ? 1 : FEWEST_AT_ONCE + requester->widening); i++) {
        if (gap->end_seq - gap->seq > STRETCH_MESSAGES) {
            gaps_split(gaps, gap, gap->seq + STRETCH_MESSAGES);
        }
        int64_t first_due_ns = gap->noticed_ns + (gap->end_seq > passed_seq ? OTHER_LINE_WAIT_NS : 0);
        int64_t due_ns = ask_if_due(requester, gap, first_due_ns, now_ns);
        next_ns = MIN(next_ns, due_ns);
        gap = TAILQ_NEXT(gap, link);
    }
    return next_ns;
}

int64_t requester_probe(struct requester *requester, uint64_t seq, int64_t now_ns)
{
    struct gap *probe = &requester->probe;
    if (probe->seq != seq) {
        *probe = (struct gap){.seq = seq, .end_seq = seq + STRETCH_MESSAGES};
    }
    if (!requester->is_probing || probe->tries >= PROBES_PER_SERVER * requester->server_count) {
        probe->seq = 0;
        requester->is_probing = false;
        return NEVER_NS;
    }
    return ask_if_due(requester, probe, now_ns, now_ns);
}

void requester_note_answer(struct requester *requester, const struct gaps *gaps, uint64_t seq, int64_t now_ns)
{
    const struct gap *gap = TAILQ_FIRST(gaps);
    for (unsigned i = 0; gap != NULL && gap->end_seq <= seq && i < MOST_AT_ONCE; i++) {
        gap = TAILQ_NEXT(gap, link);
    }
    gap = gap != NULL ? gap : &requester->probe;
    if (gap->tries == 0 || gap->end_seq <= seq) {
        return;
    }
    int64_t taken_ns = now_ns - gap->first_asked_ns;
    requester->round_trip_ns =
        requester->answered_ns == 0 ? taken_ns : MIN(requester->round_trip_ns, taken_ns);
    requester->answered_ns = now_ns;
    requester->answered_ask_ns = MAX(requester->answered_ask_ns, gap->asked_ns);
    requester->widening = MIN(requester->widening + 1, MOST_AT_ONCE - FEWEST_AT_ONCE);
}

int64_t requester_waiting_since(const struct requester *requester, const struct gap *gap)
{
    int64_t turn_ns =
        gap->tries > 0 ? MIN(gap->first_asked_ns, requester->answered_ns) : requester->answered_ns;
    return MAX(gap->noticed_ns, turn_ns);
}
