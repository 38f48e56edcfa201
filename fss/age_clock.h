/* The clock by which segments age. No step of the wall clock moves it. The wall clock is needed only to tell
 * the age of segments that were there when fss started, and a note in run_dir keeps a step forward from
 * counting even then, until the set has been stopped cleanly. */
#pragma once

#include "common/base/clock.h"
#include "common/config/config.h"

static inline int64_t age_clock_ns(void)
{
    return clock_read_ns(CLOCK_BOOTTIME);
}

/* `lead_ns` is how far the wall clock is ahead of this one now. Returns the lead to go by. */
int64_t age_clock_anchor(const struct site *site, int64_t lead_ns);
void age_clock_release(const struct site *site);
