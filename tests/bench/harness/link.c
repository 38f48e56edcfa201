#include "tests/bench/harness/link.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/memory.h"

const struct protocol *protocol_named(const char *name)
{
    const struct protocol *const known[] = {&soup_protocol, &nats_protocol, &redis_pubsub_protocol,
                                            &redis_stream_protocol, NULL};
    for (size_t i = 0; known[i] != NULL; i++) {
        if (strcmp(known[i]->name, name) == 0) {
            return known[i];
        }
    }
    job_fail("there is no protocol named '%s'", name);
}

static struct sockaddr_in loopback_address(uint64_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int tcp_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    int on = 1;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
        job_fail("cannot make a socket: %m");
    }
    return fd;
}

int loopback_listen(uint64_t port)
{
    struct sockaddr_in address = loopback_address(port);
    int fd = tcp_socket();
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0) {
        job_fail("cannot listen on port %" PRIu64 ": %m", port);
    }
    return fd;
}

int loopback_accept(int listener)
{
    int fd = accept(listener, NULL, NULL);
    if (fd < 0) {
        job_fail("cannot accept a connection: %m");
    }
    return fd;
}

int loopback_try_connect(uint64_t port)
{
    struct sockaddr_in address = loopback_address(port);
    int fd = tcp_socket();
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        file_close(&fd);
    }
    return fd;
}

int loopback_connect(uint64_t port)
{
    int fd = loopback_try_connect(port);
    if (fd < 0) {
        job_fail("cannot connect to port %" PRIu64 ": %m", port);
    }
    return fd;
}

struct link *link_open(const struct protocol *protocol, int fd, uint64_t first_seq, uint64_t last_seq)
{
    int on = 1;
    struct timeval tick = {.tv_usec = LINK_TICK_MS * 1000};
    if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof tick) != 0) {
        job_fail("cannot set up a connection: %m");
    }
    struct link *link = memory_zeroed(sizeof *link);
    link->protocol = protocol;
    link->fd = fd;
    link->heartbeat_ns = clock_monotonic_ns();
    link->next_seq = first_seq;
    link->last_seq = last_seq;
    return link;
}

void link_close(struct link *link)
{
    close(link->fd);
    free(link);
}

void link_send(struct link *link, const void *bytes, size_t size)
{
    if (!file_write_all(link->fd, bytes, size)) {
        job_fail("cannot send to the %s peer: %m", link->protocol->name);
    }
}

void link_send_literal(struct link *link, struct literal literal)
{
    link_send(link, literal.bytes, literal.size);
}

bool link_try_receive(struct link *link, int flags)
{
    ssize_t got = recv(link->fd, link->input + link->held, sizeof link->input - link->held, flags);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        return false;
    }
    link->read_ns = clock_monotonic_ns();
    if (got > 0) {
        size_t size = link->held + (size_t)got;
        size_t used = link->protocol->parse(link, link->input, size);
        link->held = size - used;
        memmove(link->input, link->input + used, link->held);
    }
    if (link->read_ns - link->heartbeat_ns >= NS_PER_S) {
        link->heartbeat_ns = link->read_ns;
        /* A peer that has closed may have left messages to read, so the read decides when it has gone. */
        (void)file_write_all(link->fd, link->heartbeat.bytes, link->heartbeat.size);
    }
    return true;
}

void link_receive(struct link *link, int flags)
{
    if (!link_try_receive(link, flags)) {
        job_fail("the %s peer closed the connection before message %" PRIu64, link->protocol->name,
                 link->next_seq);
    }
}

void link_await_greeting(struct link *link)
{
    while (!link->greeted) {
        link_receive(link, 0);
    }
}
