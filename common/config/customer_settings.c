/* The keys of [customer NAME]. */
#include "common/config/credentials.h"
#include "common/config/nearest.h"
#include "common/config/storage.h"
#include "common/config/values.h"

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

static bool value_listen(struct reading *reading)
{
    struct address *address = reading_field(reading);
    if (!address_parse(reading->text, address, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s", address_print(address).text);
    if (!address_is_loopback(address) && section_entry(reading->section, "tls") == NULL) {
        return error_set(
            reading->error,
            "%s is not loopback, and this version has no TLS; set tls = off to let passwords and "
            "data cross the network in the clear",
            reading->normal);
    }
    for (const struct customer_config *other = reading->config->customers; other != reading->object;
         other++) {
        if (address_overlaps(address, &other->listen)) {
            return error_set(reading->error, "customer %s already listens on %s", other->name,
                             address_print(&other->listen).text);
        }
    }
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

static const char *unless_login(const struct reading *reading)
{
    return section_entry(reading->section, "auth") == NULL ? NULL
                                                           : "with auth = none every login is accepted";
}

const struct setting customer_settings[] = {
    {CUSTOMER("channel", value_channel, "the name of the channel to deliver"), .required = true},
    {CUSTOMER("protocol", value_choice, "the protocol to deliver it in: soup"), IN_CUSTOMER(protocol),
     CHOICES("soup"), .required = true},
    {CUSTOMER("tls", value_sole_choice, "off, since this version has no TLS"), CHOICES("off")},
    {CUSTOMER("listen", value_listen, "the HOST:PORT that the customer connects to"), IN_CUSTOMER(listen),
     .required = true},
    {CUSTOMER("auth", value_sole_choice, "none; leave it out to ask for a user and a password"),
     CHOICES("none")},
    {CUSTOMER("user", value_user, "the customer's login name, unless auth = none"), IN_CUSTOMER(user),
     .required = true, .why_idle = unless_login},
    {CUSTOMER("password_hash", value_password_hash,
              "what `dfh customer add` or `set` writes with --password-stdin, unless auth = none"),
     IN_CUSTOMER(password_hash), .required = true, .why_idle = unless_login},
    {CUSTOMER("symbols", value_sole_choice, "all, since this version delivers only the whole feed"),
     CHOICES("all"), .required = true},
    {CUSTOMER("max_connections", value_quantity, "how many connections may be open at once"),
     IN_CUSTOMER(max_connections), .range = {QUANTITY_COUNT, 1, 1024}, .fallback = "64"},
    {CUSTOMER("timeout", value_quantity, "the silence after which a connection is dropped"),
     IN_CUSTOMER(timeout_ns), .range = {QUANTITY_DURATION, NS_PER_S, DAY_NS}, .fallback = "15s"},
    {CUSTOMER("login_timeout", value_quantity, "how long a new connection has to log in"),
     IN_CUSTOMER(login_timeout_ns), .range = {QUANTITY_DURATION, NS_PER_MS, DAY_NS}, .fallback = "30s"},
    {CUSTOMER("spin", value_quantity, "how long to poll before sleeping"), IN_CUSTOMER(spin_ns),
     .range = {QUANTITY_DURATION, 0, NS_PER_S}, .fallback = "0"},
    {CUSTOMER("start_of_day", value_sole_choice, "off, since this version keeps no images"), CHOICES("off"),
     .fallback = "off"},
    {CUSTOMER("slow", value_sole_choice,
              "replay, since this version always serves a slow customer from history"),
     CHOICES("replay"), .fallback = "replay"},
    {0},
};
