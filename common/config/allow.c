#include "common/config/allow.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

#define SEPARATORS ", \t"

enum { IPV4_BITS = 32, IPV6_BITS = 128, MAPPING_BITS = IPV6_BITS - IPV4_BITS };

static struct in6_addr map_ipv4(struct in_addr address)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address.s_addr}};
}

static struct in6_addr keep_prefix(struct in6_addr address, unsigned bits)
{
    for (unsigned i = bits / 8; i < sizeof address.s6_addr; i++) {
        address.s6_addr[i] &= i == bits / 8 ? 0xff00 >> bits % 8 : 0;
    }
    return address;
}

static bool parse_range(char *entry, struct allow_range *range, struct error *error)
{
    char *prefix = entry;
    const char *host = strsep(&prefix, "/");
    struct in_addr v4;
    unsigned most_bits = IPV6_BITS;
    if (inet_pton(AF_INET, host, &v4) == 1) {
        range->first = map_ipv4(v4);
        most_bits = IPV4_BITS;
    } else if (inet_pton(AF_INET6, host, &range->first) != 1) {
        return error_set(error,
                         "'%s' is not an IP address; write addresses or ranges without names, ports or "
                         "brackets, such as 192.0.2.7, 10.1.0.0/16, 2001:db8::/32",
                         host);
    }
    uint64_t bits = most_bits;
    if (prefix != NULL && (!text_to_u64(prefix, &bits) || bits > most_bits)) {
        return error_set(error, "the prefix length of %s/%s is not a number from 0 to %u", host, prefix,
                         most_bits);
    }
    range->prefix_bits = (uint8_t)(bits + IPV6_BITS - most_bits);
    range->first = keep_prefix(range->first, range->prefix_bits);
    return true;
}

bool allow_parse(const char *text, struct allow_list *list, struct error *error)
{
    list->count = 0;
    text += strspn(text, SEPARATORS);
    while (*text != '\0') {
        if (list->count == ALLOW_MOST_RANGES) {
            return error_set(error, "there are more than %d entries; join some into ranges",
                             ALLOW_MOST_RANGES);
        }
        char entry[64];
        size_t length = strcspn(text, SEPARATORS);
        if (length >= sizeof entry) {
            return error_set(error, "'%.64s' is too long for an address or a range", text);
        }
        text_copy(entry, length + 1, text);
        if (!parse_range(entry, &list->ranges[list->count++], error)) {
            return false;
        }
        text += length + strspn(text + length, SEPARATORS);
    }
    return list->count > 0 || error_set(error, "it names no address");
}

struct allow_text allow_print(const struct allow_list *list)
{
    struct allow_text printed = {""};
    char *at = printed.text;
    for (size_t i = 0; i < list->count; i++) {
        const struct allow_range *range = &list->ranges[i];
        bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&range->first);
        char host[INET6_ADDRSTRLEN];
        inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &range->first.s6_addr[is_ipv4 ? MAPPING_BITS / 8 : 0], host,
                  sizeof host);
        at += sprintf(at, "%s%s/%d", i > 0 ? ", " : "", host,
                      range->prefix_bits - (is_ipv4 ? MAPPING_BITS : 0));
    }
    return printed;
}

static struct in6_addr widened(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? map_ipv4(((const struct sockaddr_in *)address)->sin_addr)
                                         : ((const struct sockaddr_in6 *)address)->sin6_addr;
}

void allow_add_network(struct allow_list *list, const struct sockaddr *address, const struct sockaddr *mask)
{
    struct in6_addr wide_mask = widened(mask);
    unsigned bits = mask->sa_family == AF_INET ? MAPPING_BITS : 0;
    for (size_t i = bits / 8; i < sizeof wide_mask.s6_addr; i++) {
        bits += (unsigned)__builtin_popcount(wide_mask.s6_addr[i]);
    }
    if (list->count < ALLOW_MOST_RANGES) {
        list->ranges[list->count++] =
            (struct allow_range){keep_prefix(widened(address), bits), (uint8_t)bits};
    }
}

bool allow_admits(const struct allow_list *list, const struct sockaddr *peer)
{
    struct in6_addr address = widened(peer);
    for (size_t i = 0; i < list->count; i++) {
        const struct allow_range *range = &list->ranges[i];
        struct in6_addr first = keep_prefix(address, range->prefix_bits);
        if (IN6_ARE_ADDR_EQUAL(&first, &range->first) &&
            IN6_IS_ADDR_V4MAPPED(&address) == IN6_IS_ADDR_V4MAPPED(&range->first)) {
            return true;
        }
    }
    return false;
}
