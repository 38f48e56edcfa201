/* A receiver on the feed's ring, without a source. */
#pragma once

#include "slr/receiver.h"
#include "tests/unit/common/channel/peers.h"

extern struct receiver receiver;

void receiver_fixture_start(const struct channel_config *config);
void receiver_fixture_stop(void); /* if it has been started */

/* "DAY:ab(3-4)c$" is a session of two messages, a hole, another message and a clean end. '!' is another end.
 */
void assert_channel(const char *expected);
