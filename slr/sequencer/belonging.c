#include "slr/sequencer/belonging.h"

static enum evidence evidence_of(enum likeness likeness)
{
    return likeness == LIKENESS_SAME        ? EVIDENCE_OF_REPEAT
           : likeness == LIKENESS_DIFFERENT ? EVIDENCE_OF_NEWS
                                            : EVIDENCE_NONE;
}

static enum evidence weigh_other_name(const struct succession *succession, const struct packet *packet)
{
    struct session past;
    if (!receiver_find_upstream(succession->receiver, packet->upstream.name, &past) ||
        past.origin.upstream.feed != packet->upstream.feed ||
        (packet_has_messages(packet) && packet->end_seq > past.end_seq)) {
        return EVIDENCE_OF_NEWS;
    }
    return evidence_of(predecessor_compare(&succession->predecessor, packet));
}

/* For a packet with which a line goes back to numbers that have been published. */
static enum evidence weigh_fallback(const struct succession *succession, const struct packet *packet)
{
    enum likeness likeness = fingerprints_compare(&succession->sequencer.assembler.fingerprints, packet);
    bool starts_anew = packet->seq == 1 && packet_has_messages(packet) && likeness != LIKENESS_SAME;
    if (starts_anew && succession->last_sent_ns > 0 && packet->sent_ns > succession->last_sent_ns) {
        return EVIDENCE_OF_RESTART;
    }
    return evidence_of(likeness);
}

bool belongs_to_incumbent(const struct succession *succession, const struct packet *packet, int64_t now_ns,
                          enum evidence *evidence)
{
    const struct challenger *challenger = &succession->challenger;
    uint64_t next_seq = sequencer_next_seq(&succession->sequencer);
    *evidence = EVIDENCE_NONE;
    if (succession->incumbent.state == INCUMBENT_NONE ||
        !upstream_equal(&packet->upstream, &succession->incumbent.upstream)) {
        *evidence = weigh_other_name(succession, packet);
        return false;
    }
    if (predecessor_has_left_over(&succession->predecessor, &succession->sequencer, packet, now_ns)) {
        return false;
    }
    bool falls_back = packet->seq < claim_position(&succession->sequencer.claims[packet->line], next_seq);
    if (falls_back) {
        *evidence = weigh_fallback(succession, packet);
    } else if (succession->incumbent.state == INCUMBENT_ENDED && packet->end_seq > next_seq) {
        *evidence = packet_has_messages(packet) ? EVIDENCE_OF_NEWS : EVIDENCE_NONE;
    }
    bool follows_challenger = challenger_is_named(challenger, &packet->upstream) &&
                              challenger_is_convincing(challenger) && packet->seq <= challenger->end_seq;
    bool is_past_end = succession->incumbent.state == INCUMBENT_ENDED && packet->end_seq > next_seq;
    return !follows_challenger && !is_past_end && *evidence < EVIDENCE_OF_NEWS &&
           (!falls_back || packet->end_seq >= next_seq);
}
