#pragma once

#include "tests/unit/common/channel/feed.h"

/* The index of the first block from ring position `pos` on that has not been overwritten, or feed.count. */
size_t ring_model_first_held(uint64_t pos);

/* Checks the ring's tail, its sessions, its oldest positions and a search for each block against the journal.
 */
void ring_model_check(void);
