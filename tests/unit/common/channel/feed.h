/* A real ring in a temporary folder, its writer, and a journal of all that the writer was given. The journal
 * is the model against which rings, cursors and stores are checked. */
#pragma once

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/random.h"
#include "common/channel/writer.h"
#include "common/config/layout.h"
#include "tests/unit/common/config/config_fixture.h"

/* The first folder is in memory, where a sync costs nothing. */
#define FEED_TEST(test) cmocka_unit_test_setup_teardown(test, feed_enter, feed_leave)
#define FEED_TEST_ON_DISK(test) cmocka_unit_test_setup_teardown(test, feed_enter_on_disk, feed_leave)

#define FEED_CHANNEL "feed"

enum { SMALL_RING = 256 * 1024, LARGE_RING = 4 * 1024 * 1024, DEADLINE_MS = 60 * 1000 };

#define TRANSIENT ((struct ring_settings){SMALL_RING, "bytes", SOURCE_APP, OVERFLOW_HISTORY, false})
#define STORED ((struct ring_settings){SMALL_RING, "bytes", SOURCE_APP, OVERFLOW_HISTORY, true})
#define WAITING ((struct ring_settings){SMALL_RING, "bytes", SOURCE_APP, OVERFLOW_WAIT, false})

struct entry {
    struct block *block; /* with its payload; without recv_ns */
    uint64_t pos;        /* in the ring that it was published to */
};

struct feed {
    struct site site;
    struct path folder; /* the channel's */
    struct ring_settings settings;
    struct writer writer;
    struct random random;
    struct entry *entries;
    size_t count;
};

extern struct feed feed;

int feed_enter(void **state);
int feed_enter_on_disk(void **state);
int feed_leave(void **state);

/* Starts afresh, with empty folders and a new channel. */
void feed_open(struct ring_settings settings, uint64_t seed);

/* Retires the ring, and opens a writer on one that continues `past`. */
void feed_replace_ring(const struct ring_past *past);
struct ring_past feed_past(void);

void feed_restart_writer(void);

/* Each of these first moves the store's position up to the head, and makes room. */
void feed_start(const char *name);
void feed_messages(uint64_t count, size_t size);
void feed_hole(uint64_t count);
void feed_end(void);

/* One block of any kind that may come next. Messages have 0 to MESSAGE_MAX_SIZE bytes. */
void feed_random_block(void);

/* Messages, until all that was published before has been overwritten. */
void feed_lap(void);

/* Drops the journal's last entry. */
void feed_forget_last(void);

static inline const struct block *feed_block(size_t index)
{
    REQUIRE(index < feed.count);
    return feed.entries[index].block;
}

static inline struct position feed_next(void)
{
    return feed.count > 0 ? block_end(feed_block(feed.count - 1)) : TAIL_OF_NEW_CHANNEL.next;
}

/* The index of the first block that ends after `at`, or feed.count. */
size_t feed_find(struct position at);

/* With its end_seq, if it has ended. */
struct session feed_session(uint64_t ordinal);

struct position feed_random_position_in(size_t index);
struct position feed_random_position(void);

void feed_assert_block(const struct block *block, size_t index);

/* Writes blocks `first` up to `end` as a segment. `offsets` gets that of each, and of the end. */
void feed_write_segment(int fd, size_t first, size_t end, uint64_t *offsets);

void flip_byte(int fd, uint64_t offset);

#define assert_position(a, b)                              \
    do {                                                   \
        struct position found = (a);                       \
        struct position expected = (b);                    \
        assert_int_equal(found.session, expected.session); \
        assert_int_equal(found.seq, expected.seq);         \
    } while (false)

static inline struct position position_of(uint64_t session, uint64_t seq)
{
    return (struct position){session, seq};
}
