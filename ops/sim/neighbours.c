#include "ops/sim/neighbours.h"

#include <ifaddrs.h>

#include "common/base/command.h"
#include "common/base/memory.h"

enum { IPV4_OFFSET = 12 };

static struct in6_addr widened(const union endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET6) {
        return endpoint->v6.sin6_addr;
    }
    struct in6_addr mapped = {.s6_addr = {[IPV4_OFFSET - 2] = 0xff, 0xff}};
    memcpy(mapped.s6_addr + IPV4_OFFSET, &endpoint->v4.sin_addr, sizeof endpoint->v4.sin_addr);
    return mapped;
}

void sim_neighbours_add(struct sim_neighbours *neighbours, const union endpoint *own,
                        const union endpoint *mask)
{
    struct sim_network network = {widened(own), widened(mask)};
    if (own->any.sa_family == AF_INET) {
        memset(network.mask.s6_addr, 0xff, IPV4_OFFSET);
    }
    neighbours->networks = memory_resize(neighbours->networks, neighbours->count + 1, sizeof network);
    neighbours->networks[neighbours->count++] = network;
}

bool sim_neighbours_find(struct sim_neighbours *neighbours, struct error *error)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0) {
        return error_set(error, "cannot list the network interfaces: %m");
    }
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next) {
        int family = each->ifa_addr != NULL ? each->ifa_addr->sa_family : AF_UNSPEC;
        if ((family == AF_INET || family == AF_INET6) && each->ifa_netmask != NULL) {
            sim_neighbours_add(neighbours, (const union endpoint *)each->ifa_addr,
                               (const union endpoint *)each->ifa_netmask);
        }
    }
    freeifaddrs(all);
    return true;
}

void sim_neighbours_fini(struct sim_neighbours *neighbours)
{
    free(neighbours->networks);
}

static bool is_within(const struct sim_network *network, const struct in6_addr *address)
{
    for (size_t i = 0; i < sizeof address->s6_addr; i++) {
        if (((address->s6_addr[i] ^ network->address.s6_addr[i]) & network->mask.s6_addr[i]) != 0) {
            return false;
        }
    }
    return true;
}

bool sim_neighbours_include(const struct sim_neighbours *neighbours, const union endpoint *peer)
{
    struct in6_addr address = widened(peer);
    for (size_t i = 0; i < neighbours->count; i++) {
        if (is_within(&neighbours->networks[i], &address)) {
            return true;
        }
    }
    return false;
}

void sim_neighbours_refuse(const union endpoint *peer, uint64_t *refused_count)
{
    if ((*refused_count)++ == 0) {
        command_fail(EXIT_OK, "warning: %s is on no attached network, and only --allow-remote would serve it",
                     endpoint_print(peer).text);
    }
}
