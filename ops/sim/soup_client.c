#include "ops/sim/soup_client.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/daemon/loop.h"
#include "common/wire/soup_inbox.h"

/* The time-outs are those that the specification calls usual. */
enum { LOGIN_TIMEOUT_S = 30, SILENCE_TIMEOUT_S = 15, BYTES_PER_STEP = 256 * 1024 };

enum client_state {
    AWAITING_LOGIN,
    STREAMING,
    SAYING_GOODBYE, /* the notice is its last packet */
    AWAITING_CLOSE, /* closing first could reset the connection, and lose what the client has yet to read */
};

struct sim_soup_client {
    struct sim_soup_client **owner;
    struct sim_soup_commons *commons;
    int fd;
    struct watch *watch;
    enum client_state state;
    bool is_behind; /* it waits for room in the socket */
    off_t pos;
    int64_t sent_ns;
    int64_t deadline_ns;
    struct soup_packet notice; /* what is left of a packet that goes before any further message */
    struct soup_inbox inbox;
};

void sim_soup_client_close(struct sim_soup_client *client)
{
    *client->owner = NULL;
    watch_close(&client->watch);
    file_close(&client->fd);
    free(client);
}

static bool is_only_busy(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static uint64_t unsent_size(const struct sim_soup_client *client)
{
    return client->state == STREAMING ? client->commons->session->present.pos - (uint64_t)client->pos : 0;
}

/* Each of the next two is false if the connection has failed. */

static bool send_notice(struct sim_soup_client *client)
{
    struct soup_packet *notice = &client->notice;
    if (notice->size == 0) {
        return true;
    }
    ssize_t size = send(client->fd, notice->bytes, notice->size, 0);
    if (size < 0) {
        return is_only_busy();
    }
    notice->size -= (size_t)size;
    memmove(notice->bytes, notice->bytes + size, notice->size);
    client->sent_ns = clock_monotonic_ns();
    return true;
}

static bool send_messages(struct sim_soup_client *client)
{
    if (client->notice.size > 0 || unsent_size(client) == 0) {
        return true;
    }
    client->sent_ns = clock_monotonic_ns();
    size_t size = MIN(unsent_size(client), BYTES_PER_STEP);
    return sendfile(client->fd, client->commons->session->tape.fd, &client->pos, size) >= 0 || is_only_busy();
}

static bool has_sent_all(const struct sim_soup_client *client)
{
    return client->notice.size == 0 && unsent_size(client) == 0;
}

static void send_more(struct sim_soup_client *client)
{
    if (!send_notice(client) || !send_messages(client)) {
        sim_soup_client_close(client);
        return;
    }
    if (client->state == SAYING_GOODBYE && has_sent_all(client)) {
        shutdown(client->fd, SHUT_WR);
        client->state = AWAITING_CLOSE;
    } else if (client->state == STREAMING && has_sent_all(client) && client->commons->session->has_ended) {
        client->notice = soup_bare(SOUP_END_OF_SESSION);
        client->state = SAYING_GOODBYE;
        client->commons->tally.completed++;
    }
    client->is_behind = !has_sent_all(client);
    watch_set(client->watch, client->is_behind ? WATCH_READ | WATCH_WRITE : WATCH_READ);
}

static bool matches(const char *wanted, const char *given)
{
    return wanted == NULL || strcasecmp(wanted, given) == 0;
}

static void reject(struct sim_soup_client *client, enum soup_rejection reason)
{
    client->notice = soup_rejected(reason);
    client->state = SAYING_GOODBYE;
    client->commons->tally.rejected++;
}

static void answer_login(struct sim_soup_client *client, const struct soup_login *login)
{
    struct sim_soup_commons *commons = client->commons;
    const struct sim_plan *plan = commons->session->plan;
    if (!matches(plan->user, login->user) || !matches(plan->password, login->password)) {
        reject(client, SOUP_BAD_CREDENTIALS);
    } else if (login->start.session[0] != '\0' && strcmp(login->start.session, plan->session) != 0) {
        reject(client, SOUP_BAD_SESSION);
    } else {
        uint64_t next_seq = commons->session->present.seq;
        uint64_t seq = login->start.seq == 0 ? next_seq : MIN(login->start.seq, next_seq);
        sim_reader_seek(&commons->finder, seq);
        client->pos = (off_t)commons->finder.pos;
        client->notice = soup_accepted(plan->session, seq);
        client->state = STREAMING;
        commons->tally.logins++;
    }
}

/* False if the connection is to close. */
static bool receive(struct sim_soup_client *client)
{
    uint8_t bytes[4096];
    ssize_t size = recv(client->fd, bytes, sizeof bytes, 0);
    if (size <= 0) {
        return size < 0 && is_only_busy();
    }
    enum soup_request request = soup_inbox_take(&client->inbox, bytes, (size_t)size);
    if (request == SOUP_ASKS_LOGIN) {
        answer_login(client, &client->inbox.login);
    } else if (request != SOUP_ASKS_NOTHING) {
        client->commons->tally.invalid += request == SOUP_SENT_GARBAGE;
        return false;
    }
    if (client->state != AWAITING_LOGIN) {
        client->deadline_ns = clock_monotonic_ns() + SILENCE_TIMEOUT_S * NS_PER_S;
    }
    return true;
}

static void on_ready(void *context, int ready)
{
    struct sim_soup_client *client = context;
    if ((ready & WATCH_READ) != 0 && !receive(client)) {
        sim_soup_client_close(client);
    } else {
        send_more(client);
    }
}

void sim_soup_client_open(struct sim_soup_client **owner, struct sim_soup_commons *commons, int fd)
{
    struct sim_soup_client *client = memory_zeroed(sizeof *client);
    client->owner = owner;
    client->commons = commons;
    client->fd = fd;
    client->watch = watch_open(fd, WATCH_READ, on_ready, client);
    client->deadline_ns = clock_monotonic_ns() + LOGIN_TIMEOUT_S * NS_PER_S;
    *owner = client;
}

bool sim_soup_client_is_streaming(const struct sim_soup_client *client)
{
    return client->state == STREAMING;
}

void sim_soup_client_follow(struct sim_soup_client *client)
{
    if (!client->is_behind) {
        send_more(client);
    }
}

void sim_soup_client_tick(struct sim_soup_client *client, int64_t now_ns)
{
    bool is_idle = now_ns - client->sent_ns >= client->commons->session->plan->heartbeat_ns;
    if (now_ns > client->deadline_ns) {
        client->commons->tally.timed_out++;
        sim_soup_client_close(client);
    } else if (client->state == STREAMING && has_sent_all(client) && is_idle) {
        client->notice = soup_bare(SOUP_SERVER_HEARTBEAT);
        send_more(client);
    }
}
