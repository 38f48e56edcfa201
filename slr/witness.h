/* A stored message beside a lost range, by which a re-request server shows that it has the same session. */
#pragma once

#include "common/channel/block.h"

struct witness {
    uint64_t seq;
    uint64_t hash; /* XXH3 of the message */
};

/* The first message after the segment at `lost` in its session, or else the last before it. */
bool witness_find(const char *folder, struct position lost, struct witness *witness, struct error *error);
