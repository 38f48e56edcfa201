#include "slr/sequencer/sequencer.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* Bytes held at which a gap that no server is filling is given up early, packets from the lines are shed
     * for a server to send again, only the first gap is asked for, and answers are shed too. */
    HELD_TOO_LONG = 96 * 1024 * 1024,
    HELD_LIMIT_FOR_LINES = 104 * 1024 * 1024,
    HELD_LIMIT_FOR_REQUESTS = 120 * 1024 * 1024,
    HELD_LIMIT = 128 * 1024 * 1024,

    LEAP_MESSAGES = 500 * 1000,
    WILD_LEAP_MESSAGES = 100 * 1000 * 1000, /* only time bears out one as large as this */
    LEAP_REPEAT_NS = 500 * NS_PER_MS,       /* a copy that comes sooner is no second packet */
};

static struct receiver *receiver_of(const struct sequencer *sequencer)
{
    return sequencer->assembler.receiver;
}

static void count(const struct sequencer *sequencer, int counter, uint64_t amount)
{
    if (amount > 0) {
        receiver_count(receiver_of(sequencer), counter, amount);
    }
}

void sequencer_init(struct sequencer *sequencer, struct receiver *receiver)
{
    assembler_init(&sequencer->assembler, receiver);
    TAILQ_INIT(&sequencer->gaps);
    memset(sequencer->claims, 0, sizeof sequencer->claims);
    sequencer->horizon_seq = sequencer_next_seq(sequencer);
    sequencer->answered_end_seq = 0;
    sequencer->ends_at_horizon = false;
    sequencer->progress_seq = 0;
    sequencer->latest_offset = sequencer->assembler.resume_offset;
    sequencer->pinned_offset = NO_OFFSET;
    sequencer->requester.scout = (struct scout){.stuck_seq = 0};
    sequencer_set_in_doubt(sequencer, false);
}

static void drop_leap(struct sequencer *sequencer)
{
    count(sequencer, COUNTER_foreign, sequencer->leap != NULL);
    free(sequencer->leap);
    sequencer->leap = NULL;
}

void sequencer_fini(struct sequencer *sequencer)
{
    drop_leap(sequencer);
    gaps_remove(&sequencer->gaps, 0, SEQ_LIMIT);
    held_drop_from(&sequencer->held, 0);
    free(sequencer->held.heap);
    sequencer->held = (struct held){.heap = NULL};
}

static void note_resume_offset(struct sequencer *sequencer)
{
    uint64_t offset = MIN(sequencer->latest_offset, sequencer->pinned_offset);
    if (sequencer->held.count > 0) {
        offset = MIN(offset, sequencer->held.since_offset);
    }
    sequencer->assembler.resume_offset =
        sequencer->leap != NULL ? MIN(offset, sequencer->leap->offset) : offset;
}

uint64_t sequencer_mark(struct sequencer *sequencer)
{
    note_resume_offset(sequencer);
    return assembler_mark(&sequencer->assembler);
}

void sequencer_flush(struct sequencer *sequencer)
{
    note_resume_offset(sequencer);
    assembler_flush(&sequencer->assembler);
}

static void release_held(struct sequencer *sequencer)
{
    for (const struct packet *packet;
         (packet = held_first(&sequencer->held)) != NULL && packet->seq <= sequencer_next_seq(sequencer);) {
        assembler_add(&sequencer->assembler, packet);
        if (packet->end_seq > sequencer_next_seq(sequencer)) {
            return;
        }
        held_drop_first(&sequencer->held);
    }
}

static void raise_horizon(struct sequencer *sequencer, uint64_t seq, bool are_missing, int64_t now_ns)
{
    if (seq > sequencer->horizon_seq) {
        if (are_missing) {
            gaps_add(&sequencer->gaps, sequencer->horizon_seq, seq, now_ns);
        }
        sequencer->horizon_seq = seq;
        sequencer->ends_at_horizon = false;
    }
}

