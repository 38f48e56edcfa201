#include "fda/mold/sender.h"

#include <errno.h>

#include "fda/mold/counters.h"

/* A full buffer soon has room again. A failure that outlasts our patience is the operator's to mend. */
enum { QUICK_RETRY_NS = NS_PER_MS, PATIENCE_NS = NS_PER_S, SLOW_RETRY_NS = 50 * NS_PER_MS };

static const char failing_alarm[] = "cannot_send";

static int open_socket(const struct sender *sender, struct error *error)
{
    const struct mold_delivery_config *config = &sender->agent->config->mold;
    return udp_open_sender(&sender->to, config->interface, (int)config->multicast_hops, error);
}

bool sender_open(struct sender *sender, struct agent *agent, struct error *error)
{
    *sender = (struct sender){.agent = agent, .socket = -1};
    if (endpoint_resolve(&agent->config->mold.send_to, &sender->to, error)) {
        sender->socket = open_socket(sender, error);
    }
    return sender->socket >= 0;
}

static bool has_unsent(const struct sender *sender)
{
    return sender->first_unsent < sender->batch.count;
}

static bool is_stuck(const struct sender *sender, int64_t now_ns)
{
    return sender->failure != 0 && now_ns - sender->failing_since_ns >= PATIENCE_NS;
}

static void note_failure(struct sender *sender, int failure, int64_t now_ns)
{
    if (sender->failure == 0) {
        sender->failing_since_ns = now_ns;
    }
    sender->failure = failure;
    sender->retry_ns = now_ns + (is_stuck(sender, now_ns) ? SLOW_RETRY_NS : QUICK_RETRY_NS);
    counter_add(sender->agent->monitor, COUNTER_send_failures, 1);
}

static void send_unsent(struct sender *sender, int64_t now_ns)
{
    const struct mold_packet *packets = &sender->batch.packets[sender->first_unsent];
    size_t count = sender->batch.count - sender->first_unsent;
    struct iovec pieces[BATCH_PACKETS];
    struct mmsghdr datagrams[BATCH_PACKETS];
    for (size_t i = 0; i < count; i++) {
        pieces[i] = (struct iovec){packets[i].bytes, packets[i].size};
        datagrams[i].msg_hdr = (struct msghdr){.msg_name = &sender->to,
                                               .msg_namelen = endpoint_size(&sender->to),
                                               .msg_iov = &pieces[i],
                                               .msg_iovlen = 1};
    }
    int taken = sendmmsg(sender->socket, datagrams, (unsigned)count, 0);
    if (taken < 0) {
        note_failure(sender, errno, now_ns);
        return;
    }
    sender->failure = 0;
    sender->first_unsent += (size_t)taken;
    counter_add(sender->agent->monitor, COUNTER_packets, (uint64_t)taken);
    for (size_t i = 0; i < count && i < (size_t)taken; i++) {
        counter_add(sender->agent->monitor, COUNTER_messages, packets[i].count);
    }
}

static void note_progress(struct sender *sender, const struct stream *stream)
{
    sender->sent = stream->packed;
    if (has_unsent(sender)) {
        const struct mold_packet *packet = &sender->batch.packets[sender->first_unsent];
        struct mold_header header;
        mold_read_header(packet->bytes, packet->size, &header);
        sender->sent.next_seq = header.seq;
    }
}

int64_t sender_deliver(struct sender *sender, struct stream *stream, int64_t now_ns)
{
    if (!has_unsent(sender)) {
        stream_fill(stream, &sender->batch, now_ns);
        sender->first_unsent = 0;
    }
    if (has_unsent(sender) && now_ns >= sender->retry_ns) {
        send_unsent(sender, now_ns);
    }
    note_progress(sender, stream);
    int64_t due_ns = stream_due_ns(stream);
    return has_unsent(sender) ? sender->retry_ns : due_ns;
}

void sender_tick(struct sender *sender, int64_t now_ns)
{
    const struct agent *agent = sender->agent;
    if (!is_stuck(sender, now_ns)) {
        alarm_clear(agent->monitor, failing_alarm, agent->config->name);
        return;
    }
    alarm_raise(agent->monitor, failing_alarm, agent->config->name, "cannot send to %s: %s",
                endpoint_print(&sender->to).text, strerror(sender->failure));
    /* An interface that was made anew has another index. A full socket stays: a new one would hide it. */
    struct error ignored;
    int socket = sender->failure != EAGAIN ? open_socket(sender, &ignored) : -1;
    if (socket >= 0) {
        file_close(&sender->socket);
        sender->socket = socket;
    }
}
