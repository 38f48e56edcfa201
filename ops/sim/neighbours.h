/* The networks that this machine is attached to, loopback included. A request of 20 bytes draws an answer of
 * 1,400 to whatever address it claims, so by default nobody further away is served. */
#pragma once

#include "common/config/allow.h"
#include "common/wire/udp.h"

bool sim_neighbours_find(struct allow_list *neighbours, struct error *error);

/* Says, for the first peer only, why it is not served. */
void sim_neighbours_refuse(const union endpoint *peer, uint64_t *refused_count);
