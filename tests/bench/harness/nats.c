/* Core NATS, on a subject of one letter, which makes its frames as short as they can be. */
#include "tests/bench/harness/link.h"

#define CONNECT "CONNECT {\"verbose\":false,\"pedantic\":false,\"echo\":false}\r\n"

static size_t control(struct link *link, const uint8_t *bytes, size_t size)
{
    const char *line = (const char *)bytes;
    size_t taken = line_size(bytes, size);
    if (taken == 0) {
        return 0;
    }
    if (strncmp(line, "PING", 4) == 0) {
        link_send_literal(link, (struct literal)LITERAL("PONG\r\n"));
    } else if (strncmp(line, "PONG", 4) == 0) {
        link->greeted = true;
    } else if (strncmp(line, "INFO", 4) != 0) {
        job_fail("NATS said: %.*s", (int)taken, line);
    }
    return taken;
}

static size_t parse(struct link *link, const uint8_t *bytes, size_t size)
{
    return link_scan(link, bytes, size, (struct framing){LITERAL("MSG f 1 40\r\n"), LITERAL("\r\n")},
                     control);
}

static void greet_as_source(struct link *link)
{
    link_send_literal(link, (struct literal)LITERAL(CONNECT "PING\r\n"));
    link_await_greeting(link);
}

/* The answer to the PING shows that the subscription is in force. */
static void greet_as_sink(struct link *link)
{
    link_send_literal(link, (struct literal)LITERAL(CONNECT "SUB f 1\r\nPING\r\n"));
    link_await_greeting(link);
}

const struct protocol nats_protocol = {
    .name = "nats",
    .parse = parse,
    .greet_as_source = greet_as_source,
    .published = {LITERAL("PUB f 40\r\n"), LITERAL("\r\n")},
    .greet_as_sink = greet_as_sink,
};
