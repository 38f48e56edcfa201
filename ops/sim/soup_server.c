#include "ops/sim/soup_server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/daemon/loop.h"
#include "common/wire/tcp.h"
#include "ops/sim/soup_client.h"

enum { MAX_CLIENTS = 256, TICKS_PER_HEARTBEAT = 10 };

struct sim_soup {
    int fd;
    struct watch *watch;
    struct timer *tick;
    struct sim_soup_client *clients[MAX_CLIENTS]; /* NULL where a place is free */
    struct sim_soup_commons commons;
};

static struct sim_soup_client **free_place(struct sim_soup *server)
{
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        if (server->clients[i] == NULL) {
            return &server->clients[i];
        }
    }
    return NULL;
}

static bool admit(struct sim_soup *server, int fd, const union endpoint *peer)
{
    struct sim_soup_commons *commons = &server->commons;
    struct sim_soup_client **place = free_place(server);
    if (!sim_session_admits(commons->session, peer)) {
        sim_neighbours_refuse(peer, &commons->tally.remote);
        return false;
    }
    if (place == NULL || sim_session_is_down(commons->session, SIM_SOUP, clock_monotonic_ns())) {
        commons->tally.turned_away++;
        return false;
    }
    sim_soup_client_open(place, commons, fd);
    return true;
}

static void on_connection(void *context, int ready)
{
    (void)ready;
    struct sim_soup *server = context;
    union endpoint peer = {0};
    socklen_t peer_size = sizeof peer;
    int fd = accept4(server->fd, &peer.any, &peer_size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 && errno != EAGAIN) {
        /* Until the next tick, since a lack of descriptors would otherwise make the loop spin. */
        watch_set(server->watch, 0);
    } else if (fd >= 0 && !admit(server, fd, &peer)) {
        close(fd);
    }
}

static void on_tick(void *context)
{
    struct sim_soup *server = context;
    int64_t now_ns = clock_monotonic_ns();
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        if (server->clients[i] != NULL) {
            sim_soup_client_tick(server->clients[i], now_ns);
        }
    }
    watch_set(server->watch, WATCH_READ);
    timer_start(server->tick,
                MIN(server->commons.session->plan->heartbeat_ns, NS_PER_S) / TICKS_PER_HEARTBEAT);
}

struct sim_soup *sim_soup_open(const struct sim_session *session, struct error *error)
{
    union endpoint local = session->plan->soup.local;
    int fd = tcp_listen(&(struct addrinfo){
        .ai_family = local.any.sa_family, .ai_addr = &local.any, .ai_addrlen = endpoint_size(&local)});
    if (fd < 0) {
        error_format(error, "cannot listen on %s: %m", endpoint_print(&local).text);
        return NULL;
    }
    struct sim_soup *server = memory_zeroed(sizeof *server);
    server->fd = fd;
    server->watch = watch_open(fd, WATCH_READ, on_connection, server);
    server->tick = timer_open(on_tick, server);
    server->commons.session = session;
    sim_reader_init(&server->commons.finder, &session->tape);
    timer_start(server->tick, 0);
    return server;
}

/* Returns how many clients there were. */
static uint64_t for_each_client(struct sim_soup *server, void (*visit)(struct sim_soup_client *))
{
    uint64_t count = 0;
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        if (server->clients[i] != NULL) {
            visit(server->clients[i]);
            count++;
        }
    }
    return count;
}

void sim_soup_close(struct sim_soup *server)
{
    for_each_client(server, sim_soup_client_close);
    timer_stop(server->tick);
    watch_close(&server->watch);
    file_close(&server->fd);
    free(server);
}

void sim_soup_follow(struct sim_soup *server)
{
    for_each_client(server, sim_soup_client_follow);
}

void sim_soup_cut(struct sim_soup *server)
{
    server->commons.tally.cut += for_each_client(server, sim_soup_client_close);
}

void sim_soup_report(const struct sim_soup *server)
{
    const struct sim_soup_tally *tally = &server->commons.tally;
    unsigned unfinished = 0;
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        unfinished += server->clients[i] != NULL && sim_soup_client_is_streaming(server->clients[i]);
    }
    fprintf(stderr,
            "soup: %" PRIu64 " logins, %" PRIu64 " served to the end, %u unfinished, %" PRIu64
            " rejected, %" PRIu64 " cut by outages, %" PRIu64 " turned away, %" PRIu64 " timed out, %" PRIu64
            " invalid, %" PRIu64 " remote\n",
            tally->logins, tally->completed, unfinished, tally->rejected, tally->cut, tally->turned_away,
            tally->timed_out, tally->invalid, tally->remote);
}
