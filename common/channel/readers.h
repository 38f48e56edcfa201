/* The region beside a ring in which its readers publish their positions and say that they are asleep, and the
 * doorbells by which they are woken.
 *
 * A slot belongs to whoever holds the kernel lock of the same index, so a killed reader frees it. A doorbell
 * is a FIFO, which a new writer can find by name. Nothing here can make the writer damage the ring. */
#pragma once

#include "common/channel/ring.h"

enum { READER_SLOTS = 512, STORE_SLOT = 0, SLOTS_PER_WORD = 64 };

#define NO_POS UINT64_MAX

struct reader_slot {
    alignas(CACHE_SPAN) _Atomic uint64_t pos; /* all before it has been read; NO_POS when not in the ring */
    _Atomic uint32_t generation;              /* of the doorbell */
};

/* One process writes it, and others read it whole. */
struct shared_position {
    _Atomic uint64_t session;
    _Atomic uint64_t seq;
};

void shared_position_set(struct shared_position *shared, struct position position);
struct position shared_position_get(const struct shared_position *shared);

struct readers_region {
    struct identity ring;
    _Atomic int64_t sync_interval_ns; /* from sm, for fss */
    _Atomic uint64_t sync_count;
    _Atomic int64_t roll_ns; /* from sm, for a publisher: when session `roll_session` is to end */
    _Atomic uint64_t roll_session;

    /* The writer reads these after each block, so they change only when it has something to do. */
    alignas(CACHE_SPAN) _Atomic uint32_t retired; /* the ring is being replaced, and takes no more */
    _Atomic uint32_t slots_used;
    _Atomic uint64_t store_wake_pos;
    _Atomic uint64_t asleep[READER_SLOTS / SLOTS_PER_WORD];

    alignas(CACHE_SPAN) _Atomic uint64_t awaited_pos; /* a reader that passes it wakes the writer */
    _Atomic uint32_t progress;                        /* the futex on which the writer waits */

    alignas(CACHE_SPAN) _Atomic uint64_t synced_pos;
    struct shared_position synced;
    struct shared_position expired; /* the store keeps nothing from before it */

    struct reader_slot slots[READER_SLOTS];
};

struct readers {
    int fd;
    struct readers_region *region; /* NULL while closed */
};

bool readers_create(const char *folder, struct identity ring, struct position synced, struct error *error);
bool readers_open(struct readers *readers, const char *folder, const struct ring *ring, bool writable,
                  struct error *error);

/* Takes over `fd`, which came from readers_admit(). */
bool readers_adopt(struct readers *readers, int fd, const struct ring *ring, struct error *error);
void readers_close(struct readers *readers);
bool readers_are_in(const struct readers *readers, const char *folder);

/* Finds a free slot and gives it a doorbell. Returns the open region, holding that slot's lock, or -1. */
int readers_admit(const struct readers *readers, const char *folder, uint32_t *slot, struct error *error);

/* A block published after this returns is reported to its writer as failed. */
void readers_retire(const struct readers *readers, const char *folder);

static inline bool readers_are_retired(const struct readers *readers)
{
    return atomic_load(&readers->region->retired) != 0;
}

static inline uint32_t readers_slots_used(const struct readers *readers)
{
    uint32_t used = atomic_load(&readers->region->slots_used);
    return used < READER_SLOTS ? used : READER_SLOTS;
}

/* Publishes a position, and wakes a writer that was waiting for it. */
void readers_advance(const struct readers *readers, uint32_t slot, uint64_t pos);

void readers_set_synced(const struct readers *readers, uint64_t pos, struct position position);
struct position readers_synced(const struct readers *readers);

/* Sleeps until a reader reports progress after `seen` was read from region->progress, or the time is up. */
void readers_await_progress(const struct readers *readers, uint32_t seen, int64_t timeout_ns);

/* Gives a slot a new doorbell. */
bool doorbell_create(const struct readers *readers, const char *folder, uint32_t slot, struct error *error);

/* For either end. Returns -1 on failure. */
int doorbell_open(const char *folder, uint32_t slot);
bool doorbell_is_in(int fd, const char *folder, uint32_t slot);
void doorbell_ring(int fd);
void doorbell_drain(int fd);
