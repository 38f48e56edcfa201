/* Bounds a rate, and lets a short burst through. Whatever is due may be spent whole; it is paid off after. */
#pragma once

#include <sys/param.h>

#include "common/base/clock.h"

struct allowance {
    uint64_t rate;    /* a second */
    int64_t burst_ns; /* how far spending may run ahead of the rate */
    int64_t paid_ns;  /* when all that has been spent is paid off */
};

static inline int64_t allowance_due_ns(const struct allowance *allowance)
{
    return allowance->paid_ns - allowance->burst_ns;
}

static inline void allowance_spend(struct allowance *allowance, uint64_t amount, int64_t now_ns)
{
    uint64_t cost_ns = (amount * NS_PER_S + allowance->rate - 1) / allowance->rate;
    allowance->paid_ns = MAX(allowance->paid_ns, now_ns) + (int64_t)cost_ns;
}

/* The burst is half of what a receiver's default socket buffer holds, and at high rates enough to bridge the
 * loop's timers, which count in milliseconds. */
static inline struct allowance allowance_of_bandwidth(uint64_t bytes_a_second)
{
    int64_t burst_ns = 64 * 1024 * NS_PER_S / (int64_t)bytes_a_second;
    return (struct allowance){.rate = bytes_a_second, .burst_ns = MAX(burst_ns, 2 * NS_PER_MS)};
}
