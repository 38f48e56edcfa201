#include "slr/capture_packet.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <pcap/dlt.h>
#include <sys/param.h>

#include "common/base/bytes.h"
#include "common/base/memory.h"

enum {
    VLAN_TAG_SIZE = 4,
    ETHERTYPE_SERVICE_VLAN = 0x88a8,
    ETHERTYPE_OLD_SERVICE_VLAN = 0x9100,
    IPV4_HEADER_SIZE = 20,
    IPV6_HEADER_SIZE = 40,
    IPV6_EXTENSION_UNIT = 8,
    UDP_HEADER_SIZE = 8,
    NO_ETHERTYPE = -1, /* only the IP header's version tells what it is */
};

struct link_layer {
    int link_type;
    unsigned header_size;
    int ethertype_offset;
};

/* A layer of a packet. */
struct layer {
    const uint8_t *bytes;
    size_t captured_size;
    size_t stated_size; /* by the IP header; less than captured_size before padding or a trailer */
};

const struct link_layer *link_layer_find(int link_type)
{
    static const struct link_layer links[] = {
        {DLT_EN10MB, 14, 12},        {DLT_LINUX_SLL, 16, 14},     {DLT_LINUX_SLL2, 20, 0},
        {DLT_RAW, 0, NO_ETHERTYPE},  {DLT_IPV4, 0, NO_ETHERTYPE}, {DLT_IPV6, 0, NO_ETHERTYPE},
        {DLT_NULL, 4, NO_ETHERTYPE}, {DLT_LOOP, 4, NO_ETHERTYPE},
    };
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        if (links[i].link_type == link_type) {
            return &links[i];
        }
    }
    return NULL;
}

static struct layer after_header(struct layer layer, size_t header_size)
{
    size_t captured = MIN(header_size, layer.captured_size);
    return (struct layer){layer.bytes + captured, layer.captured_size - captured,
                          layer.stated_size - MIN(header_size, layer.stated_size)};
}

static void set_endpoint(union endpoint *endpoint, int family, const uint8_t *host, const uint8_t *port)
{
    memset(endpoint, 0, sizeof *endpoint);
    endpoint->any.sa_family = (sa_family_t)family;
    if (family == AF_INET) {
        memcpy(&endpoint->v4.sin_addr, host, sizeof endpoint->v4.sin_addr);
        memcpy(&endpoint->v4.sin_port, port, sizeof endpoint->v4.sin_port);
    } else {
        memcpy(&endpoint->v6.sin6_addr, host, sizeof endpoint->v6.sin6_addr);
        memcpy(&endpoint->v6.sin6_port, port, sizeof endpoint->v6.sin6_port);
    }
}

/* RFC 768. `hosts` is the source address and then the destination, as both IP headers have them. */
static inline enum capture_state decode_udp(struct layer udp, int family, const uint8_t *hosts,
                                            struct datagram *datagram)
{
    if (udp.captured_size < UDP_HEADER_SIZE) {
        return CAPTURE_SNAPPED;
    }
    size_t host_size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    set_endpoint(&datagram->from, family, hosts, udp.bytes);
    set_endpoint(&datagram->to, family, hosts + host_size, udp.bytes + 2);
    size_t size = load_be16(udp.bytes + 4);
    if (size < UDP_HEADER_SIZE || size > udp.stated_size) {
        return CAPTURE_SKIPPED;
    }
    if (size > udp.captured_size) {
        return CAPTURE_SNAPPED;
    }
    datagram->bytes = udp.bytes + UDP_HEADER_SIZE;
    datagram->size = size - UDP_HEADER_SIZE;
    return CAPTURE_DATAGRAM;
}

/* Gives CAPTURE_DATAGRAM with the last fragment, and then turns `payload` into the whole. */
static enum capture_state add_fragment(struct reassembly *reassembly, const uint8_t *ip,
                                       struct layer *payload, struct datagram *datagram)
{
    if (payload->captured_size < payload->stated_size) {
        return CAPTURE_SNAPPED;
    }
    uint8_t key[FRAGMENT_KEY_SIZE];
    memcpy(key, ip + 12, 8);
    memcpy(key + 8, ip + 4, 2);
    uint16_t fragment = load_be16(ip + 6);
    size_t pos = (size_t)(fragment & IP_OFFMASK) * 8;
    if (pos == 0) {
        memcpy(reassembly->key, key, sizeof key);
        reassembly->offset = datagram->offset;
    } else if (pos != reassembly->size || memcmp(reassembly->key, key, sizeof key) != 0 ||
               pos + payload->stated_size > sizeof reassembly->bytes) {
        return CAPTURE_SKIPPED;
    }
    memcpy(reassembly->bytes + pos, payload->bytes, payload->stated_size);
    reassembly->size = pos + payload->stated_size;
    if ((fragment & IP_MF) != 0) {
        return CAPTURE_MORE;
    }
    *payload = (struct layer){reassembly->bytes, reassembly->size, reassembly->size};
    datagram->offset = reassembly->offset;
    return CAPTURE_DATAGRAM;
}

