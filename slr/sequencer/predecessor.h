/* What is remembered of the session before the channel's, so that its late packets are known for what they
 * are even where both have one name. */
#pragma once

#include "slr/sequencer/sequencer.h"

struct predecessor {
    struct upstream upstream;
    uint64_t end_seq; /* 0 if this process has seen none */
    int64_t ended_ns;
    int64_t border_ns; /* by the sender's clock, when its successor began; 0 if that tells nothing */
    uint64_t line_seqs[LINE_COUNT]; /* where each line stood in it */
    struct fingerprints fingerprints;
};

/* Call before the sequencer takes up the next session. */
void predecessor_take(struct predecessor *predecessor, const struct upstream *upstream,
                      const struct sequencer *sequencer, int64_t border_ns, int64_t now_ns);

enum likeness predecessor_compare(const struct predecessor *predecessor, const struct packet *packet);

/* For a packet that bears the name of the sequencer's session. */
bool predecessor_has_left_over(const struct predecessor *predecessor, const struct sequencer *sequencer,
                               const struct packet *packet, int64_t now_ns);
