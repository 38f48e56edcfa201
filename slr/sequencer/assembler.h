/* Gathers the messages of packets into blocks, in the ring itself. It alone moves the channel on. */
#pragma once

#include "slr/receiver.h"
#include "slr/sequencer/fingerprints.h"

struct assembler {
    struct receiver *receiver;
    uint64_t next_seq;
    uint64_t resume_offset; /* the owner's: from where a capture would have to be read again */
    bool lacks_room;        /* the last call could not finish; the owner clears it */
    size_t size;            /* of the open block */
    int64_t recv_ns;
    struct fingerprints fingerprints;
};

/* Takes up where the ring ends. */
void assembler_init(struct assembler *assembler, struct receiver *receiver);

/* Adds those of a packet's messages that are new, as far as there is room. It must not start past next_seq.
 */
void assembler_add(struct assembler *assembler, const struct packet *packet);
void assembler_flush(struct assembler *assembler);

/* Flushes, and makes room for notices. */
bool assembler_make_room(struct assembler *assembler);

/* A block's mark holds resume_offset and the fingerprint of its session's first message. */
uint64_t assembler_mark(const struct assembler *assembler);

static inline uint64_t mark_of(uint64_t offset, uint32_t fingerprint)
{
    return offset << FINGERPRINT_BITS | fingerprint;
}

static inline uint64_t mark_offset(uint64_t mark)
{
    return mark >> FINGERPRINT_BITS;
}
