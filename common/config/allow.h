/* Which peers may be served: IPv4 and IPv6 addresses and CIDR ranges. An empty list admits nobody. */
#pragma once

#include <netinet/in.h>
#include <stddef.h>

#include "common/base/error.h"

enum { ALLOW_MOST_RANGES = 128 };

struct allow_range {
    struct in6_addr first; /* an IPv4 address is mapped: ::ffff:a.b.c.d */
    uint8_t prefix_bits;   /* of those 128 */
};

struct allow_list {
    size_t count;
    struct allow_range ranges[ALLOW_MOST_RANGES];
};

struct allow_text {
    char text[ALLOW_MOST_RANGES * (INET6_ADDRSTRLEN + sizeof "/128, ")];
};

/* Entries are separated by commas or spaces. Bits beyond a prefix are ignored. */
bool allow_parse(const char *text, struct allow_list *list, struct error *error);

/* One spelling for each entry, which allow_parse() reads back. */
struct allow_text allow_print(const struct allow_list *list);

/* Does nothing to a list that is full. */
void allow_add_network(struct allow_list *list, const struct sockaddr *address, const struct sockaddr *mask);

/* An IPv4 peer is the same peer on an IPv6 socket, and only IPv4 ranges admit it. */
bool allow_admits(const struct allow_list *list, const struct sockaddr *peer);
