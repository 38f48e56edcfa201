/* The UDP datagrams in a capture file: pcap or pcapng, plain, gzip or zstd, whatever its name.
 * Offsets count in the uncompressed stream. One thread. */
#pragma once

#include "common/wire/udp.h"

struct datagram {
    union endpoint from;
    union endpoint to;
    const uint8_t *bytes; /* borrowed until the next call */
    size_t size;
    int64_t time_ns; /* never negative */
    /* Of its record, or that of its first fragment, so it rises with each datagram. In pcapng, whose blocks
     * lie at multiples of four, it is one more once an interface has been described among the packets. */
    uint64_t offset;
};

enum capture_state {
    CAPTURE_DATAGRAM,
    CAPTURE_MORE,       /* did a bounded amount of work, and has nothing to give yet */
    CAPTURE_SKIPPED,    /* a record that holds no whole UDP datagram */
    CAPTURE_SNAPPED,    /* the snap length cut it; `to` is AF_UNSPEC if it cut the headers too */
    CAPTURE_END,        /* the file ended cleanly */
    CAPTURE_CUT,        /* it ends inside a record or inside its compressed stream */
    CAPTURE_BAD,        /* it is no capture, or is damaged from here on */
    CAPTURE_UNREADABLE, /* the system failed to read it; trying again later may work */
};

/* Borrows `fd`, a regular file. `offset` is 0 or an earlier datagram's, which then comes first. Returns at
 * once. A plain file jumps there. A compressed one, or a pcapng file that describes interfaces on the way,
 * gives CAPTURE_MORE until it has been read up to there. */
struct capture *capture_open(int fd, uint64_t offset);
void capture_close(struct capture *capture);

/* The last three states fill `problem` with the offset and the reason. IPv4 fragments are put together if
 * they come in order with no other datagram between them. */
enum capture_state capture_next(struct capture *capture, struct datagram *datagram, struct error *problem);
