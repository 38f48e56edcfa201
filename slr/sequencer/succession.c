#include "slr/sequencer/succession.h"

#include <sys/param.h>

#include "slr/sequencer/belonging.h"

enum { JUDGING_INTERVAL_NS = 50 * NS_PER_MS };

/* After every deadline, and far from overflow. */
#define END_OF_TIME_NS (INT64_MAX / 2)

static const struct writer *writer_of(const struct succession *succession)
{
    return &succession->receiver->writer;
}

static void note_state(struct succession *succession)
{
    if (succession->incumbent.state == INCUMBENT_OPEN && !tail_is_in_session(&writer_of(succession)->tail)) {
        succession->incumbent.state = INCUMBENT_ENDED;
    }
}

void succession_init(struct succession *succession, struct receiver *receiver)
{
    const struct writer *writer = &receiver->writer;
    struct sequencer *sequencer = &succession->sequencer;
    memset(succession, 0, sizeof *succession);
    succession->receiver = receiver;
    sequencer_init(sequencer, receiver);
    if (!receiver_can_continue(receiver, &writer->session)) {
        return;
    }
    succession->incumbent = (struct incumbent){INCUMBENT_OPEN, writer->session.origin.upstream, 0};
    note_state(succession);
    sequencer_set_in_doubt(sequencer, true);
    /* A capture is read again from a little way back. Elsewhere lower numbers call for an explanation. */
    bool reads_again =
        receiver->config->source == SOURCE_PCAP && succession->incumbent.state == INCUMBENT_OPEN;
    for (unsigned line = 0; line < LINE_COUNT && !reads_again; line++) {
        uint64_t next_seq = sequencer_next_seq(sequencer);
        sequencer->claims[line] = (struct claim){.end_seq = next_seq, .lower_end_seq = next_seq};
    }
}

void succession_fini(struct succession *succession)
{
    challenger_clear(&succession->challenger);
    sequencer_fini(&succession->sequencer);
}

static void take_own(struct succession *succession, const struct packet *packet, int64_t now_ns)
{
    struct challenger *challenger = &succession->challenger;
    struct sequencer *sequencer = &succession->sequencer;
    /* Against news, neither a late copy nor the end marker of a session with another name says anything. */
    bool is_copy = packet_has_messages(packet) && packet->end_seq <= sequencer_next_seq(sequencer);
    bool says_nothing =
        challenger->news_count > 0 &&
        (is_copy || (packet->ends_session && !challenger_is_named(challenger, &packet->upstream)));
    if (!says_nothing) {
        succession->incumbent.heard_ns = now_ns;
        sequencer_set_in_doubt(sequencer, false);
        if (challenger->count > 0) {
            challenger_oppose(challenger);
        }
    }
    succession->is_idle = !packet_has_messages(packet);
    succession->last_sent_ns = MAX(succession->last_sent_ns, packet->sent_ns);
    sequencer_take(sequencer, packet, now_ns);
}

static void dismiss(struct succession *succession)
{
    struct challenger *challenger = &succession->challenger;
    bool is_own =
        challenger->news_count == 0 && challenger_is_named(challenger, &succession->incumbent.upstream);
    for (size_t i = 0; is_own && i < challenger->count; i++) {
        const struct packet *packet = challenger->packets[i];
        receiver_count(succession->receiver, COUNTER_duplicates, packet->end_seq - packet->seq);
        receiver_count(succession->receiver, line_counters(packet->line) + COUNTER_a_duplicates,
                       packet->end_seq - packet->seq);
    }
    if (!is_own) {
        receiver_drop_foreign(succession->receiver, challenger->count, challenger->packets[0]->upstream.name);
    }
    challenger_clear(challenger);
    succession->sequencer.pinned_offset = NO_OFFSET;
}

/* Empty where nothing can be missing from the old session's end. */
static const char *note_of_end(const struct succession *succession, const struct packet *first)
{
    if (succession->incumbent.state == INCUMBENT_NONE) {
        return succession->receiver->config->source == SOURCE_PCAP ? NOTE_OF_NEW_FILE : NOTE_OF_NEW_SETTINGS;
    }
    /* IEX-TP has no end marker, so a heartbeat is as good as it gets. */
    if (first->dialect == DIALECT_IEXTP && succession->is_idle) {
        return "";
    }
    return upstream_equal(&first->upstream, &succession->incumbent.upstream) ? NOTE_OF_NEW_COUNT
                                                                             : NOTE_OF_NEW_SESSION;
}

