/* The feed's store, driven as its follower drives it, but a step at a time. */
#pragma once

#include "common/channel/segment_folder.h"
#include "fss/appender.h"
#include "fss/compact.h"
#include "fss/store.h"
#include "tests/unit/common/channel/feed.h"

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, feed_enter, stored_leave)
#define STORE_TEST_ON_DISK(test) cmocka_unit_test_setup_teardown(test, feed_enter_on_disk, stored_leave)

struct stored {
    struct store store;
    struct appender appender;
    const char *log; /* of the last recovery */
};

extern struct stored stored;

/* Where a block was found. */
struct spot {
    struct position segment;
    uint64_t offset;
};

int stored_leave(void **state);

/* A new feed, with an empty store. */
void stored_open(uint64_t ring_size, uint64_t seed);

/* Enters the last appender_pass() in the catalogue. stored_pass() does both. */
void stored_finish_pass(void);
void stored_pass(uint64_t sync_pos);

/* Passes, until all that was published is stored and synced. */
void stored_catch_up(void);

/* Stores one more block of the open session as if its segment were full. */
void stored_roll_over(void);

/* Publishes and stores blocks of all kinds and sizes, with passes, syncs and new segments at random. */
void stored_add_random(size_t blocks);

/* Leaves the segment as a kill would. */
void stored_kill(void);

bool stored_try_recovery(struct error *error);
void stored_recover(void);
void stored_delete_catalog(void);

/* The list is borrowed until the next call. */
struct segment_list stored_segments(void);

enum compact_outcome stored_compact(struct position segment);
void stored_compact_closed(void);

int stored_open_segment(struct position segment);
struct control_message stored_locate(struct position from, int64_t since_ns);

/* Looks a position in the journal's block up as a replay does, and checks that it leads to that block. */
struct spot stored_find(size_t index);
void stored_assert_complete(void);
