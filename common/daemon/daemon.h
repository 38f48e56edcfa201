/* What every daemon has: options, configuration, its lock, log, counters, control socket, signals and a tick.
 * A daemon's main names its parts and hands over. Loop thread only. */
#pragma once

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/daemon/loop.h"
#include "common/daemon/process.h"
#include "common/daemon/service.h"
#include "common/monitor/monitor.h"

enum { DAEMON_TICK_NS = 250 * NS_PER_MS };

struct daemon;

/* All but `start` may be NULL. */
struct daemon_parts {
    enum role role;
    const char *summary;
    const struct counter_label *counters;
    size_t counter_count;
    bool (*claim)(struct daemon *daemon, struct error *error); /* before anything in run_dir is touched */
    bool (*start)(struct daemon *daemon, struct error *error);
    service_handler *serve;
    void (*tick)(void);
    void (*reload)(void); /* on SIGHUP */
    void (*stop)(void);   /* on SIGTERM; it leads to daemon_exit(), which is all that happens without it */
};

struct daemon {
    const struct daemon_parts *parts;
    struct process process;
    struct config *config;
    struct site site;
    struct monitor monitor;
    struct service *service;
    struct timer *tick;
    int lock;
    int exit_code;
};

/* For a supervised daemon. Returns the exit code. */
int daemon_main(const struct daemon_parts *parts, int argc, char **argv);

/* The same once the command line has been read. Takes over `config`. */
int daemon_run(const struct daemon_parts *parts, struct config *config, const char *name, uint64_t restarts);

/* Tells the supervisor that daemon->config is in force, or why it is not. */
void daemon_set_ready(struct daemon *daemon);
void daemon_set_failed(struct daemon *daemon, const struct error *why);

/* Replaces daemon->config with what its file now says. If it cannot, the daemon fails. */
bool daemon_reload_config(struct daemon *daemon);

/* Calls `open` once the channel's ring is in place, and again until it succeeds. */
void daemon_await_channel(struct daemon *daemon, const char *channel, bool (*open)(struct error *error));

void daemon_exit(struct daemon *daemon, int exit_code);

/* Logs why, leaves that for the supervisor, and exits. */
void daemon_fail(struct daemon *daemon, const struct error *why);
