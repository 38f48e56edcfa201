/* The keys of [channel NAME] for MoldUDP64 and IEX-TP packets, live or in a capture. */
#include <arpa/inet.h>
#include <net/if.h>

#include "common/base/memory.h"
#include "common/config/storage.h"
#include "common/config/values.h"

#define SEPARATORS ", \t"

static struct udp_config *udp_of(const struct reading *reading)
{
    return &((struct channel_config *)reading->object)->udp;
}

static bool is_numeric(const char *host)
{
    struct in6_addr binary;
    return inet_pton(AF_INET, host, &binary) == 1 || inet_pton(AF_INET6, host, &binary) == 1;
}

static bool is_group(const struct address *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    return (inet_pton(AF_INET, address->host, &v4) == 1 && IN_MULTICAST(ntohl(v4.s_addr))) ||
           (inet_pton(AF_INET6, address->host, &v6) == 1 && IN6_IS_ADDR_MULTICAST(&v6));
}

static bool read_host(const char *text, struct address *address, struct error *error)
{
    bool is_bare_ipv6 = strchr(text, ':') != NULL && is_numeric(text);
    if (!address_parse(path_format(is_bare_ipv6 ? "[%.300s]:1" : "%.300s:1", text).text, address, error)) {
        return error_set(error, "'%.64s' is not a host's name or address, with no port", text);
    }
    address->port = 0;
    return !is_group(address) || error_set(error, "%s is a multicast group, not a host", address->host);
}

static bool read_flow(const char *text, struct address *address, struct error *error)
{
    return address_parse(text, address, error) &&
           (is_numeric(address->host) ||
            error_set(error, "a capture holds no names; write %s as an address", address->host));
}

static bool read_list(struct reading *reading, size_t limit,
                      bool (*read)(const char *text, struct address *address, struct error *error))
{
    struct address_list *list = reading_field(reading);
    reading->normal = "";
    for (const char *rest = reading->text; *(rest += strspn(rest, SEPARATORS)) != '\0';) {
        size_t length = strcspn(rest, SEPARATORS);
        if (list->count == limit) {
            return error_set(reading->error, "it takes at most %zu addresses", limit);
        }
        struct address *address = &list->items[list->count++];
        if (!read(storage_format(reading->config, "%.*s", (int)length, rest), address, reading->error)) {
            return false;
        }
        reading->normal =
            storage_format(reading->config, "%s%s%s", reading->normal, list->count > 1 ? ", " : "",
                           address->port != 0 ? address_print(address).text : address->host);
        rest += length;
    }
    return list->count > 0 || error_set(reading->error, "it names no address");
}

static bool value_senders(struct reading *reading)
{
    return read_list(reading, ADDRESS_LIST_LIMIT, read_host);
}

static bool value_servers(struct reading *reading)
{
    return read_list(reading, ADDRESS_LIST_LIMIT, address_parse);
}

static bool value_flows(struct reading *reading)
{
    return read_list(reading, COUNT_OF(udp_of(reading)->interfaces), read_flow);
}

static bool value_interface(struct reading *reading)
{
    const char *text = reading->text;
    if (!is_numeric(text) && (strlen(text) >= IF_NAMESIZE || strpbrk(text, SEPARATORS "/") != NULL)) {
        return error_set(reading->error, "'%.64s' is not one interface's name or address", text);
    }
    return reading_keep_text(reading, text);
}

/* Without source_b, line B is line A's group on another interface. */
static bool value_interface_b(struct reading *reading)
{
    struct address_list *lines = &udp_of(reading)->lines;
    if (lines->count == 1) {
        lines->items[lines->count++] = lines->items[0];
    }
    return value_interface(reading);
}

const char *unless_udp(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    return source_is_udp(channel->source) ? NULL : "it is for a mold:// or iextp:// source";
}

static const char *unless_pcap(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    return channel->source == SOURCE_PCAP ? NULL : "it is for a pcap: source";
}

static const char *unless_packets(const struct reading *reading)
{
    bool has_packets = unless_udp(reading) == NULL || unless_pcap(reading) == NULL;
    return has_packets ? NULL : "it is for a mold://, iextp:// or pcap: source";
}

static const char *unless_group(const struct reading *reading, size_t line)
{
    if (unless_udp(reading) != NULL) {
        return unless_udp(reading);
    }
    return is_group(&udp_of(reading)->lines.items[line]) ? NULL : "it is for a multicast group";
}

static const char *unless_group_a(const struct reading *reading)
{
    return unless_group(reading, 0);
}

static const char *unless_group_b(const struct reading *reading)
{
    return unless_group(reading, udp_of(reading)->lines.count > 1);
}

static const char *unless_server(const struct reading *reading)
{
    return udp_of(reading)->servers.count > 0 ? NULL : "it is for a source with a rerequest server";
}

const struct setting udp_settings[] = {
    {CHANNEL("interface", value_interface, "the name or address of the interface on which to join"),
     IN_CHANNEL(udp.interfaces[0]), .why_idle = unless_group_a},
    {CHANNEL("interface_b", value_interface_b, "the name or address of the interface for line B"),
     IN_CHANNEL(udp.interfaces[1]), .why_idle = unless_group_b},
    {CHANNEL("sender", value_senders, "the hosts whose packets are taken"), IN_CHANNEL(udp.senders),
     .why_idle = unless_udp},
    {CHANNEL("receive_buffer", value_quantity, "the size of each socket's buffer"),
     IN_CHANNEL(udp.receive_buffer), .range = {QUANTITY_BYTES, 64 << 10, 512 << 20}, .fallback = "32M",
     .why_idle = unless_udp},
    {CHANNEL("rerequest", value_servers, "the re-request servers, as HOST:PORT, ..."),
     IN_CHANNEL(udp.servers), .why_idle = unless_udp},
    {CHANNEL("request_rate", value_quantity, "the most re-requests a second"), IN_CHANNEL(udp.request_rate),
     .range = {QUANTITY_COUNT, 1, 1000000}, .fallback = "20000", .why_idle = unless_server},
    {CHANNEL("gap_timeout", value_quantity, "how long a gap may stay open"), IN_CHANNEL(udp.gap_timeout_ns),
     .range = {QUANTITY_DURATION, NS_PER_MS, DAY_NS}, .fallback = "2s", .why_idle = unless_packets},
    {CHANNEL("flow", value_flows, "where the wanted packets were sent, as ADDRESS:PORT; two for two lines"),
     IN_CHANNEL(udp.lines), .why_idle = unless_pcap},
    {0},
};
