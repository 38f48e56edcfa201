/* Finding one's place in a ring while its writer moves on. */
#include "common/channel/ring.h"

/* A block boundary, and where the channel stood at it. */
struct landmark {
    uint64_t pos;
    struct block block;
    bool is_head; /* then there is no block yet */
};

/* False if the block has been overwritten. */
static bool peek(const struct ring *ring, uint64_t pos, struct block *block)
{
    memcpy(block, ring_at(ring, pos), sizeof *block);
    return ring_is_intact(ring, pos);
}

size_t ring_run_size(const struct ring *ring, uint64_t pos, uint64_t head_pos, size_t limit)
{
    limit = limit < ring->capacity ? limit : ring->capacity;
    if (head_pos - pos <= limit) {
        return head_pos - pos;
    }
    size_t size = 0;
    while (size + sizeof(struct block) <= limit) {
        struct block block;
        memcpy(&block, ring_at(ring, pos + size), sizeof block);
        if (block_span(&block) > limit - size) {
            break;
        }
        size += block_span(&block);
    }
    return size;
}

struct tail ring_tail(const struct ring *ring)
{
    for (;;) {
        uint64_t pos = atomic_load_explicit(&ring->header->recent_pos, memory_order_acquire);
        uint64_t head_pos = ring_head(ring);
        if (head_pos == 0) {
            return ring->header->past.tail;
        }
        struct block block;
        while (peek(ring, pos, &block)) {
            pos += block_span(&block);
            if (pos >= head_pos) {
                return tail_after(&block);
            }
        }
    }
}

bool ring_session(const struct ring *ring, const struct tail *tail, uint64_t ordinal, struct session *session)
{
    if (ordinal == 0 || ordinal > tail_session(tail)) {
        return false;
    }
    const __auto_type entry = &ring->header->sessions[ordinal % RING_SESSIONS];
    if (atomic_load_explicit(&entry->ordinal, memory_order_acquire) != ordinal) {
        return false;
    }
    memcpy(session, &entry->session, sizeof *session);
    /* A writer that died before it published the end may have written this already. */
    if (ordinal == tail->next.session) {
        session->end_seq = 0;
    }
    /* Pairs with the writer's fence after clearing the ordinal. */
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&entry->ordinal, memory_order_relaxed) == ordinal;
}

/* The landmark `age` zones before the head's. False if it has been overwritten, or never was. */
static bool read_landmark(const struct ring *ring, uint64_t head_pos, uint64_t age, struct landmark *landmark)
{
    uint64_t newest = head_pos / ring_zone_size(ring);
    if (age > newest || age > RING_ZONES) {
        return false;
    }
    uint64_t zone = newest - age;
    landmark->pos =
        atomic_load_explicit(&ring->header->landmarks[zone % RING_LANDMARKS], memory_order_relaxed);
    landmark->is_head = landmark->pos >= head_pos;
    /* An entry that has been used again names a block at least a whole ring later. */
    return peek(ring, landmark->pos, &landmark->block) &&
           landmark->pos < zone * ring_zone_size(ring) + ring->capacity;
}

static bool walk_to(const struct ring *ring, uint64_t head_pos, struct position at, uint64_t *pos)
{
    while (*pos < head_pos) {
        struct block block;
        if (!peek(ring, *pos, &block)) {
            return false;
        }
        if (position_is_before(at, block_end(&block))) {
            break;
        }
        *pos += block_span(&block);
    }
    return true;
}

static bool try_seek(const struct ring *ring, struct position at, uint64_t *pos)
{
    uint64_t head_pos = ring_head(ring);
    if (head_pos == 0) {
        *pos = 0;
        return !position_is_before(at, ring->header->past.tail.next);
    }
    struct landmark landmark;
    for (uint64_t age = 0; read_landmark(ring, head_pos, age, &landmark); age++) {
        if (!landmark.is_head && !position_is_before(at, block_start(&landmark.block))) {
            *pos = landmark.pos;
            return walk_to(ring, head_pos, at, pos);
        }
    }
    return false;
}

bool ring_seek(const struct ring *ring, struct position at, uint64_t *pos)
{
    /* A search that is lapped on its way fails even for a position that is still there. */
    while (!try_seek(ring, at, pos)) {
        if (position_is_before(at, ring_oldest(ring, RING_ZONES))) {
            return false;
        }
    }
    return true;
}

struct position ring_skip_older(const struct ring *ring, struct position at, int64_t time_ns)
{
    uint64_t head_pos = ring_head(ring);
    struct landmark landmark;
    for (uint64_t age = 0; read_landmark(ring, head_pos, age, &landmark); age++) {
        if (!landmark.is_head && landmark.block.session == at.session && landmark.block.time_ns < time_ns) {
            return landmark.block.first_seq > at.seq ? block_start(&landmark.block) : at;
        }
    }
    return at;
}

struct position ring_oldest(const struct ring *ring, uint64_t zones)
{
    struct position oldest = ring_tail(ring).next;
    uint64_t head_pos = ring_head(ring);
    struct landmark landmark;
    for (uint64_t age = 0; age <= zones && read_landmark(ring, head_pos, age, &landmark); age++) {
        if (!landmark.is_head) {
            oldest = block_start(&landmark.block);
        }
    }
    return oldest;
}

struct notice ring_declare_loss(const struct ring *ring, struct position at, const char *reason)
{
    struct position oldest = ring_oldest(ring, RING_ZONES);
    struct tail tail = ring_tail(ring);
    struct session session;
    if (!ring_session(ring, &tail, at.session, &session)) {
        session = session_unknown(at.session);
    }
    if (at.session < oldest.session) {
        return notice_of_loss(&session, at, session.end_seq, reason);
    }
    REQUIRE(at.seq < oldest.seq);
    return notice_of_loss(&session, at, oldest.seq, reason);
}
