/* Blocks, the unit of the ring and the store, and the sessions and positions by which they are ordered. */
#pragma once

#include "common/base/calendar.h"
#include "common/base/identity.h"
#include "common/channel/frame.h"

/* A channel counts its sessions from 1. Number 0 stands for a session's start; messages count from 1. */
struct position {
    uint64_t session;
    uint64_t seq;
};

/* Above every message's number. A hole that runs up to it is of unknown length. */
#define SEQ_LIMIT ((uint64_t)INT64_MAX)

static inline bool position_is_before(struct position a, struct position b)
{
    return a.session < b.session || (a.session == b.session && a.seq < b.seq);
}

enum { SESSION_NAME_LENGTH = 10 };

/* What a sequenced source calls a session. */
struct upstream {
    char name[16]; /* padded with zeros */
    uint64_t feed; /* IEX-TP: its protocol and channel; SoupBinTCP: a hash of the server's address */
};

static inline bool upstream_equal(const struct upstream *a, const struct upstream *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* By which a source knows a session again. What does not apply is zero. */
struct origin {
    struct identity file_state; /* quick to find, but it also changes when a file is only touched */
    struct identity file_content;
    struct upstream upstream;
};

struct session {
    uint32_t ordinal;
    uint32_t source; /* enum source_kind */
    char name[16];
    char schema[16];
    struct identity identity;
    struct trading_day day;
    int64_t started_ns; /* by our clock */
    struct origin origin;
    uint64_t end_seq; /* one past the last message; 0 while it is open */
};
_Static_assert(sizeof(struct session) == 144, "sessions are stored");

/* Stands in for a session of which every record is lost. */
struct session session_unknown(uint64_t ordinal);

enum block_kind {
    BLOCK_MESSAGES = 1, /* payload: frames */
    BLOCK_START,        /* payload: struct session */
    BLOCK_HOLE,         /* payload: the reason, ending in NUL */
    BLOCK_END,          /* payload: a note, ending in NUL; empty after a clean end */
};

/* The payload follows, padded to a multiple of BLOCK_ALIGNMENT. */
struct block {
    uint32_t checksum; /* set in the store only */
    uint32_t size;     /* of the payload */
    uint32_t session;
    uint32_t kind;
    uint64_t first_seq;
    uint64_t count;
    int64_t recv_ns;
    int64_t time_ns; /* the latest message time in the session so far */
    uint64_t mark;   /* what the writer needs in order to carry on after this block */
};
_Static_assert(sizeof(struct block) == 56, "blocks are stored");

enum {
    BLOCK_ALIGNMENT = 8,
    BLOCK_MAX_SPAN = 64 * 1024,
    BLOCK_MAX_PAYLOAD = BLOCK_MAX_SPAN - sizeof(struct block),
};
_Static_assert(BLOCK_MAX_PAYLOAD >= FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE, "any message fits a block");

/* A block of any kind but BLOCK_MESSAGES. */
struct notice {
    struct block block;
    union {
        struct session session;
        char text[ERROR_TEXT_SIZE];
    };
};

struct notice notice_start(const struct session *session);
struct notice notice_hole(struct position from, uint64_t end_seq, const char *reason);
struct notice notice_end(struct position at, const char *note);

/* What stands for the loss of all from `at` up to `end_seq`: the session's start, a hole, or its end. */
struct notice notice_of_loss(const struct session *session, struct position at, uint64_t end_seq,
                             const char *reason);

static inline size_t block_span(const struct block *block)
{
    return (sizeof *block + block->size + BLOCK_ALIGNMENT - 1) & ~(size_t)(BLOCK_ALIGNMENT - 1);
}

static inline const uint8_t *block_payload(const struct block *block)
{
    return (const uint8_t *)(block + 1);
}

static inline struct position block_start(const struct block *block)
{
    return (struct position){block->session, block->first_seq};
}

/* Where the next block starts. */
static inline struct position block_end(const struct block *block)
{
    if (block->kind == BLOCK_END) {
        return (struct position){block->session + 1ULL, 0};
    }
    return (struct position){block->session, block->first_seq + block->count};
}

/* Whether the `available` bytes at `block` start with a whole block of a known kind. */
static inline bool block_is_whole(const struct block *block, size_t available)
{
    return available >= sizeof *block && block->size <= BLOCK_MAX_PAYLOAD && block_span(block) <= available &&
           block->kind >= BLOCK_MESSAGES && block->kind <= BLOCK_END;
}

/* Where a channel stands: all that a writer needs in order to continue it. */
struct tail {
    struct position next;
    int64_t time_ns;
    uint64_t mark;
};

#define TAIL_OF_NEW_CHANNEL ((struct tail){.next = {1, 0}})

static inline struct tail tail_after(const struct block *block)
{
    return (struct tail){block_end(block), block->time_ns, block->mark};
}

static inline bool tail_is_in_session(const struct tail *tail)
{
    return tail->next.seq > 0;
}

/* The open session, else the last that ended, else 0. */
static inline uint64_t tail_session(const struct tail *tail)
{
    return tail->next.session - !tail_is_in_session(tail);
}
