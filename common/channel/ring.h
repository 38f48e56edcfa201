/* A channel's ring of blocks in shared memory, and how it is read.
 *
 * A `_pos` counts bytes from the ring's creation and never wraps. The bytes are mapped twice in a row, so no
 * block is split. Readers take no lock and may be lapped at any instant: they copy, then look again. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "common/base/region.h"
#include "common/channel/block.h"
#include "common/config/config.h"

enum {
    RING_HEADER_SIZE = 64 * 1024,
    RING_ZONES = 64,
    RING_LANDMARKS = 2 * RING_ZONES,
    RING_SESSIONS = 64,
    RING_WRITER_LOCK = 0,
    SMALL_BLOCK_LINES = 3, /* the cache lines that a block of one market data message touches */
    WRITER_MAX_ROOM = BLOCK_MAX_SPAN + 4096, /* a claim passes the head by at most this and a zone */
};

/* Changing one of these takes a new ring. */
struct ring_settings {
    uint64_t capacity;
    char schema[16];
    uint32_t source;   /* enum source_kind */
    uint16_t overflow; /* enum overflow_policy */
    uint16_t persist;
};

/* What a new ring continues. */
struct ring_past {
    struct tail tail;
    uint64_t acknowledged_seq; /* if above the tail's number, the store has lost messages up to it */
    uint64_t may_have_lost;    /* consumers may have seen messages that lie past the tail */
    struct session sessions[RING_SESSIONS]; /* by ordinal, modulo their number */
};

struct ring_header {
    char magic[8];
    uint64_t version;
    struct identity identity;
    struct identity boot;
    struct ring_settings settings;
    struct ring_past past;

    /* The rest is the writer's. */
    alignas(CACHE_SPAN) _Atomic uint64_t head_pos;    /* storing it publishes a block */
    alignas(CACHE_SPAN) _Atomic uint64_t claimed_pos; /* bytes below it, less the capacity, may be gone */
    alignas(CACHE_SPAN) _Atomic uint64_t recent_pos;  /* of one of the last two blocks */
    alignas(CACHE_SPAN) _Atomic uint64_t sync_wanted_pos;
    _Atomic uint32_t stale;
    _Atomic uint64_t landmarks[RING_LANDMARKS]; /* the first block to start in or after each zone */
    struct {
        _Atomic uint64_t ordinal; /* 0 while the entry changes */
        struct session session;
    } sessions[RING_SESSIONS];
};
_Static_assert(sizeof(struct ring_header) <= RING_HEADER_SIZE, "the header fits");

struct ring {
    int fd;
    struct ring_header *header; /* NULL while closed */
    uint8_t *bytes;
    uint64_t capacity;
};

struct ring_settings ring_settings_of(const struct channel_config *config);
bool ring_suits(const struct ring *ring, const struct channel_config *config);

/* `folder` is the channel's. */
bool ring_create(const char *folder, struct identity identity, const struct ring_settings *settings,
                 const struct ring_past *past, struct error *error);
bool ring_open(struct ring *ring, const char *folder, bool writable, struct error *error);
void ring_close(struct ring *ring);

/* Whether a process other than this one, or another opening in this one, is the writer. */
static inline bool ring_has_writer(const struct ring *ring)
{
    return region_is_locked(ring->fd, RING_WRITER_LOCK);
}

/* For sm, which has charge of the flag where the source sends no heartbeats. */
void ring_set_stale(const char *folder, bool is_stale);

/* False once the file has been deleted or replaced. */
bool ring_is_in(const struct ring *ring, const char *folder);

static inline uint64_t ring_zone_size(const struct ring *ring)
{
    return ring->capacity / RING_ZONES;
}

static inline uint8_t *ring_at(const struct ring *ring, uint64_t pos)
{
    return ring->bytes + (pos & (ring->capacity - 1));
}

static inline uint64_t ring_head(const struct ring *ring)
{
    return atomic_load_explicit(&ring->header->head_pos, memory_order_acquire);
}

/* Call after copying from `pos` on. Pairs with the fence that the writer issues between raising claimed_pos
 * and overwriting old bytes. */
static inline bool ring_is_intact(const struct ring *ring, uint64_t pos)
{
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&ring->header->claimed_pos, memory_order_relaxed) <= pos + ring->capacity;
}

/* The bytes of as many whole blocks from `pos` on as fit `limit`, which is at least BLOCK_MAX_SPAN. The
 * result means nothing unless `pos` is intact afterwards. */
size_t ring_run_size(const struct ring *ring, uint64_t pos, uint64_t head_pos, size_t limit);

struct tail ring_tail(const struct ring *ring);

/* One of the last RING_SESSIONS sessions, as of `tail`. */
bool ring_session(const struct ring *ring, const struct tail *tail, uint64_t ordinal,
                  struct session *session);

/* Finds the first block that ends after `at`, or the head. False if `at` has left the ring. */
bool ring_seek(const struct ring *ring, struct position at, uint64_t *pos);

/* A position in the session of `at`, not before it, below which every message is older than `time_ns`. */
struct position ring_skip_older(const struct ring *ring, struct position at, int64_t time_ns);

/* The first position among the newest `zones` zones. */
struct position ring_oldest(const struct ring *ring, uint64_t zones);

/* For a reader with nowhere else to look: the next notice on its way from `at`, which has left the ring, to
 * what the ring still holds. */
struct notice ring_declare_loss(const struct ring *ring, struct position at, const char *reason);