static void note_progress(struct sequencer *sequencer, int64_t now_ns)
{
    sequencer->progress_seq = sequencer_next_seq(sequencer);
    sequencer->progress_ns = now_ns;
}

/* Returns how many of its messages were new. */
static uint64_t place(struct sequencer *sequencer, const struct packet *packet, int64_t now_ns)
{
    sequencer->latest_offset = packet->offset;
    note_resume_offset(sequencer);
    count(sequencer, COUNTER_gaps, packet->seq > sequencer->horizon_seq);
    raise_horizon(sequencer, packet->seq, true, now_ns);
    sequencer->ends_at_horizon |= packet->ends_session && packet->seq == sequencer->horizon_seq;

    bool is_next = packet->seq <= sequencer_next_seq(sequencer);
    if (!is_next &&
        sequencer->held.bytes >= (packet->line == FROM_SERVER ? HELD_LIMIT : HELD_LIMIT_FOR_LINES)) {
        count(sequencer, COUNTER_shed, 1);
        raise_horizon(sequencer, packet->end_seq, true, now_ns);
        return 0;
    }
    uint64_t filled = packet->seq < sequencer->horizon_seq
                          ? gaps_remove(&sequencer->gaps, packet->seq, packet->end_seq)
                          : 0;
    uint64_t fresh = filled + packet->end_seq - MIN(packet->end_seq, sequencer->horizon_seq);
    raise_horizon(sequencer, packet->end_seq, false, now_ns);
    count(sequencer, COUNTER_duplicates, packet->end_seq - packet->seq - fresh);
    if (fresh == 0) {
        return 0;
    }
    if (is_next) {
        assembler_add(&sequencer->assembler, packet);
    }
    if (packet->end_seq > sequencer_next_seq(sequencer)) {
        held_add(&sequencer->held, packet);
    } else if (filled > 0) {
        /* Only as far as this packet goes: a gap behind the held ones has had no progress of its own. */
        note_progress(sequencer, now_ns);
        release_held(sequencer);
    }
    return fresh;
}

static void take_answer(struct sequencer *sequencer, const struct packet *packet, int64_t now_ns)
{
    if (sequencer->doubts_servers) {
        sequencer->doubts_servers =
            packet->seq > 1 ||
            fingerprints_compare(&sequencer->assembler.fingerprints, packet) != LIKENESS_SAME;
        return;
    }
    if (packet->seq > sequencer->horizon_seq || !packet_has_messages(packet)) {
        count(sequencer, COUNTER_foreign, 1);
        return;
    }
    requester_note_answer(&sequencer->requester, &sequencer->gaps, packet->seq, now_ns);
    count(sequencer, COUNTER_recovered, place(sequencer, packet, now_ns));
    sequencer->answered_end_seq = MAX(sequencer->answered_end_seq, packet->end_seq);
}

static void take_from_line(struct sequencer *sequencer, const struct packet *packet, int64_t now_ns)
{
    struct claim *claim = &sequencer->claims[packet->line];
    int counters = line_counters(packet->line);
    uint64_t next_seq = sequencer_next_seq(sequencer);
    uint64_t fresh = place(sequencer, packet, now_ns);
    count(sequencer, counters + COUNTER_a_won, fresh);
    count(sequencer, counters + COUNTER_a_duplicates, packet->end_seq - packet->seq - fresh);
    if (claim->end_seq > 0 && packet->seq > claim->end_seq) {
        count(sequencer, counters + COUNTER_a_lost, packet->seq - claim->end_seq);
    }
    claim_note(claim, packet, next_seq, now_ns);
}

static bool follows_leap(const struct packet *leap, const struct packet *packet)
{
    return leap != NULL && packet->end_seq >= leap->end_seq &&
           packet->seq <= leap->end_seq + 10 * LEAP_MESSAGES;
}

