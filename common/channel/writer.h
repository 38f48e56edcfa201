/* The one writer of a channel. It may be killed at any instant, and the next one carries on from the last
 * block published. One thread. */
#pragma once

#include "common/base/clock.h"
#include "common/channel/readers.h"

struct writer {
    struct ring ring;
    struct readers readers;
    const struct schema *schema;
    uint64_t head_pos;
    uint64_t claimed_pos;
    struct tail tail;
    struct session session; /* the open one, else the last; ordinal 0 if there has been none */
    bool is_cut_off;        /* the ring was replaced or deleted, so the last block may reach nobody */
    bool is_ahead;          /* a reader is over a quarter of the ring behind, but not lapped */
    struct {
        int fd;
        uint32_t generation; /* 0 while it is not open */
    } doorbells[READER_SLOTS];
    struct path folder;
};

/* Fails while the channel has another writer. */
bool writer_open(struct writer *writer, const char *folder, struct error *error);
void writer_close(struct writer *writer);

/* Looks whether the ring's files are still in place, and returns !is_cut_off. */
bool writer_check(struct writer *writer);

/* Makes room for one block of messages and WRITER_NOTICES notices, which every call below needs. Waits up to
 * timeout_ns for the store, or with `overflow = wait` a consumer, to leave that much. A UDP source never
 * waits. */
enum { WRITER_NOTICES = 3 };
bool writer_make_room(struct writer *writer, int64_t timeout_ns);
bool writer_has_room(const struct writer *writer); /* already */

/* Whether the channel's `roll` ends the open session by then. */
static inline bool writer_is_past_roll(const struct writer *writer, int64_t wall_ns)
{
    const struct readers_region *region = writer->readers.region;
    return atomic_load(&region->roll_session) == writer->tail.next.session &&
           wall_ns >= atomic_load(&region->roll_ns);
}

/* Only a UDP source can. */
bool writer_has_lapped_store(const struct writer *writer);

/* Where the next block's frames go: BLOCK_MAX_PAYLOAD bytes. Publishing anything moves it. */
static inline uint8_t *writer_frames(const struct writer *writer)
{
    return ring_at(&writer->ring, writer->head_pos) + sizeof(struct block);
}

void writer_publish_at(struct writer *writer, size_t size, uint64_t count, uint64_t mark, int64_t recv_ns);

static inline void writer_publish(struct writer *writer, size_t size, uint64_t count, uint64_t mark)
{
    writer_publish_at(writer, size, count, mark, clock_wall_ns());
}

/* One past the last number of the latest session. */
static inline uint64_t writer_next_seq(const struct writer *writer)
{
    return tail_is_in_session(&writer->tail) ? writer->tail.next.seq : writer->session.end_seq;
}

/* Gives the session its ordinal and schema. */
void writer_start_session(struct writer *writer, const struct session *session, uint64_t mark);
void writer_declare_hole(struct writer *writer, uint64_t end_seq, uint64_t mark, const char *reason);
#define NOTE_OF_NEW_SETTINGS "the channel was given another source or schema"
void writer_end_session(struct writer *writer, uint64_t mark, const char *note);

/* Whether all that was published is on disk, after waiting up to timeout_ns for that. */
bool writer_sync(struct writer *writer, int64_t timeout_ns);

void writer_set_stale(struct writer *writer, bool stale);
