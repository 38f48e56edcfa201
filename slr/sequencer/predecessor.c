#include "slr/sequencer/predecessor.h"

/* A line that has not followed the other into a new count by then was down, and is not merely behind. */
#define LONGEST_LAG_NS (3 * NS_PER_S)

void predecessor_take(struct predecessor *predecessor, const struct upstream *upstream,
                      const struct sequencer *sequencer, int64_t border_ns, int64_t now_ns)
{
    predecessor->upstream = *upstream;
    predecessor->end_seq = sequencer_next_seq(sequencer);
    predecessor->ended_ns = now_ns;
    predecessor->border_ns = border_ns;
    for (unsigned line = 0; line < LINE_COUNT; line++) {
        predecessor->line_seqs[line] = claim_position(&sequencer->claims[line], predecessor->end_seq);
    }
    predecessor->fingerprints = sequencer->assembler.fingerprints;
}

static bool is_named_in(const struct predecessor *predecessor, const struct packet *packet)
{
    return predecessor->end_seq > 0 && upstream_equal(&packet->upstream, &predecessor->upstream);
}

enum likeness predecessor_compare(const struct predecessor *predecessor, const struct packet *packet)
{
    return is_named_in(predecessor, packet) ? fingerprints_compare(&predecessor->fingerprints, packet)
                                            : LIKENESS_UNKNOWN;
}

bool predecessor_has_left_over(const struct predecessor *predecessor, const struct sequencer *sequencer,
                               const struct packet *packet, int64_t now_ns)
{
    if (!is_named_in(predecessor, packet)) {
        return false;
    }
    if (packet->sent_ns < predecessor->border_ns) {
        return true;
    }
    uint64_t line_seq = predecessor->line_seqs[packet->line];
    if (line_seq > 1 && packet->seq >= line_seq && sequencer->claims[packet->line].end_seq == 0 &&
        now_ns - predecessor->ended_ns < LONGEST_LAG_NS) {
        return true;
    }
    if (!packet_has_messages(packet)) {
        return packet->seq == predecessor->end_seq && packet->seq > sequencer->horizon_seq;
    }
    return predecessor_compare(predecessor, packet) == LIKENESS_SAME &&
           fingerprints_compare(&sequencer->assembler.fingerprints, packet) != LIKENESS_SAME;
}