/* Makes the challenger's session the channel's. False if that has to wait for room or for sm. */
static bool take_over(struct succession *succession, int64_t now_ns)
{
    struct sequencer *sequencer = &succession->sequencer;
    struct challenger challenger = succession->challenger;
    const struct packet *first = challenger.packets[0];
    if (succession->incumbent.state == INCUMBENT_OPEN) {
        sequencer_give_up(sequencer, "not received before the source went on to another session");
    }
    struct error error;
    if (!sequencer_is_settled(sequencer) || !assembler_make_room(&sequencer->assembler)) {
        return false;
    }
    uint64_t old_mark = mark_of(first->offset, sequencer->assembler.fingerprints.by_seq[1]);
    if (!receiver_start_upstream(succession->receiver, &first->upstream, first->taken_ns, old_mark,
                                 note_of_end(succession, first), &error)) {
        receiver_raise(succession->receiver, "no_session", &error);
        succession->naming_due_ns = now_ns + DAEMON_TICK_NS;
        return false;
    }
    receiver_clear(succession->receiver, "no_session");
    succession->naming_due_ns = 0;
    if (succession->incumbent.state != INCUMBENT_NONE) {
        int64_t border_ns =
            challenger.first_sent_ns > succession->last_sent_ns ? challenger.first_sent_ns : 0;
        predecessor_take(&succession->predecessor, &succession->incumbent.upstream, sequencer, border_ns,
                         now_ns);
    }
    succession->last_sent_ns = 0;
    succession->incumbent = (struct incumbent){INCUMBENT_OPEN, first->upstream, now_ns};
    succession->challenger = (struct challenger){.packets = NULL};
    sequencer_fini(sequencer);
    sequencer_init(sequencer, succession->receiver);
    for (size_t i = 0; i < challenger.count; i++) {
        if (challenger.packets[i]->sent_ns >= succession->predecessor.border_ns) {
            take_own(succession, challenger.packets[i], now_ns);
        }
    }
    challenger_clear(&challenger);
    return true;
}

static void judge(struct succession *succession, int64_t now_ns)
{
    struct challenger *challenger = &succession->challenger;
    note_state(succession);
    if (challenger->count == 0) {
        return;
    }
    enum challenge_verdict verdict = challenger_judge(challenger, &succession->incumbent, now_ns);
    /* A server would answer for the namesake, but another name leaves time to settle the old session. */
    const struct sequencer *sequencer = &succession->sequencer;
    bool may_end = succession->incumbent.state != INCUMBENT_OPEN ||
                   (sequencer_is_settled(sequencer) && !sequencer->requester.is_probing) ||
                   challenger_is_named(challenger, &succession->incumbent.upstream);
    /* A capture's clock may stand still, and what is not kept of it cannot be fetched. */
    if (succession->receiver->config->source == SOURCE_PCAP && challenger_overflows(challenger)) {
        verdict = CHALLENGE_WON;
        may_end = true;
    }
    if (verdict == CHALLENGE_LOST) {
        dismiss(succession);
    } else if (verdict == CHALLENGE_WON && may_end && now_ns >= succession->naming_due_ns) {
        take_over(succession, now_ns);
    }
}

enum rivalry { RIVAL_CHALLENGES, RIVAL_IS_DROPPED, RIVAL_MUST_WAIT };

/* There is room for one challenger at a time. */
static enum rivalry meet_rival(struct succession *succession, const struct packet *packet,
                               enum evidence evidence, int64_t now_ns)
{
    const struct challenger *challenger = &succession->challenger;
    bool is_namesake = challenger_is_named(challenger, &succession->incumbent.upstream);
    bool is_strong = challenger_is_convincing(challenger) && (is_namesake || challenger->steps >= 2);
    if (!is_strong) {
        bool is_lesser = evidence < EVIDENCE_OF_NEWS && challenger->news_count > 0;
        if (!is_lesser) {
            dismiss(succession);
        }
        return is_lesser ? RIVAL_IS_DROPPED : RIVAL_CHALLENGES;
    }
    if (packet->seq > 1 || evidence < EVIDENCE_OF_NEWS) {
        return RIVAL_IS_DROPPED;
    }
    /* The source has moved on twice in a short time. */
    return take_over(succession, now_ns) ? RIVAL_CHALLENGES : RIVAL_MUST_WAIT;
}

