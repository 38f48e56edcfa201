/* The networks that this machine is attached to, loopback included. A request of 20 bytes draws an answer of
 * 1,400 to whatever address it claims, so by default nobody further away is served. */
#pragma once

#include <stddef.h>

#include "common/wire/udp.h"

/* An IPv4 network is held in its IPv6-mapped form. */
struct sim_network {
    struct in6_addr address;
    struct in6_addr mask;
};

struct sim_neighbours {
    struct sim_network *networks;
    size_t count;
};

/* These two add to a list that starts zeroed. */
bool sim_neighbours_find(struct sim_neighbours *neighbours, struct error *error);
void sim_neighbours_add(struct sim_neighbours *neighbours, const union endpoint *own,
                        const union endpoint *mask);
void sim_neighbours_fini(struct sim_neighbours *neighbours);

bool sim_neighbours_include(const struct sim_neighbours *neighbours, const union endpoint *peer);

/* Says, for the first peer only, why it is not served. */
void sim_neighbours_refuse(const union endpoint *peer, uint64_t *refused_count);
