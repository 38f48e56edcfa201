#include "ops/sim/requests.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/daemon/loop.h"
#include "ops/sim/packet.h"

enum { REQUESTS_PER_STEP = 256, SOCKET_BUFFER_SIZE = 4 << 20 };

struct tally {
    uint64_t received;
    uint64_t answered;
    uint64_t lost;
    uint64_t in_outages;
    uint64_t invalid;
    uint64_t remote;
    uint64_t refused;
};

struct sim_requests {
    const struct sim_session *session;
    int fd;
    struct watch *watch;
    uint64_t valid_count;
    struct tally tally;
    struct sim_reader reader;
    struct sim_packet answer;
};

static bool read_request(const struct sim_session *session, const uint8_t *bytes, size_t size,
                         struct mold_header *request)
{
    return size == MOLD_HEADER_SIZE && mold_read_header(bytes, size, request) &&
           strcmp(request->session, session->plan->session) == 0 && request->count > 0 && request->seq > 0 &&
           request->seq < session->present.seq;
}

static bool answer(struct sim_requests *server, const struct mold_header *request, const union endpoint *peer)
{
    const struct sim_session *session = server->session;
    struct sim_packing packing = {
        .session = session->plan->session,
        .count_limit = (uint16_t)MIN(request->count, session->present.seq - request->seq),
    };
    sim_reader_seek(&server->reader, request->seq);
    sim_packet_fill(&server->answer, &server->reader, packing);
    return sendto(server->fd, server->answer.bytes, server->answer.size, 0, &peer->any,
                  endpoint_size(peer)) >= 0;
}

static void serve(struct sim_requests *server, const uint8_t *bytes, size_t size, const union endpoint *peer)
{
    const struct sim_session *session = server->session;
    struct tally *tally = &server->tally;
    struct mold_header request;
    tally->received++;
    if (!sim_session_admits(session, peer)) {
        sim_neighbours_refuse(peer, &tally->remote);
    } else if (!read_request(session, bytes, size, &request)) {
        tally->invalid++;
    } else if (sim_session_is_down(session, SIM_REQUESTS, clock_monotonic_ns())) {
        tally->in_outages++;
    } else if (sim_faults_lose(&session->plan->faults, SIM_REQUESTS, SIM_ANSWER, server->valid_count++)) {
        tally->lost++;
    } else if (answer(server, &request, peer)) {
        tally->answered++;
    } else {
        tally->refused++;
    }
}

static void on_readable(void *context, int ready)
{
    (void)ready;
    struct sim_requests *server = context;
    for (int i = 0; i < REQUESTS_PER_STEP; i++) {
        uint8_t bytes[MOLD_HEADER_SIZE + 1]; /* one more shows that a datagram is too long */
        union endpoint peer = {0};
        socklen_t peer_size = sizeof peer;
        ssize_t size = recvfrom(server->fd, bytes, sizeof bytes, 0, &peer.any, &peer_size);
        if (size < 0) {
            return;
        }
        serve(server, bytes, (size_t)size, &peer);
    }
}

struct sim_requests *sim_requests_open(const struct sim_session *session, struct error *error)
{
    int fd = udp_bind(&session->plan->requests.local, error);
    if (fd < 0) {
        return NULL;
    }
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){SOCKET_BUFFER_SIZE}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_SIZE}, sizeof(int));
    struct sim_requests *server = memory_zeroed(sizeof *server);
    server->session = session;
    server->fd = fd;
    server->watch = watch_open(fd, WATCH_READ, on_readable, server);
    sim_reader_init(&server->reader, &session->tape);
    return server;
}

void sim_requests_close(struct sim_requests *server)
{
    watch_close(&server->watch);
    file_close(&server->fd);
    free(server);
}

void sim_requests_report(const struct sim_requests *server)
{
    const struct tally *tally = &server->tally;
    fprintf(stderr,
            "requests: %" PRIu64 " received, %" PRIu64 " answered, %" PRIu64 " lost, %" PRIu64
            " in outages, %" PRIu64 " invalid, %" PRIu64 " remote, %" PRIu64 " send errors\n",
            tally->received, tally->answered, tally->lost, tally->in_outages, tally->invalid, tally->remote,
            tally->refused);
}
