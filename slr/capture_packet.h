/* Finds the UDP datagram in a captured packet, below its link and IP headers. Reads only memory.
 * Checksums are not tested: a capture taken on the sending host lacks them. */
#pragma once

#include "slr/capture.h"

enum { FRAGMENT_KEY_SIZE = 10 };

/* The one IPv4 datagram that is being put together. Starts as zeros. */
struct reassembly {
    uint8_t key[FRAGMENT_KEY_SIZE]; /* both addresses and the identification */
    uint64_t offset;                /* of its first fragment */
    size_t size;                    /* 0 while there is none */
    uint8_t bytes[UINT16_MAX];
};

/* By libpcap's DLT_ number. NULL for a kind that is not known. */
const struct link_layer *link_layer_find(int link_type);

/* The caller has set the datagram's time and offset. Gives CAPTURE_DATAGRAM, CAPTURE_SKIPPED, CAPTURE_MORE
 * for a fragment that is kept, or CAPTURE_SNAPPED where the bytes end too soon, for whatever reason. */
enum capture_state packet_decode(const struct link_layer *link, const uint8_t *bytes, size_t size,
                                 struct reassembly *reassembly, struct datagram *datagram);
