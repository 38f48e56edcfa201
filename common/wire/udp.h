/* UDP sockets that never block, unicast or multicast, over IPv4 or IPv6. */
#pragma once

#include <netinet/in.h>

#include "common/config/address.h"

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Blocks while a name is looked up. A name with addresses of both kinds gives its IPv4 one. */
bool endpoint_resolve(const struct address *address, union endpoint *endpoint, struct error *error);
struct address_text endpoint_print(const union endpoint *endpoint);
bool endpoint_is_multicast(const union endpoint *endpoint);
bool endpoint_has_host_of(const union endpoint *endpoint, const union endpoint *other);
bool endpoint_equal(const union endpoint *endpoint, const union endpoint *other);

static inline socklen_t endpoint_size(const union endpoint *endpoint)
{
    return endpoint->any.sa_family == AF_INET6 ? sizeof endpoint->v6 : sizeof endpoint->v4;
}

/* `interface` is a name or one of its addresses. NULL gives 0, which leaves the choice to the routes. */
bool udp_find_interface(const char *interface, unsigned *index, struct error *error);

/* These return the socket, or -1 with `error` set. Only a multicast group can be bound twice. */
int udp_bind(const union endpoint *local, struct error *error);

/* For sendto(), so that a port which nobody listens on is no error. The last two apply to multicast. */
int udp_open_sender(const union endpoint *to, const char *interface, int hops, struct error *error);
