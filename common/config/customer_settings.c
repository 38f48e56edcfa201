/* The keys of [customer NAME]. */
#include <arpa/inet.h>
#include <string.h>

#include "common/config/credentials.h"
#include "common/config/nearest.h"
#include "common/config/storage.h"
#include "common/config/values.h"
#include "common/wire/mold.h"

static bool value_password_hash(struct reading *reading)
{
    struct hash_parts parts;
    if (!credentials_parse_hash(reading->text, &parts)) {
        /* The text may be the password itself, so it stays out of the message. */
        return error_set(reading->error,
                         "this is not a hash; `dfh customer set %s --password-stdin` writes one",
                         reading->section->name);
    }
    return reading_keep_text(reading, reading->text);
}

static bool is_mold(const struct customer_config *customer)
{
    return customer->protocol == PROTOCOL_MOLD;
}

static bool is_group(const struct address *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    return (inet_pton(AF_INET, address->host, &v4) == 1 && IN_MULTICAST(ntohl(v4.s_addr))) ||
           (inet_pton(AF_INET6, address->host, &v6) == 1 && IN6_IS_ADDR_MULTICAST(&v6));
}

static bool read_address(struct reading *reading)
{
    struct address *address = reading_field(reading);
    if (!address_parse(reading->text, address, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s", address_print(address).text);
    return true;
}

static bool value_listen(struct reading *reading)
{
    const struct customer_config *customer = reading->object;
    const struct address *address = &customer->listen;
    if (!read_address(reading)) {
        return false;
    }
    if (is_group(address)) {
        return error_set(reading->error, "%s is a multicast group; write an address of this machine",
                         reading->normal);
    }
    if (!is_mold(customer) && !address_is_loopback(address) &&
        section_entry(reading->section, "tls") == NULL) {
        return error_set(
            reading->error,
            "%s is not loopback, and this version has no TLS; set tls = off to let passwords and "
            "data cross the network in the clear",
            reading->normal);
    }
    /* UDP and TCP each have their own ports. */
    for (const struct customer_config *other = reading->config->customers; other != customer; other++) {
        if (is_mold(other) == is_mold(customer) && address_overlaps(address, &other->listen)) {
            return error_set(reading->error, "customer %s already listens on %s", other->name,
                             address_print(&other->listen).text);
        }
    }
    return true;
}

static bool value_send_to(struct reading *reading)
{
    const struct customer_config *customer = reading->object;
    const struct address *address = &customer->mold.send_to;
    if (!read_address(reading)) {
        return false;
    }
    if (strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0) {
        return error_set(reading->error, "%s names no receiver; write its address, or a multicast group",
                         reading->normal);
    }
    bool is_own_port = strcmp(address->host, customer->listen.host) == 0 || address_is_loopback(address);
    return !is_own_port || !address_overlaps(address, &customer->listen) ||
           error_set(reading->error, "%s is where this customer's requests arrive; write the receiver's port",
                     reading->normal);
}

static bool value_interface(struct reading *reading)
{
    return reading_keep_text(reading, reading->text);
}

static bool value_allow(struct reading *reading)
{
    struct allow_list *list = reading_field(reading);
    if (!allow_parse(reading->text, list, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s", allow_print(list).text);
    return true;
}

static bool value_channel(struct reading *reading)
{
    struct customer_config *customer = reading->object;
    const struct config *config = reading->config;
    customer->channel = config_channel(config, reading->text);
    if (customer->channel != NULL) {
        return true;
    }
    struct nearest nearest = {.to = reading->text};
    for (size_t i = 0; i < config->channel_count; i++) {
        nearest_offer(&nearest, config->channels[i].name);
    }
    if (nearest.word == NULL) {
        return error_set(reading->error, "there is no [channel %.64s], nor any other", reading->text);
    }
    return error_set(reading->error, "there is no [channel %.64s]; the nearest is %s", reading->text,
                     nearest.word);
}

static const char *unless_connected(const struct reading *reading)
{
    return is_mold(reading->object) ? "MoldUDP64 has no connections and no logins" : NULL;
}

static const char *unless_login(const struct reading *reading)
{
    return section_entry(reading->section, "auth") == NULL || is_mold(reading->object)
               ? unless_connected(reading)
               : "with auth = none every login is accepted";
}

static const char *unless_mold(const struct reading *reading)
{
    return is_mold(reading->object) ? NULL : "in this version it is for protocol = mold";
}

static const char *unless_multicast(const struct reading *reading)
{
    const struct customer_config *customer = reading->object;
    return is_mold(customer) && !is_group(&customer->mold.send_to) ? "send_to is not a multicast group"
                                                                   : unless_mold(reading);
}

static const char *unless_listening(const struct reading *reading)
{
    return is_mold(reading->object) && section_entry(reading->section, "listen") == NULL
               ? "without listen there is no request port"
               : NULL;
}

static const char *unless_requests(const struct reading *reading)
{
    return is_mold(reading->object) ? unless_listening(reading) : unless_mold(reading);
}

const struct setting customer_settings[] = {
    {CUSTOMER("channel", value_channel, "the name of the channel to deliver"), .required = true},
    {CUSTOMER("protocol", value_choice, "the protocol to deliver it in: soup or mold"), IN_CUSTOMER(protocol),
     CHOICES("soup", "mold"), .required = true},
    {CUSTOMER("tls", value_sole_choice, "off, since this version has no TLS"), CHOICES("off")},
    {CUSTOMER("listen", value_listen, "the HOST:PORT that the customer connects to"), IN_CUSTOMER(listen),
     .required = true, .why_idle = unless_listening},
    {CUSTOMER("auth", value_sole_choice, "none; leave it out to ask for a user and a password"),
     CHOICES("none")},
    {CUSTOMER("user", value_user, "the customer's login name, unless auth = none"), IN_CUSTOMER(user),
     .required = true, .why_idle = unless_login},
    {CUSTOMER("password_hash", value_password_hash,
              "what `dfh customer add` or `set` writes with --password-stdin, unless auth = none"),
     IN_CUSTOMER(password_hash), .required = true, .why_idle = unless_login},
    {CUSTOMER("symbols", value_sole_choice, "all, since this version delivers only the whole feed"),
     CHOICES("all"), .required = true},
    {CUSTOMER("max_connections", value_quantity, "how many connections may be logged in at once"),
     IN_CUSTOMER(max_connections), .range = {QUANTITY_COUNT, 1, 1024}, .fallback = "64",
     .why_idle = unless_connected},
    {CUSTOMER("timeout", value_quantity, "the silence after which a connection is dropped"),
     IN_CUSTOMER(timeout_ns), .range = {QUANTITY_DURATION, NS_PER_S, DAY_NS}, .fallback = "15s",
     .why_idle = unless_connected},
    {CUSTOMER("login_timeout", value_quantity, "how long a new connection has to log in"),
     IN_CUSTOMER(login_timeout_ns), .range = {QUANTITY_DURATION, NS_PER_MS, DAY_NS}, .fallback = "30s",
     .why_idle = unless_connected},
    {CUSTOMER("send_to", value_send_to, "the HOST:PORT of the receiver, or of a multicast group"),
     IN_CUSTOMER(mold.send_to), .required = true, .why_idle = unless_mold},
    {CUSTOMER("interface", value_interface, "the name or an address of the interface to send multicast on"),
     IN_CUSTOMER(mold.interface), .why_idle = unless_multicast},
    {CUSTOMER("multicast_hops", value_quantity, "the IP time to live; 1 stays on the local network"),
     IN_CUSTOMER(mold.multicast_hops), .range = {QUANTITY_COUNT, 0, 255}, .fallback = "1",
     .why_idle = unless_multicast},
    {CUSTOMER("packet_size", value_quantity, "the most bytes in a packet, with its header of 20"),
     IN_CUSTOMER(mold.packet_size), .range = {QUANTITY_BYTES, 64, MOLD_LARGEST_PACKET}, .fallback = "1420",
     .why_idle = unless_mold},
    {CUSTOMER("bandwidth", value_quantity, "the most bytes to send in a second"), IN_CUSTOMER(bandwidth),
     .range = {QUANTITY_BYTES, 1 << 10, UINT64_C(64) << 30}, .fallback = "24M", .why_idle = unless_mold},
    {CUSTOMER("start_at", value_choice, "where a new customer starts in the session: first or live"),
     IN_CUSTOMER(mold.start_at), CHOICES("first", "live"), .fallback = "first", .why_idle = unless_mold},
    {CUSTOMER("allow", value_allow,
              "the addresses whose requests are answered, such as 192.0.2.7, 10.1.0.0/16"),
     IN_CUSTOMER(allow), .required = true, .why_idle = unless_requests},
    {CUSTOMER("request_rate", value_quantity, "the most answers that one address gets in a second"),
     IN_CUSTOMER(mold.request_rate), .range = {QUANTITY_COUNT, 1, 1000000}, .fallback = "20k",
     .why_idle = unless_requests},
    {CUSTOMER("spin", value_quantity, "how long to poll before sleeping"), IN_CUSTOMER(spin_ns),
     .range = {QUANTITY_DURATION, 0, NS_PER_S}, .fallback = "0"},
    {CUSTOMER("start_of_day", value_sole_choice, "off, since this version keeps no images"), CHOICES("off"),
     .fallback = "off"},
    {CUSTOMER("slow", value_sole_choice,
              "replay, since this version always serves a slow customer from history"),
     CHOICES("replay"), .fallback = "replay"},
    {0},
};