/* RFC 791 section 3.1. */
static enum capture_state decode_ipv4(struct layer ip, struct reassembly *reassembly,
                                      struct datagram *datagram)
{
    if (ip.captured_size < IPV4_HEADER_SIZE) {
        return CAPTURE_SNAPPED;
    }
    size_t header_size = (size_t)(ip.bytes[0] & 0xf) * 4;
    if (ip.bytes[9] != IPPROTO_UDP || header_size < IPV4_HEADER_SIZE) {
        return CAPTURE_SKIPPED;
    }
    ip.stated_size = load_be16(ip.bytes + 2);
    struct layer payload = after_header(ip, header_size);
    if ((load_be16(ip.bytes + 6) & (IP_MF | IP_OFFMASK)) != 0) {
        enum capture_state state = add_fragment(reassembly, ip.bytes, &payload, datagram);
        if (state != CAPTURE_DATAGRAM) {
            return state;
        }
    }
    return decode_udp(payload, AF_INET, ip.bytes + 12, datagram);
}

/* RFC 8200 sections 3 and 4. */
static enum capture_state decode_ipv6(struct layer ip, struct datagram *datagram)
{
    if (ip.captured_size < IPV6_HEADER_SIZE) {
        return CAPTURE_SNAPPED;
    }
    ip.stated_size = IPV6_HEADER_SIZE + (size_t)load_be16(ip.bytes + 4);
    uint8_t next = ip.bytes[6];
    struct layer payload = after_header(ip, IPV6_HEADER_SIZE);
    while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) {
        if (payload.captured_size < IPV6_EXTENSION_UNIT) {
            return CAPTURE_SNAPPED;
        }
        next = payload.bytes[0];
        payload = after_header(payload, ((size_t)payload.bytes[1] + 1) * IPV6_EXTENSION_UNIT);
    }
    return next == IPPROTO_UDP ? decode_udp(payload, AF_INET6, ip.bytes + 8, datagram) : CAPTURE_SKIPPED;
}

static bool is_vlan(uint16_t ethertype)
{
    return ethertype == ETHERTYPE_VLAN || ethertype == ETHERTYPE_SERVICE_VLAN ||
           ethertype == ETHERTYPE_OLD_SERVICE_VLAN;
}

static enum capture_state decode_link(const struct link_layer *link, struct layer frame,
                                      struct reassembly *reassembly, struct datagram *datagram)
{
    struct layer ip = after_header(frame, link->header_size);
    if (link->ethertype_offset != NO_ETHERTYPE && ip.captured_size > 0) {
        uint16_t ethertype = load_be16(frame.bytes + link->ethertype_offset);
        while (is_vlan(ethertype)) {
            if (ip.captured_size < VLAN_TAG_SIZE) {
                return CAPTURE_SNAPPED;
            }
            ethertype = load_be16(ip.bytes + 2);
            ip = after_header(ip, VLAN_TAG_SIZE);
        }
        if (ethertype != ETHERTYPE_IP && ethertype != ETHERTYPE_IPV6) {
            return CAPTURE_SKIPPED;
        }
    }
    if (ip.captured_size == 0) {
        return CAPTURE_SNAPPED;
    }
    switch (ip.bytes[0] >> 4) {
    case 4:
        return decode_ipv4(ip, reassembly, datagram);
    case 6:
        return decode_ipv6(ip, datagram);
    default:
        return CAPTURE_SKIPPED;
    }
}

enum capture_state packet_decode(const struct link_layer *link, const uint8_t *bytes, size_t size,
                                 struct reassembly *reassembly, struct datagram *datagram)
{
    datagram->to.any.sa_family = AF_UNSPEC;
    enum capture_state state = decode_link(link, (struct layer){bytes, size, size}, reassembly, datagram);
    if (state == CAPTURE_DATAGRAM) {
        /* A datagram that began before this one could not be the first after resuming at its offset. */
        reassembly->size = 0;
    }
    return state;
}
