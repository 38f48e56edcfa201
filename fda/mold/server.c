#include "fda/mold/server.h"

#include <errno.h>
#include <inttypes.h>

#include "fda/mold/counters.h"
#include "fda/mold/request_port.h"

/* More are read than answered, so that a flood is shed from its own queue and not from the shared socket. */
enum { READS_PER_TURN = 64, ANSWERS_PER_TURN = 16 };

static const struct {
    int counter;
    const char *why;
} refusals[] = {
    [ANSWER_UNKNOWN_SESSION] = {COUNTER_unknown_session, "it names a session that has not been sent"},
    [ANSWER_OUT_OF_RANGE] = {COUNTER_out_of_range, "it asks for a number that has not been sent"},
    [ANSWER_IN_HOLE] = {COUNTER_unavailable, "it asks for a number inside a hole"},
};

/* Anyone can cause these, so only the 1st, 2nd, 4th, 8th and so on of each kind are logged. */
static void refuse(const struct server *server, const struct request *request, int counter, const char *why)
{
    counter_add(server->agent->monitor, counter, 1);
    uint64_t total = counter_get(server->agent->monitor, counter);
    if ((total & (total - 1)) == 0) {
        log_line("not answering %s: %s (%" PRIu64 " so far)", endpoint_print(&request->from).text, why,
                 total);
    }
}

/* False if nothing was waiting. */
static bool receive(struct server *server, int64_t now_ns)
{
    uint8_t bytes[MOLD_HEADER_SIZE];
    struct request request = {.recv_ns = now_ns};
    ssize_t size = request_port_receive(server->socket, bytes, sizeof bytes, &request.from, &request.to);
    if (size < 0) {
        return false;
    }
    counter_add(server->agent->monitor, COUNTER_requests, 1);
    if (!allow_admits(&server->agent->config->allow, &request.from.any)) {
        refuse(server, &request, COUNTER_forbidden, "its address is not in allow");
    } else if (size != MOLD_HEADER_SIZE || !mold_read_header(bytes, sizeof bytes, &request.wanted) ||
               request.wanted.count == 0) {
        refuse(server, &request, COUNTER_malformed, "its packet is not a MoldUDP64 request");
    } else if (!request_queue_add(&server->queue, &request)) {
        refuse(server, &request, COUNTER_shed, "too many requests are waiting");
    }
    return true;
}

static void on_ready(void *context, int ready)
{
    (void)ready;
    struct server *server = context;
    int64_t now_ns = clock_monotonic_ns();
    int reads = 0;
    while (reads < READS_PER_TURN && receive(server, now_ns)) {
        reads++;
    }
    server->agent->deliver();
}

static void send_answer(struct server *server, const struct request *request,
                        const struct mold_packet *packet, int64_t now_ns)
{
    if (!request_port_answer(server->socket, packet->bytes, packet->size, &request->from, &request->to)) {
        refuse(server, request, COUNTER_unavailable, strerror(errno));
        return;
    }
    allowance_spend(&server->allowance, packet->size, now_ns);
    counter_add(server->agent->monitor, COUNTER_answers, 1);
    counter_add(server->agent->monitor, COUNTER_resent, packet->count);
}

/* False if no request could have its turn. */
static bool serve_next(struct server *server, const struct progress *sent, int64_t now_ns)
{
    struct request *request = allowance_due_ns(&server->allowance) <= now_ns
                                  ? request_queue_next(&server->queue, server->recall.epoch, now_ns)
                                  : NULL;
    if (request == NULL) {
        return false;
    }
    struct mold_packet packet = {.bytes = server->answer};
    enum answer_result result = answer_make(&server->recall, sent, &request->wanted,
                                            server->agent->config->mold.packet_size, &packet);
    if (result == ANSWER_LATER) {
        request->tried_epoch = server->recall.epoch;
        return true;
    }
    if (result == ANSWER_MADE) {
        send_answer(server, request, &packet, now_ns);
    } else {
        refuse(server, request, refusals[result].counter, refusals[result].why);
    }
    request_queue_finish(&server->queue, request, now_ns);
    return true;
}

int64_t server_deliver(struct server *server, const struct progress *sent, int64_t now_ns)
{
    recall_tend(&server->recall);
    for (int served = 0; served < ANSWERS_PER_TURN && serve_next(server, sent, now_ns); served++) {
        if (attachment_has_news(server->agent->attachment)) {
            break; /* live messages go first */
        }
    }
    int64_t due_ns = request_queue_due_ns(&server->queue, server->recall.epoch);
    return MAX(due_ns, allowance_due_ns(&server->allowance));
}

void server_tick(struct server *server, int64_t now_ns)
{
    recall_tick(&server->recall);
    counter_add(server->agent->monitor, COUNTER_shed, request_queue_expire(&server->queue, now_ns));
}

bool server_open(struct server *server, struct agent *agent, struct error *error)
{
    *server = (struct server){
        .agent = agent,
        .socket = request_port_open(&agent->config->listen, error),
        .allowance = allowance_of_bandwidth(agent->config->bandwidth),
        .queue.rate = agent->config->mold.request_rate,
    };
    return server->socket >= 0;
}

void server_start(struct server *server)
{
    recall_init(&server->recall, server->agent->attachment);
    server->watch = watch_open(server->socket, WATCH_READ, on_ready, server);
}
