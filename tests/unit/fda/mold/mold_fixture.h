/* A Mold customer's agent on the test feed, and a check of its packets against the feed's journal. */
#pragma once

#include "fda/mold/counters.h"
#include "fda/mold/stream.h"
#include "tests/unit/common/channel/peers.h"

/* Time is passed in, and starts here. */
#define START_NS (1000 * NS_PER_S)

struct customer {
    struct agent agent;
    struct customer_config config; /* the defaults, which a test may change */
    struct monitor monitor;
    struct monitor_region shown;
};

extern struct customer customer;

/* Call after feed_open(). */
void customer_attach(void);

static inline uint64_t customer_count(int counter)
{
    return counter_get(&customer.monitor, counter);
}

/* The text of the alarm, or "". */
const char *customer_alarm(const char *name);

/* The message's frame; NULL in a hole or past the end. */
const uint8_t *journal_frame(struct position at);

struct mold_header header_of(const struct mold_packet *packet);

/* Checks that a data packet holds the journal's messages under the journal's numbers, and nothing more. */
void assert_packet_is_true(const struct mold_packet *packet, uint64_t ordinal);

/* Whether the packet has room for the message that follows its last. */
bool packet_could_hold_more(const struct mold_packet *packet, uint64_t ordinal);
