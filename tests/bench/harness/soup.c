/* SoupBinTCP 4.00. The source is the server. */
#include "tests/bench/harness/soup.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/bytes.h"
#include "common/base/files.h"

enum { LOGIN_SIZE = 49, ACCEPTED_SIZE = 33, NUMBER_WIDTH = 20 };

#define SEQUENCED                      \
    {                                  \
        LITERAL("\0\51S"), LITERAL("") \
    }
_Static_assert(MESSAGE_SIZE + 1 == '\51', "the length in SEQUENCED");

size_t soup_packet_size(const uint8_t *bytes, size_t size)
{
    if (size < SOUP_HEADER_SIZE) {
        return 0;
    }
    size_t packet_size = load_be16(bytes) + 2U;
    if (packet_size < SOUP_HEADER_SIZE) {
        job_fail("a Soup packet has no type");
    }
    return packet_size <= size ? packet_size : 0;
}

static void check_accepted(const struct link *link, const uint8_t *packet, size_t size)
{
    char number[NUMBER_WIDTH + 1] = "";
    if (size == ACCEPTED_SIZE) {
        memcpy(number, packet + size - NUMBER_WIDTH, NUMBER_WIDTH);
    }
    if (strtoull(number, NULL, 10) != link->next_seq) {
        job_fail("a login from %" PRIu64 " was accepted at '%s'", link->next_seq, number);
    }
}

size_t soup_control(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t packet_size = soup_packet_size(bytes, size);
    if (packet_size == 0) {
        return 0;
    }
    switch (bytes[2]) {
    case 'A':
        check_accepted(link, bytes, packet_size);
        link->greeted = true;
        break;
    case 'L':
        link->greeted = true;
        break;
    case 'Z':
        if (link->next_seq <= link->last_seq) {
            job_fail("the session ended before message %" PRIu64, link->next_seq);
        }
        break;
    case 'H':
    case 'R':
    case 'O':
    case '+':
        break;
    default:
        job_fail("a Soup packet '%c' of %zu bytes came in place of message %" PRIu64, bytes[2], packet_size,
                 link->next_seq);
    }
    return packet_size;
}

static size_t parse(struct link *link, const uint8_t *bytes, size_t size)
{
    return link_scan(link, bytes, size, (struct framing)SEQUENCED, soup_control);
}

bool soup_send_login(struct link *link)
{
    char login[LOGIN_SIZE + 1];
    snprintf(login, sizeof login, "%c%cL%-6s%-10s%10s%20" PRIu64, 0, LOGIN_SIZE - 2, "bench", "", "",
             link->next_seq);
    link->heartbeat = link->protocol->sink_heartbeat;
    return file_write_all(link->fd, login, LOGIN_SIZE);
}

static void greet_as_sink(struct link *link)
{
    if (!soup_send_login(link)) {
        job_fail("cannot send a Soup login: %m");
    }
    link_await_greeting(link);
}

static void greet_as_source(struct link *link)
{
    link_await_greeting(link);
    char accepted[ACCEPTED_SIZE + 1];
    snprintf(accepted, sizeof accepted, "%c%cA%10s%20d", 0, ACCEPTED_SIZE - 2, "BENCH", 1);
    link_send(link, accepted, ACCEPTED_SIZE);
    link->heartbeat = link->protocol->source_heartbeat;
}

const struct protocol soup_protocol = {
    .name = "soup",
    .parse = parse,
    .source_listens = true,
    .greet_as_source = greet_as_source,
    .published = SEQUENCED,
    .source_heartbeat = LITERAL("\0\1H"),
    .end_of_session = LITERAL("\0\1Z"),
    .greet_as_sink = greet_as_sink,
    .sink_heartbeat = LITERAL("\0\1R"),
};
