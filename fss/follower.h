/* Keeps one channel's store up with its ring: decides when to write and when to sync. Loop thread only. */
#pragma once

#include "common/channel/readers.h"
#include "common/daemon/daemon.h"
#include "fss/appender.h"
#include "fss/retention.h"
#include "fss/shelf.h"
#include "fss/store.h"

struct follower {
    struct follower *next;
    struct daemon *daemon;
    struct store_config config; /* all zeros for a channel that is not configured */
    struct store store;
    struct shelf shelf;
    struct retention retention;
    int64_t compact_after_ns;
    struct path ring_folder;
    struct ring ring; /* closed while there is none to follow */
    struct readers readers;
    int doorbell;
    struct watch *doorbell_watch;
    struct timer *timer;
    int64_t interval_ns;      /* under which the timer was started */
    struct appender appender; /* the worker thread's while is_busy */
    bool is_busy;
    bool is_failing; /* the last pass could not write */
    bool is_pausing; /* after a failed write */
    bool is_stopping;
    uint64_t due_pos; /* all before it is to be synced now */
    uint64_t pass_sync_pos;
    struct call *releases;
    void (*on_stopped)(void);
};

/* Recovers the store. `wall_lead_ns` is from age_clock_anchor(). NULL on failure. */
struct follower *follower_open(struct daemon *daemon, struct catalog *catalog, const char *channel,
                               int64_t wall_lead_ns, struct error *error);

/* Takes up daemon->config. */
void follower_configure(struct follower *follower);

/* Takes up the channel's ring if it has none. True also where there is nothing to store. */
bool follower_follow(struct follower *follower, struct error *error);

/* Retires the ring, stores the rest of it, and answers with what the next ring continues. */
void follower_release(struct follower *follower, struct call *call);

void follower_tick(struct follower *follower);

/* Syncs what has been published, and retires a ring that has no writer. Calls back whenever it comes to rest.
 */
void follower_stop(struct follower *follower, void (*on_stopped)(void));
