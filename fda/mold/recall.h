/* Finds past messages by number, and never waits for another process.
 *
 * A cursor that is opened in history costs a replay agent, and reads only forwards. So a few cursors copy out
 * excerpts of about a hundred packets, and requests are answered from those: one that follows on, one that is
 * repeated, and dozens that each walk through a range of their own. */
#pragma once

#include "fda/mold/lookahead.h"

enum { RECALL_CURSORS = 8, RECALL_EXCERPTS = 128 };

struct excerpt {
    struct identity session;
    struct delivery messages; /* with a count of 0 in a free excerpt */
    bool is_missing;          /* it stands for numbers that cannot be had */
    uint8_t *buffer;
    uint64_t last_use;
};

struct fetcher {
    struct lookahead ahead;
    struct session session;
    uint64_t seq; /* what it is fetching while busy, and else where it stands */
    bool is_busy;
    unsigned ticks; /* since it was last given work */
    uint64_t last_use;
};

struct recall {
    struct attachment *attachment;
    uint64_t uses;
    uint64_t epoch; /* from 1; it changes when what had to wait is worth asking for again */
    struct fetcher fetchers[RECALL_CURSORS];
    struct excerpt excerpts[RECALL_EXCERPTS];
};

enum recall_result { RECALL_FOUND, RECALL_LATER, RECALL_MISSING };

void recall_init(struct recall *recall, struct attachment *attachment);
void recall_fini(struct recall *recall);

/* Gives one or more messages from `seq` on, borrowed until the next call of any function here. */
enum recall_result recall_find(struct recall *recall, const struct session *session, uint64_t seq,
                               struct delivery *found);

void recall_tend(struct recall *recall); /* on every turn */
void recall_tick(struct recall *recall);
