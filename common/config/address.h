/* HOST:PORT as the configuration writes it. Nothing here looks a name up. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

struct address {
    char host[256]; /* without an IPv6 address's brackets */
    uint16_t port;
};

struct address_text {
    char text[sizeof(struct address) + 8];
};

/* The host comes out in one spelling: names in lower case, IPv6 addresses in their shortest form. */
bool address_parse(const char *text, struct address *address, struct error *error);
struct address_text address_print(const struct address *address);

bool address_is_loopback(const struct address *address);

/* Whether listening on one would keep a second listener from the other. */
bool address_overlaps(const struct address *left, const struct address *right);
