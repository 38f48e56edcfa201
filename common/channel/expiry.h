/* A store's record of what has expired. It stands in for the segments that are gone, so that a channel goes
 * on from where it was even when none is left. fss writes it before it deletes them. */
#pragma once

#include "common/channel/ring.h"

struct expiry {
    struct tail tail;                       /* all before tail.next has expired */
    struct session sessions[RING_SESSIONS]; /* the latest that it reaches; by ordinal, modulo their number */
};

enum expiry_outcome {
    EXPIRY_READ, /* where there is no record, nothing has expired */
    EXPIRY_DAMAGED,
    EXPIRY_UNREADABLE,
};

/* Unless it is read, `error` says why, and the result is that nothing has expired. */
enum expiry_outcome expiry_read(const char *folder, struct expiry *expiry, struct error *error);

/* Leaves errno set on failure. */
bool expiry_write(const char *folder, const struct expiry *expiry, struct error *error);

struct path expiry_path(const char *folder);

static inline bool expiry_covers(const struct expiry *expiry, struct position at)
{
    return position_is_before(at, expiry->tail.next);
}

static inline struct session expiry_session(const struct expiry *expiry, uint64_t ordinal)
{
    const struct session *session = &expiry->sessions[ordinal % RING_SESSIONS];
    return session->ordinal == ordinal ? *session : session_unknown(ordinal);
}
