#include "ops/sim/neighbours.h"

#include <ifaddrs.h>

#include "common/base/command.h"

bool sim_neighbours_find(struct allow_list *neighbours, struct error *error)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0) {
        return error_set(error, "cannot list the network interfaces: %m");
    }
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next) {
        int family = each->ifa_addr != NULL ? each->ifa_addr->sa_family : AF_UNSPEC;
        if ((family == AF_INET || family == AF_INET6) && each->ifa_netmask != NULL) {
            allow_add_network(neighbours, each->ifa_addr, each->ifa_netmask);
        }
    }
    freeifaddrs(all);
    return true;
}

void sim_neighbours_refuse(const union endpoint *peer, uint64_t *refused_count)
{
    if ((*refused_count)++ == 0) {
        command_fail(EXIT_OK, "warning: %s is on no attached network, and only --allow-remote would serve it",
                     endpoint_print(peer).text);
    }
}
