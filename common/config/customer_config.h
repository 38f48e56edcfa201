/* A [customer] section. */
#pragma once

#include "common/config/allow.h"
#include "common/config/channel_config.h"

enum customer_protocol { PROTOCOL_SOUP, PROTOCOL_MOLD };

enum start_at { START_AT_FIRST, START_AT_LIVE };

struct mold_delivery_config {
    struct address send_to;
    const char *interface; /* NULL leaves it to the routes */
    uint64_t multicast_hops;
    uint64_t packet_size;
    uint64_t request_rate;
    enum start_at start_at;
};

struct customer_config {
    char name[NAME_SIZE];
    const struct channel_config *channel;
    enum customer_protocol protocol;
    struct address listen; /* port 0 if there is none */
    struct allow_list allow;
    const char *user;          /* NULL with auth = none */
    const char *password_hash; /* NULL with auth = none */
    uint64_t max_connections;
    int64_t timeout_ns; /* silence after which a connection is dropped */
    int64_t login_timeout_ns;
    int64_t spin_ns;
    uint64_t bandwidth; /* bytes a second */
    struct mold_delivery_config mold;
    uint64_t digest;
};