static bool bears_out_leap(const struct sequencer *sequencer, const struct packet *packet, int64_t now_ns)
{
    const struct packet *leap = sequencer->leap;
    return now_ns - sequencer->leap_ns >= LEAP_REPEAT_NS ||
           (packet->end_seq > leap->end_seq && packet->seq <= leap->end_seq + REORDER_MESSAGES &&
            leap->seq <= sequencer->horizon_seq + WILD_LEAP_MESSAGES);
}

/* Returns whether the packet is to be believed. */
static bool weigh_leap(struct sequencer *sequencer, const struct packet *packet, int64_t now_ns)
{
    struct packet *leap = sequencer->leap;
    if (!follows_leap(leap, packet)) {
        drop_leap(sequencer);
        sequencer->leap = packet_copy(packet);
        sequencer->leap_ns = now_ns;
        return false;
    }
    if (!bears_out_leap(sequencer, packet, now_ns)) {
        count(sequencer, COUNTER_foreign, 1);
        return false;
    }
    sequencer->leap = NULL;
    take_from_line(sequencer, leap, now_ns);
    free(leap);
    return true;
}

void sequencer_take(struct sequencer *sequencer, const struct packet *packet, int64_t now_ns)
{
    if (packet->line == FROM_SERVER) {
        take_answer(sequencer, packet, now_ns);
        return;
    }
    /* A late start has nothing to measure a leap against. */
    bool has_heard = sequencer->horizon_seq > 1 || sequencer->claims[packet->line].end_seq > 0;
    if (packet->seq > sequencer->horizon_seq + LEAP_MESSAGES && has_heard) {
        if (!weigh_leap(sequencer, packet, now_ns)) {
            return;
        }
    } else if (sequencer->leap != NULL && sequencer->leap->line == packet->line) {
        drop_leap(sequencer);
    }
    take_from_line(sequencer, packet, now_ns);
}

static void disbelieve(struct sequencer *sequencer, struct claim *claim)
{
    bool ends_session = claim->lower_ends_session;
    claim_withdraw(claim);
    uint64_t horizon_seq = MAX(sequencer_next_seq(sequencer), sequencer->answered_end_seq);
    for (unsigned line = 0; line < LINE_COUNT; line++) {
        horizon_seq = MAX(horizon_seq, sequencer->claims[line].end_seq);
    }
    if (horizon_seq < sequencer->horizon_seq) {
        sequencer->horizon_seq = horizon_seq;
        gaps_remove(&sequencer->gaps, horizon_seq, SEQ_LIMIT);
        size_t dropped = held_drop_from(&sequencer->held, horizon_seq);
        count(sequencer, COUNTER_foreign, MAX(dropped, 1));
        sequencer->ends_at_horizon = ends_session && claim->end_seq == horizon_seq;
    }
}

/* A line has as long to bear its claim out as a gap has to be filled. Returns when the next is due. */
static int64_t judge_claims(struct sequencer *sequencer, int64_t now_ns)
{
    int64_t next_ns = NEVER_NS;
    for (unsigned line = 0; line < LINE_COUNT; line++) {
        struct claim *claim = &sequencer->claims[line];
        int64_t due_ns = claim->since_ns + receiver_of(sequencer)->config->udp.gap_timeout_ns;
        if (claim_is_denied(claim) && due_ns <= now_ns) {
            disbelieve(sequencer, claim);
        } else if (claim_is_denied(claim)) {
            next_ns = MIN(next_ns, due_ns);
        }
    }
    return next_ns;
}

static int64_t gap_deadline_ns(const struct sequencer *sequencer, const struct gap *gap)
{
    int64_t timeout_ns = receiver_of(sequencer)->config->udp.gap_timeout_ns;
    int64_t since_ns = requester_waiting_since(&sequencer->requester, gap);
    if (sequencer->progress_seq == sequencer_next_seq(sequencer)) {
        return MAX(since_ns, sequencer->progress_ns) + timeout_ns;
    }
    bool is_hopeless =
        sequencer->held.bytes >= HELD_TOO_LONG && sequencer->requester.answered_ns < gap->noticed_ns;
    return is_hopeless ? since_ns : since_ns + timeout_ns;
}