static bool take_other(struct succession *succession, const struct packet *packet, enum evidence evidence,
                       int64_t now_ns)
{
    struct challenger *challenger = &succession->challenger;
    enum rivalry rivalry = challenger_has_rival_in(challenger, packet)
                               ? meet_rival(succession, packet, evidence, now_ns)
                               : RIVAL_CHALLENGES;
    if (evidence == EVIDENCE_OF_REPEAT && challenger_is_convincing(challenger)) {
        receiver_count(succession->receiver, COUNTER_duplicates, packet->end_seq - packet->seq);
    } else if (rivalry == RIVAL_IS_DROPPED) {
        receiver_drop_foreign(succession->receiver, 1, packet->upstream.name);
    } else if (rivalry == RIVAL_CHALLENGES) {
        if (challenger->count == 0) {
            succession->sequencer.pinned_offset = packet->offset;
            if (evidence == EVIDENCE_OF_NEWS &&
                !upstream_equal(&packet->upstream, &succession->incumbent.upstream)) {
                sequencer_set_in_doubt(&succession->sequencer, true);
            }
        }
        challenger_add(challenger, packet, evidence, now_ns);
        judge(succession, now_ns);
    }
    return rivalry != RIVAL_MUST_WAIT;
}

static void take_answer(struct succession *succession, const struct packet *packet, int64_t now_ns)
{
    const struct challenger *challenger = &succession->challenger;
    bool may_be_of_namesake =
        challenger_is_named(challenger, &packet->upstream) && challenger_is_convincing(challenger);
    if (succession->incumbent.state != INCUMBENT_OPEN || may_be_of_namesake ||
        !upstream_equal(&packet->upstream, &succession->incumbent.upstream)) {
        return;
    }
    uint64_t horizon_seq = succession->sequencer.horizon_seq;
    sequencer_take(&succession->sequencer, packet, now_ns);
    if (succession->sequencer.horizon_seq > horizon_seq) {
        succession->incumbent.heard_ns = now_ns;
    }
}

bool succession_take(struct succession *succession, const struct packet *packet, int64_t now_ns)
{
    enum evidence evidence;
    if (packet->line == FROM_SERVER) {
        take_answer(succession, packet, now_ns);
    } else if (!belongs_to_incumbent(succession, packet, now_ns, &evidence)) {
        return take_other(succession, packet, evidence, now_ns);
    } else {
        take_own(succession, packet, now_ns);
        /* The next session may follow in the same batch. */
        if (packet->ends_session || succession->challenger.count > 0) {
            succession_advance(succession, now_ns);
        }
    }
    return true;
}

int64_t succession_advance(struct succession *succession, int64_t now_ns)
{
    uint32_t ordinal = writer_of(succession)->session.ordinal;
    succession->sequencer.assembler.lacks_room = false;
    int64_t next_ns = succession->incumbent.state == INCUMBENT_OPEN
                          ? sequencer_advance(&succession->sequencer, now_ns)
                          : NEVER_NS;
    judge(succession, now_ns);
    if (succession->sequencer.assembler.lacks_room || writer_of(succession)->session.ordinal != ordinal) {
        return now_ns;
    }
    return succession->challenger.count > 0 ? MIN(next_ns, now_ns + JUDGING_INTERVAL_NS) : next_ns;
}

bool succession_is_held_up(const struct succession *succession)
{
    return succession->sequencer.assembler.lacks_room || succession->naming_due_ns != 0;
}

void succession_try_again(struct succession *succession)
{
    succession->sequencer.assembler.lacks_room = false;
    succession->naming_due_ns = 0;
}

void succession_catch_up(struct succession *succession, int64_t now_ns)
{
    const struct sequencer *sequencer = &succession->sequencer;
    bool has_work =
        succession->challenger.count > 0 || !sequencer_is_settled(sequencer) || sequencer->ends_at_horizon;
    while (has_work && !succession_is_held_up(succession)) {
        has_work = succession_advance(succession, now_ns) <= now_ns;
    }
}

bool succession_finish(struct succession *succession, uint64_t last_offset, const char *note)
{
    struct sequencer *sequencer = &succession->sequencer;
    succession_catch_up(succession, END_OF_TIME_NS);
    if (succession->incumbent.state == INCUMBENT_OPEN) {
        sequencer_give_up(sequencer, "not in the capture");
    }
    if (succession_is_held_up(succession) || !assembler_make_room(&sequencer->assembler)) {
        return false;
    }
    if (succession->challenger.count > 0) {
        dismiss(succession);
    }
    note_state(succession);
    if (succession->incumbent.state == INCUMBENT_OPEN) {
        sequencer->latest_offset = last_offset;
        receiver_end_session(succession->receiver, sequencer_mark(sequencer), note);
    }
    return true;
}
