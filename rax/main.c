/* The replay dispatcher: starts one short-lived agent for each request, up to a cap, and queues the rest. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/daemon/child.h"
#include "common/daemon/daemon.h"
#include "rax/queue.h"

#define RAX_COUNTERS(X)                                   \
    X(requests, COUNTER, "requests", "Replays asked for") \
    X(agents, GAUGE, "agents", "Replay agents running")   \
    X(queued, GAUGE, "requests", "Requests waiting for an agent")

enum { RAX_COUNTERS(COUNTER_INDEX) };

/* Past this a request is turned away, and its cursor asks again. */
enum { QUEUE_LIMIT = 4096 };

static struct {
    struct daemon *daemon;
    struct queue queue;
    uint64_t agents;
} rax;

static void dispatch(void);

/* `context` is the channel's name. */
static void on_agent_exit(void *context, int status)
{
    struct monitor *monitor = &rax.daemon->monitor;
    int exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (exit_code == EXIT_INCOMPLETE) {
        alarm_raise(monitor, "store_damaged", context, "a replay met a damaged segment; the log names it");
    } else if (exit_code == EXIT_FAILED) {
        alarm_raise(monitor, "replay_failing", context, "a segment cannot be read; the log says why");
    } else if (exit_code == EXIT_OK) {
        alarm_clear(monitor, "replay_failing", context);
    }
    free(context);
    rax.agents--;
    dispatch();
}

/* The agent reads the request, and the socket on which to answer it, from its standard input. */
static bool start_agent(const struct call *call, struct error *error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0) {
        return error_set(error, "cannot start an agent: %m");
    }
    const struct site *site = &rax.daemon->site;
    const char *const arguments[] = {"dfh-ra", site->state_dir.text, site->run_dir.text, NULL};
    char *channel = memory_copy_text(call->request.channel);
    bool started = (control_send(pair[0], &call->request, call->socket) ||
                    error_set(error, "cannot start an agent: %m")) &&
                   child_start(arguments, pair[1], on_agent_exit, channel, error) != NULL;
    if (!started) {
        free(channel);
    }
    close(pair[0]);
    close(pair[1]);
    return started;
}

static void dispatch(void)
{
    struct monitor *monitor = &rax.daemon->monitor;
    while (rax.agents < rax.daemon->config->max_replays && rax.queue.length > 0) {
        struct call *call = queue_take(&rax.queue);
        struct error error;
        if (start_agent(call, &error)) {
            rax.agents++;
        } else {
            alarm_raise(monitor, "replay_failing", call->request.channel, "%s", error.text);
        }
        call_drop(call);
    }
    counter_set(monitor, COUNTER_agents, rax.agents);
    counter_set(monitor, COUNTER_queued, rax.queue.length);
}

static void serve(struct call *call)
{
    if (rax.queue.length >= QUEUE_LIMIT || !config_name_is_valid(call->request.channel)) {
        call_drop(call);
        return;
    }
    counter_add(&rax.daemon->monitor, COUNTER_requests, 1);
    queue_add(&rax.queue, call_peer(call), call);
    dispatch();
}

static bool start(struct daemon *daemon, struct error *error)
{
    (void)error;
    rax.daemon = daemon;
    daemon_set_ready(daemon);
    return true;
}

int main(int argc, char **argv)
{
    static const struct counter_label counters[] = {RAX_COUNTERS(COUNTER_LABEL)};
    static const struct daemon_parts parts = {
        .role = ROLE_RAX,
        .summary = "Starts an agent for each replay. Started by dfh run.",
        .counters = counters,
        .counter_count = COUNT_OF(counters),
        .start = start,
        .serve = serve,
    };
    return daemon_main(&parts, argc, argv);
}
