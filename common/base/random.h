/* Seeded pseudo-random numbers (SplitMix64), the same on every machine. Not for secrets. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state; /* any seed will do */
};

static inline uint64_t random_next(struct random *random)
{
    uint64_t mixed = random->state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

/* A generator of its own for each key, so that what one draws does not depend on when others draw. */
static inline struct random random_for(struct random parent, uint64_t key)
{
    struct random mixer = {random_next(&parent) ^ key};
    return (struct random){random_next(&mixer)};
}

static inline uint32_t random_below(struct random *random, uint32_t bound)
{
    return (uint32_t)((random_next(random) >> 32) * bound >> 32);
}
