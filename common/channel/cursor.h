/* "Give me this channel from here." A cursor reads the ring, or history when its position has left the ring,
 * and crosses between them unseen. It never blocks on another process. Its attachment's thread only. */
#pragma once

#include "common/channel/history.h"

enum cursor_event {
    CURSOR_WAIT,
    CURSOR_SESSION, /* always first: cursor->session is being entered, at `first_seq` */
    CURSOR_MESSAGES,
    CURSOR_HOLE,
    CURSOR_END,    /* `first_seq` is one past the last message; reading on enters the next session */
    CURSOR_FAILED, /* for good; cursor->problem says why */
};

/* `bytes` are frames, or a hole's reason or an end's note. They are borrowed until the next cursor_next(). */
struct delivery {
    uint64_t first_seq;
    uint64_t count;
    int64_t recv_ns;
    const uint8_t *bytes;
    size_t size;
};

enum cursor_state { CURSOR_SEEKING, CURSOR_IN_RING, CURSOR_BROKEN };

struct cursor {
    const uint8_t *run; /* blocks fetched but not yet delivered */
    const uint8_t *run_end;
    struct replay wanted; /* `from` is the position of the next thing to deliver */
    enum cursor_state state;
    bool is_borrowing; /* the writer waits for this cursor, so runs lie in the ring itself */
    uint64_t read_pos;
    uint64_t generation; /* of the attachment, when read_pos was found */
    struct place place;
    struct attachment *attachment;
    uint8_t *buffer;
    struct history history;
    uint64_t start_seq;      /* where to enter the first session */
    struct position expired; /* when it was opened, so that expiry costs a live consumer nothing */
    struct session session;  /* ordinal 0 before CURSOR_SESSION */
    bool is_stale;           /* as its reader was last told */
    struct error problem;
};

/* `session` is a name; NULL or blank means the current one, or the first if there is none yet.
 * `from_seq` 0 means only what comes after this call. */
struct cursor *cursor_open(struct attachment *attachment, const char *session, uint64_t from_seq);
void cursor_close(struct cursor *cursor);

enum cursor_event cursor_next(struct cursor *cursor, struct delivery *delivery);

/* Takes further messages if they have been fetched already, leaving earlier deliveries valid. */
bool cursor_more_messages(struct cursor *cursor, struct delivery *delivery);

/* Call straight after CURSOR_SESSION. Lets the cursor pass over most messages older than time_ns. */
void cursor_skip_older(struct cursor *cursor, int64_t time_ns);

static inline struct position cursor_position(const struct cursor *cursor)
{
    return cursor->wanted.from;
}

/* After CURSOR_WAIT: whether it has read all there is, rather than waiting for history. */
static inline bool cursor_is_live(const struct cursor *cursor)
{
    return cursor->state == CURSOR_IN_RING;
}

/* Whether the channel's state has changed, which it then puts in `is_stale`. A cursor that is still catching
 * up is not told of staleness, since that concerns the present. */
bool cursor_notice_staleness(struct cursor *cursor);

/* Drops the first `count` messages. */
void delivery_skip(struct delivery *delivery, uint64_t count);
