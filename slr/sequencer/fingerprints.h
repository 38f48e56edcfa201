/* Hashes of a session's first messages, by which a source that starts its count again is told from one that
 * repeats itself. */
#pragma once

#include "slr/sequencer/packet.h"

enum { FINGERPRINTED_MESSAGES = 64 * 1024, FINGERPRINT_BITS = 20 };

struct fingerprints {
    uint32_t by_seq[FINGERPRINTED_MESSAGES]; /* 0 where it is not known */
};

enum likeness { LIKENESS_UNKNOWN, LIKENESS_SAME, LIKENESS_DIFFERENT };

/* Never 0. */
uint32_t fingerprint_of(const uint8_t *message, size_t size);

enum likeness fingerprints_compare(const struct fingerprints *known, const struct packet *packet);
