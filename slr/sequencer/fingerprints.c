#include "slr/sequencer/fingerprints.h"

#include <xxhash.h>

uint32_t fingerprint_of(const uint8_t *message, size_t size)
{
    return 1 + (uint32_t)(XXH3_64bits(message, size) % ((1U << FINGERPRINT_BITS) - 1));
}

enum likeness fingerprints_compare(const struct fingerprints *known, const struct packet *packet)
{
    enum likeness likeness = LIKENESS_UNKNOWN;
    const uint8_t *record = packet->records;
    for (uint64_t seq = packet->seq; seq < packet->end_seq && seq < FINGERPRINTED_MESSAGES; seq++) {
        size_t size = packet_message_size(packet, record);
        if (known->by_seq[seq] != 0) {
            if (known->by_seq[seq] != fingerprint_of(record + RECORD_LENGTH_SIZE, size)) {
                return LIKENESS_DIFFERENT;
            }
            likeness = LIKENESS_SAME;
        }
        record += RECORD_LENGTH_SIZE + size;
    }
    return likeness;
}
