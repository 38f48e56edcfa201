#include "common/wire/udp.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>

#include "common/base/files.h"
#include "common/wire/tcp.h"

bool endpoint_resolve(const struct address *address, union endpoint *endpoint, struct error *error)
{
    struct addrinfo *found = tcp_resolve(address, error);
    if (found == NULL) {
        return false;
    }
    const struct addrinfo *chosen = found;
    while (chosen != NULL && chosen->ai_family != AF_INET) {
        chosen = chosen->ai_next;
    }
    chosen = chosen != NULL ? chosen : found;
    memset(endpoint, 0, sizeof *endpoint);
    memcpy(endpoint, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool is_ipv6(const union endpoint *endpoint)
{
    return endpoint->any.sa_family == AF_INET6;
}

static struct address address_of(const union endpoint *endpoint)
{
    struct address address = {.port =
                                  ntohs(is_ipv6(endpoint) ? endpoint->v6.sin6_port : endpoint->v4.sin_port)};
    const void *host = is_ipv6(endpoint) ? (const void *)&endpoint->v6.sin6_addr : &endpoint->v4.sin_addr;
    inet_ntop(endpoint->any.sa_family, host, address.host, sizeof address.host);
    return address;
}

struct address_text endpoint_print(const union endpoint *endpoint)
{
    struct address address = address_of(endpoint);
    return address_print(&address);
}

bool endpoint_is_multicast(const union endpoint *endpoint)
{
    return is_ipv6(endpoint) ? IN6_IS_ADDR_MULTICAST(&endpoint->v6.sin6_addr)
                             : IN_MULTICAST(ntohl(endpoint->v4.sin_addr.s_addr));
}

bool endpoint_has_host_of(const union endpoint *endpoint, const union endpoint *other)
{
    return endpoint->any.sa_family == other->any.sa_family &&
           (is_ipv6(endpoint) ? IN6_ARE_ADDR_EQUAL(&endpoint->v6.sin6_addr, &other->v6.sin6_addr)
                              : endpoint->v4.sin_addr.s_addr == other->v4.sin_addr.s_addr);
}

bool endpoint_equal(const union endpoint *endpoint, const union endpoint *other)
{
    return endpoint_has_host_of(endpoint, other) &&
           (is_ipv6(endpoint) ? endpoint->v6.sin6_port == other->v6.sin6_port
                              : endpoint->v4.sin_port == other->v4.sin_port);
}

bool udp_find_interface(const char *interface, unsigned *index, struct error *error)
{
    *index = interface != NULL ? if_nametoindex(interface) : 0;
    if (interface == NULL || *index != 0) {
        return true;
    }
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0) {
        return error_set(error, "cannot list the network interfaces: %m");
    }
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next) {
        const union endpoint *own = (const union endpoint *)each->ifa_addr;
        if (own != NULL && (own->any.sa_family == AF_INET || is_ipv6(own)) &&
            strcasecmp(address_of(own).host, interface) == 0) {
            *index = if_nametoindex(each->ifa_name);
        }
    }
    freeifaddrs(all);
    return *index != 0 || error_set(error, "no network interface has the name or address %s", interface);
}

static int open_socket(const union endpoint *endpoint)
{
    return socket(endpoint->any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int udp_bind(const union endpoint *local, struct error *error)
{
    int fd = open_socket(local);
    /* Two sockets on one unicast port would each get only some of the packets. */
    int is_shared = endpoint_is_multicast(local);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &is_shared, sizeof is_shared) != 0 ||
        bind(fd, &local->any, endpoint_size(local)) != 0) {
        error_format(error, "cannot bind to %s: %m", endpoint_print(local).text);
        file_close(&fd);
    }
    return fd;
}

static bool aim_multicast(int fd, const union endpoint *group, const char *interface, unsigned index,
                          int hops)
{
    if (is_ipv6(group)) {
        return setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, &index, sizeof index) == 0 &&
               setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, &hops, sizeof hops) == 0;
    }
    struct ip_mreqn way_out = {.imr_ifindex = (int)index};
    /* An interface that is named by an address sends from that one. */
    inet_pton(AF_INET, interface != NULL ? interface : "", &way_out.imr_address);
    return setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &way_out, sizeof way_out) == 0 &&
           setsockopt(fd, IPPROTO_IP, IP_MULTICAST_TTL, &hops, sizeof hops) == 0;
}

int udp_open_sender(const union endpoint *to, const char *interface, int hops, struct error *error)
{
    unsigned index = 0;
    if (!udp_find_interface(interface, &index, error)) {
        return -1;
    }
    int fd = open_socket(to);
    if (fd < 0 || (endpoint_is_multicast(to) && !aim_multicast(fd, to, interface, index, hops))) {
        error_format(error, "cannot send to %s: %m", endpoint_print(to).text);
        file_close(&fd);
    }
    return fd;
}