/* Declares one hole for the gaps that adjoin the channel's end and whose time is up. False if there is none.
 */
static bool declare_hole(struct sequencer *sequencer, int64_t now_ns, const char *reason)
{
    uint64_t seq = sequencer_next_seq(sequencer);
    uint64_t end_seq = seq;
    for (const struct gap *gap = TAILQ_FIRST(&sequencer->gaps);
         gap != NULL && gap->seq == end_seq && gap_deadline_ns(sequencer, gap) <= now_ns;
         gap = TAILQ_NEXT(gap, link)) {
        end_seq = gap->end_seq;
    }
    if (end_seq == seq || !assembler_make_room(&sequencer->assembler)) {
        return false;
    }
    receiver_declare_hole(receiver_of(sequencer), end_seq, sequencer_mark(sequencer), reason);
    sequencer->assembler.next_seq = end_seq;
    gaps_remove(&sequencer->gaps, seq, end_seq);
    return true;
}

/* Returns when to call again. */
static int64_t settle(struct sequencer *sequencer, int64_t now_ns, const char *reason)
{
    sequencer->assembler.lacks_room = false;
    int64_t doubt_ns = judge_claims(sequencer, now_ns);
    do {
        release_held(sequencer);
    } while (doubt_ns == NEVER_NS && declare_hole(sequencer, now_ns, reason));
    struct receiver *receiver = receiver_of(sequencer);
    if (sequencer->ends_at_horizon && sequencer_is_settled(sequencer) &&
        tail_is_in_session(&receiver->writer.tail) && assembler_make_room(&sequencer->assembler)) {
        receiver_end_session(receiver, sequencer_mark(sequencer), "");
    }
    const struct gap *first = TAILQ_FIRST(&sequencer->gaps);
    return doubt_ns != NEVER_NS || first == NULL ? doubt_ns : gap_deadline_ns(sequencer, first);
}

void sequencer_give_up(struct sequencer *sequencer, const char *reason)
{
    settle(sequencer, NEVER_NS, reason);
}

static const char *reason_of_loss(const struct sequencer *sequencer)
{
    if (receiver_of(sequencer)->config->source == SOURCE_PCAP) {
        return "not in the capture";
    }
    return sequencer->requester.server_count > 0 ? "not received, and no re-request server sent them"
                                                 : "not received, and there is no re-request server";
}

static int64_t ask_servers(struct sequencer *sequencer, int64_t now_ns)
{
    struct requester *requester = &sequencer->requester;
    requester->is_probing &= tail_is_in_session(&receiver_of(sequencer)->writer.tail);
    if (sequencer->doubts_servers) {
        requester->is_probing &= sequencer->assembler.fingerprints.by_seq[1] != 0;
        return requester_probe(requester, 1, now_ns);
    }
    if (TAILQ_EMPTY(&sequencer->gaps)) {
        return requester_probe(requester, sequencer->horizon_seq, now_ns);
    }
    uint64_t passed_seq = SEQ_LIMIT;
    for (unsigned line = 0; line < sequencer->line_count; line++) {
        passed_seq = MIN(passed_seq, sequencer->claims[line].end_seq);
    }
    bool only_first = sequencer->held.bytes >= HELD_LIMIT_FOR_REQUESTS;
    return requester_ask(requester, &sequencer->gaps, passed_seq, only_first, now_ns);
}

int64_t sequencer_advance(struct sequencer *sequencer, int64_t now_ns)
{
    int64_t settle_ns = settle(sequencer, now_ns, reason_of_loss(sequencer));
    int64_t ask_ns = ask_servers(sequencer, now_ns);
    counter_set(&receiver_of(sequencer)->daemon->monitor, COUNTER_held, sequencer->held.count);
    return MIN(settle_ns, ask_ns);
}

void sequencer_set_in_doubt(struct sequencer *sequencer, bool is_in_doubt)
{
    sequencer->doubts_servers = is_in_doubt;
    sequencer->requester.is_probing = is_in_doubt;
}
