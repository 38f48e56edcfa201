#include "slr/sequencer/requester.h"

#include <sys/param.h>

#include "common/base/clock.h"

enum {
    STRETCH_MESSAGES = 512,
    FEWEST_AT_ONCE = 4,
    MOST_AT_ONCE = 64,
    TRIES_PER_SERVER = 3, /* after so many in vain, what was asked for is taken to be missing there */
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

static bool is_stuck(const struct requester *requester, const struct gap *gap)
{
    return gap->tries > TRIES_PER_SERVER * requester->server_count;
}

static bool scout_is_done(const struct scout *scout)
{
    return scout->end_seq - scout->silent_seq <= 1;
}

static void scout_ask_next(struct scout *scout, uint64_t seq)
{
    scout->question = (struct gap){.seq = seq, .end_seq = seq + 1};
}

static void scout_halve(struct scout *scout)
{
    scout_ask_next(scout, scout->silent_seq + (scout->end_seq - scout->silent_seq) / 2);
}

/* Returns when to call again. */
static int64_t scout(struct requester *requester, const struct gap *first, int64_t now_ns)
{
    struct scout *scout = &requester->scout;
    if (!is_stuck(requester, first)) {
        *scout = (struct scout){.stuck_seq = 0};
    } else if (scout->stuck_seq != first->seq) {
        *scout = (struct scout){.stuck_seq = first->seq, .silent_seq = first->seq, .end_seq = first->seq};
        for (const struct gap *gap = first; gap != NULL && gap->seq == scout->end_seq;
             gap = TAILQ_NEXT(gap, link)) {
            scout->end_seq = gap->end_seq;
        }
        /* The last number first, so that a server which is down costs no search. */
        scout_ask_next(scout, scout->end_seq - 1);
    } else if (is_stuck(requester, &scout->question)) {
        scout->silent_seq = scout->question.seq;
        scout_halve(scout);
    }
    return scout_is_done(scout) ? NEVER_NS : ask_if_due(requester, &scout->question, now_ns, now_ns);
}

int64_t requester_ask(struct requester *requester, struct gaps *gaps, uint64_t passed_seq, bool only_first,
                      int64_t now_ns)
{
    if (requester->server_count == 0 || TAILQ_EMPTY(gaps)) {
        return NEVER_NS;
    }
    int64_t next_ns = NEVER_NS;
    unsigned room = only_first ? 1 : FEWEST_AT_ONCE + requester->widening;
    uint64_t stuck_end_seq = 0;
    struct gap *gap = TAILQ_FIRST(gaps);
    for (unsigned i = 0; gap != NULL && room > 0 && i < MOST_AT_ONCE; i++, gap = TAILQ_NEXT(gap, link)) {
        /* A gap that no server answers takes no room from later ones, and no more of it is asked for. */
        if (gap->seq == stuck_end_seq && gap->tries == 0) {
            stuck_end_seq = gap->end_seq;
            continue;
        }
        if (gap->end_seq - gap->seq > STRETCH_MESSAGES) {
            gaps_split(gaps, gap, gap->seq + STRETCH_MESSAGES);
        }
        int64_t first_due_ns = gap->noticed_ns + (gap->end_seq > passed_seq ? OTHER_LINE_WAIT_NS : 0);
        int64_t due_ns = ask_if_due(requester, gap, first_due_ns, now_ns);
        next_ns = MIN(next_ns, due_ns);
        stuck_end_seq = is_stuck(requester, gap) ? gap->end_seq : 0;
        room -= only_first || stuck_end_seq == 0;
    }
    int64_t scout_ns = scout(requester, TAILQ_FIRST(gaps), now_ns);
    return MIN(next_ns, scout_ns);
}

int64_t requester_probe(struct requester *requester, uint64_t seq, int64_t now_ns)
{
    struct gap *probe = &requester->probe;
    if (probe->seq != seq) {
        *probe = (struct gap){.seq = seq, .end_seq = seq + STRETCH_MESSAGES};
    }
    if (!requester->is_probing || requester->server_count == 0 || is_stuck(requester, probe)) {
        probe->seq = 0;
        requester->is_probing = false;
        return NEVER_NS;
    }
    return ask_if_due(requester, probe, now_ns, now_ns);
}

/* NULL if nobody asked for it. */
static const struct gap *request_of(const struct requester *requester, const struct gaps *gaps, uint64_t seq)
{
    const struct gap *gap = TAILQ_FIRST(gaps);
    for (unsigned i = 0; gap != NULL && gap->end_seq <= seq && i < MOST_AT_ONCE; i++) {
        gap = TAILQ_NEXT(gap, link);
    }
    gap = gap != NULL ? gap : &requester->probe;
    return gap->tries > 0 && gap->end_seq > seq ? gap : NULL;
}

void requester_note_answer(struct requester *requester, const struct gaps *gaps, uint64_t seq, int64_t now_ns)
{
    struct scout *scout = &requester->scout;
    if (scout->silent_seq < seq && seq < scout->end_seq) {
        scout->end_seq = seq;
        scout_halve(scout);
    }
    const struct gap *gap = request_of(requester, gaps, seq);
    requester->answered_ns = now_ns;
    if (gap == NULL) {
        return;
    }
    int64_t taken_ns = now_ns - gap->first_asked_ns;
    requester->round_trip_ns =
        requester->answered_ask_ns == 0 ? taken_ns : MIN(requester->round_trip_ns, taken_ns);
    requester->answered_ask_ns = MAX(requester->answered_ask_ns, gap->first_asked_ns);
    requester->widening = MIN(requester->widening + 1, MOST_AT_ONCE - FEWEST_AT_ONCE);
}

int64_t requester_waiting_since(const struct requester *requester, const struct gap *gap)
{
    const struct scout *scout = &requester->scout;
    if (gap->seq > scout->stuck_seq && gap->end_seq <= scout->end_seq && scout_is_done(scout)) {
        return gap->noticed_ns;
    }
    bool has_had_its_turn = gap->tries > 0 && requester->answered_ask_ns > gap->first_asked_ns;
    return MAX(gap->noticed_ns, has_had_its_turn ? gap->first_asked_ns : requester->answered_ns);
}
