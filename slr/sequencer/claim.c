#include "slr/sequencer/claim.h"

#include <sys/param.h>

#include "common/base/clock.h"

/* Within both of these, packets may simply have changed places. */
enum { SHUFFLE_MESSAGES = 100, SHUFFLE_NS = 250 * NS_PER_MS };

uint64_t claim_position(const struct claim *claim, uint64_t next_seq)
{
    return claim->end_seq <= next_seq ? claim->end_seq : MIN(claim->lower_end_seq, next_seq);
}

void claim_note(struct claim *claim, const struct packet *packet, uint64_t next_seq, int64_t now_ns)
{
    if (packet->end_seq >= claim->end_seq) {
        bool jumps = packet->seq > claim->end_seq;
        bool was_believed = claim->end_seq <= next_seq;
        *claim = (struct claim){
            .end_seq = packet->end_seq,
            .since_ns = now_ns,
            .weight = jumps ? 1 : claim->weight + 1,
            .lower_end_seq = was_believed ? claim->end_seq : claim->lower_end_seq,
        };
    } else if (packet->end_seq > claim->lower_end_seq || packet->seq == claim->lower_end_seq) {
        claim->lower_end_seq = packet->end_seq;
        claim->lower_count++;
        claim->lower_ns = now_ns;
        claim->lower_was_idle |= !packet_has_messages(packet);
        claim->lower_ends_session = packet->ends_session;
    }
}

bool claim_is_denied(const struct claim *claim)
{
    uint64_t distance = claim->end_seq - claim->lower_end_seq;
    if (claim->lower_count == 0 ||
        (distance <= SHUFFLE_MESSAGES && claim->lower_ns - claim->since_ns < SHUFFLE_NS)) {
        return false;
    }
    return claim->lower_was_idle || claim->lower_count > claim->weight || distance > REORDER_MESSAGES;
}

void claim_withdraw(struct claim *claim)
{
    *claim = (struct claim){.end_seq = claim->lower_end_seq,
                            .since_ns = claim->lower_ns,
                            .weight = claim->lower_count,
                            .lower_end_seq = claim->lower_end_seq};
}
