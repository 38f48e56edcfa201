/* Which of a capture's flows a channel takes. A flow is all that was sent to one address and port. */
#pragma once

#include "common/config/channel_config.h"
#include "slr/capture.h"
#include "slr/sequencer/packet.h"

struct flows {
    union endpoint lines[LINE_COUNT];
    unsigned count;
    bool are_chosen; /* by the configuration, rather than for being the only one */
};

enum flows_outcome { FLOWS_FOUND, FLOWS_REFUSED, FLOWS_UNREADABLE };

/* Looks through the start of the capture, or further until it meets a feed. */
enum flows_outcome flows_find(struct flows *flows, int fd, const struct channel_config *config,
                              struct error *problem);

static inline bool flows_read_packet(const struct datagram *datagram, struct packet *packet)
{
    enum dialect dialect = packet_guess_dialect(datagram->bytes, datagram->size);
    return packet_read(dialect, datagram->bytes, datagram->size, packet);
}

static inline bool capture_has_ended(enum capture_state state)
{
    return state >= CAPTURE_END;
}

/* The text of the alarm for a second flow that flows_find() did not get as far as. */
void flows_describe_other(const struct datagram *datagram, const struct packet *packet,
                          struct error *problem);
