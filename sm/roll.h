/* `roll`: the time of day at which a channel whose source has no sessions goes on to the next. */
#pragma once

#include "common/config/channel_config.h"

/* The first roll after that instant. */
int64_t roll_after(const struct channel_config *channel, int64_t wall_ns);

/* The trading date of a session that starts then: the day on which most of it falls. */
uint32_t roll_date(const struct channel_config *channel, int64_t wall_ns);
