#include "common/config/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/config/syntax.h"

static bool normalise_ipv6(struct address *address, struct error *error)
{
    struct in6_addr binary;
    if (inet_pton(AF_INET6, address->host, &binary) != 1) {
        return error_set(error, "'%s' is not an IPv6 address", address->host);
    }
    inet_ntop(AF_INET6, &binary, address->host, sizeof address->host);
    return true;
}

static bool is_ipv4(const char *host)
{
    struct in_addr binary;
    return inet_pton(AF_INET, host, &binary) == 1;
}

static bool check_host(const char *host, struct error *error)
{
    if (strchr(host, ':') != NULL) {
        return error_set(error, "write HOST:PORT, with an IPv6 address in brackets: [::1]:9001");
    }
    if (host[strspn(host, "0123456789.")] == '\0') {
        return is_ipv4(host) || error_set(error, "'%s' is not an IPv4 address", host);
    }
    return host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_")] == '\0' ||
           error_set(error, "'%s' is not a host name or an address", host);
}

bool address_parse(const char *text, struct address *address, struct error *error)
{
    const char *colon = strrchr(text, ':');
    uint64_t port = 0;
    if (colon == NULL || colon == text || !text_to_u64(colon + 1, &port)) {
        return error_set(error, "'%.64s' is not HOST:PORT, such as 127.0.0.1:9001", text);
    }
    if (port < 1 || port > UINT16_MAX) {
        return error_set(error, "port %s is outside 1 to 65535", colon + 1);
    }
    bool in_brackets = text[0] == '[' && colon[-1] == ']';
    size_t length = (size_t)(colon - text) - (in_brackets ? 2 : 0);
    if (length >= sizeof address->host) {
        return error_set(error, "the host is longer than %zu characters", sizeof address->host - 1);
    }
    *address = (struct address){.port = (uint16_t)port};
    memcpy(address->host, text + in_brackets, length);
    syntax_lower(address->host);
    return in_brackets ? normalise_ipv6(address, error) : check_host(address->host, error);
}

static bool is_ipv6(const char *host)
{
    return strchr(host, ':') != NULL;
}

struct address_text address_print(const struct address *address)
{
    struct address_text printed;
    snprintf(printed.text, sizeof printed.text, is_ipv6(address->host) ? "[%s]:%u" : "%s:%u", address->host,
             address->port);
    return printed;
}

bool address_is_loopback(const struct address *address)
{
    const char *host = address->host;
    return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (strncmp(host, "127.", 4) == 0 && is_ipv4(host));
}

static bool covers(const char *wide, const char *host)
{
    if (strcmp(wide, "localhost") == 0 && (strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0)) {
        return true;
    }
    return strcmp(wide, host) == 0 || strcmp(wide, "::") == 0 ||
           (strcmp(wide, "0.0.0.0") == 0 && !is_ipv6(host));
}

bool address_overlaps(const struct address *left, const struct address *right)
{
    return left->port == right->port && (covers(left->host, right->host) || covers(right->host, left->host));
}
