/* One process of the set, as the supervisor sees it: starting or adopting it, restarting it with back-off,
 * and stopping it. Loop thread only. */
#pragma once

#include "common/daemon/daemon.h"

struct member {
    struct member *next;
    struct daemon *supervisor;
    void (*on_exit)(void);
    struct process process;
    bool is_wanted;
    uint64_t digest; /* of the settings that it should have */
    bool is_changed; /* by a start or a reload that has not been answered yet */

    struct child *child; /* NULL while it is down */
    bool is_ready;       /* with those settings */
    bool has_failed;     /* to take them up */
    struct error failure;
    uint64_t told_digest; /* what it was started with, or last told to reload */
    bool has_shown;       /* that it is ready, or has failed, with those settings */
    int64_t kill_ns;      /* when patience ends, if it has been asked to stop; else 0 */
    int stop_status;      /* how it ended after being asked to */
    int64_t start_ns;     /* when it was started, or while down when it may be */
    int64_t pause_ns;
    uint64_t restarts;
};

/* Takes over the process if it is running already. */
struct member *member_open(struct daemon *supervisor, const struct process *process, void (*on_exit)(void));

/* Forgets its last failure, and ends its pause. */
void member_retry(struct member *member);

/* Retries too. */
void member_want(struct member *member, uint64_t digest);

/* Adopts or starts it, unless it is running or its pause has not passed. */
void member_start(struct member *member);

/* Looks how far it has come, and has it take up changed settings. */
void member_observe(struct member *member);

/* Asks it to stop, and kills it once it has had long enough. */
void member_stop(struct member *member);

static inline bool member_is_stopping(const struct member *member)
{
    return member->kill_ns != 0;
}
