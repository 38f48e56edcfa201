/* How far one line says that the session has come. A forged number shows itself when its line carries on
 * below it, which has to be told from packets that were only late. */
#pragma once

#include "slr/sequencer/packet.h"

/* No network reorders packets by more than this. */
enum { REORDER_MESSAGES = 10 * 1000 };

struct claim {
    uint64_t end_seq; /* the highest; 0 before the line's first packet */
    int64_t since_ns;
    uint64_t weight; /* packets that have borne it out since the line last jumped */

    /* What the line has sent below end_seq since, going on from where it stood before the jump. */
    uint64_t lower_end_seq;
    uint64_t lower_count;
    int64_t lower_ns;
    bool lower_was_idle; /* some of it was a heartbeat or an end marker */
    bool lower_ends_session;
};

/* `next_seq` is where the channel stood before this packet. */
void claim_note(struct claim *claim, const struct packet *packet, uint64_t next_seq, int64_t now_ns);

bool claim_is_denied(const struct claim *claim);

/* Makes what came below it the claim. */
void claim_withdraw(struct claim *claim);

/* A packet that starts below this takes its line back to numbers that it has sent and the channel has. */
uint64_t claim_position(const struct claim *claim, uint64_t next_seq);
