/* Keeps a stream's progress in a small file under state_dir, so that the next agent carries on from there.
 * The file is a little behind and is never synced: a receiver discards what it gets twice. Loop thread only.
 */
#pragma once

#include <pthread.h>

#include "fda/mold/stream.h"

struct bookmark {
    struct agent *agent;
    struct path folder;
    struct path path;
    struct timer *timer;
    struct progress latest;
    bool is_saving;
    pthread_mutex_t writing; /* so that an older place cannot land after the last */
    bool is_closed;          /* guarded by it */

    /* Another thread's, while it is saving. */
    struct progress saved;
    bool has_failed;
    struct error problem;
};

/* Leaves in bookmark->latest where the last agent was; a session with ordinal 0 if there is no such place. */
void bookmark_open(struct bookmark *bookmark, struct agent *agent);

/* Cheap enough for every turn. */
void bookmark_move(struct bookmark *bookmark, const struct progress *sent);

/* Saves the latest place, and blocks for that. */
void bookmark_close(struct bookmark *bookmark);
