/* A [customer] section. */
#pragma once

#include "common/config/channel_config.h"

enum customer_protocol { PROTOCOL_SOUP };

struct customer_config {
    char name[NAME_SIZE];
    const struct channel_config *channel;
    enum customer_protocol protocol;
    struct address listen;
    const char *user;          /* NULL with auth = none */
    const char *password_hash; /* NULL with auth = none */
    uint64_t max_connections;
    int64_t timeout_ns; /* silence after which a connection is dropped */
    int64_t login_timeout_ns;
    int64_t spin_ns;
    uint64_t digest;
};
