#include "tests/unit/fss/store_fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/channel/segment_folder.h"
#include "fss/compact.h"
#include "tests/unit/common/base/log_capture.h"

struct stored stored = {.appender.fd = -1};

void stored_kill(void)
{
    file_close(&stored.appender.fd);
    if (stored.store.catalog != NULL) {
        catalog_close(stored.store.catalog);
        stored.store.catalog = NULL;
    }
}

int stored_leave(void **state)
{
    stored_kill();
    return feed_leave(state);
}

void stored_delete_catalog(void)
{
    stored_kill();
    folder_remove(layout_catalog(&feed.site).text);
}

bool stored_try_recovery(struct error *error)
{
    stored_kill();
    struct store *store = &stored.store;
    *store = (struct store){.channel = FEED_CHANNEL, .folder = layout_store(&feed.site, FEED_CHANNEL)};
    log_capture_start();
    store->catalog = catalog_open(layout_catalog(&feed.site).text, error);
    bool recovered = store->catalog != NULL && store_recover(store, error);
    stored.log = log_capture_stop();
    appender_init(&stored.appender, store->folder.text, &store->state);
    return recovered;
}

void stored_recover(void)
{
    struct error error;
    if (!stored_try_recovery(&error)) {
        fail_msg("%s", error.text);
    }
}

void stored_open(uint64_t ring_size, uint64_t seed)
{
    stored_kill();
    struct ring_settings settings = STORED;
    settings.capacity = ring_size;
    feed_open(settings, seed);
    struct error error;
    assert_true(folder_create(layout_store(&feed.site, FEED_CHANNEL).text, &error));
    stored_recover();
}

void stored_finish_pass(void)
{
    struct appender *appender = &stored.appender;
    assert_int_not_equal(appender->outcome, PASS_BROKEN);
    catalog_commit(stored.store.catalog, FEED_CHANNEL, &appender->progress, appender->is_synced);
    stored.store.state = appender->progress.state;
}

void stored_pass(uint64_t sync_pos)
{
    appender_pass(&stored.appender, &feed.writer.ring, sync_pos);
    stored_finish_pass();
}

static void store_all(uint64_t sync_pos)
{
    do {
        stored_pass(sync_pos);
        assert_int_equal(stored.appender.outcome, PASS_DONE);
    } while (stored.appender.bytes_written > 0);
    assert_position(stored.store.state.tail.next, feed_next());
}

void stored_catch_up(void)
{
    store_all(feed.writer.head_pos);
    assert_true(stored.appender.is_synced);
}

void stored_roll_over(void)
{
    stored_catch_up();
    struct store_state full = stored.store.state;
    appender_seal_segment(&stored.appender);
    feed_random_block();
    stored_catch_up();
    assert_int_equal(stored.store.state.segment_seq, full.tail.next.seq);
}

void stored_add_random(size_t blocks)
{
    for (size_t goal = feed.count + blocks; feed.count < goal;) {
        feed_random_block();
        uint32_t choice = random_below(&feed.random, 100);
        if (choice < 1 && feed_next().seq > 0) {
            stored_roll_over();
        } else if (choice < 4) {
            stored_catch_up();
        } else if (choice < 20 ||
                   feed.writer.head_pos - stored.appender.ring_pos > feed.settings.capacity / 4) {
            store_all(NO_POS);
        }
    }
    store_all(NO_POS);
}

struct segment_list stored_segments(void)
{
    static struct segment_list list;
    struct error error;
    free(list.starts);
    assert_true(segment_list(stored.store.folder.text, &list, &error));
    return list;
}

enum compact_outcome stored_compact(struct position segment)
{
    struct path path = segment_path(stored.store.folder.text, segment);
    struct path draft = store_draft_path(&stored.store);
    int fd = open(draft.text, O_RDWR | O_CREAT | O_TRUNC, FILE_MODE);
    struct error error;
    enum compact_outcome outcome = compact_segment(path.text, fd, &error);
    close(fd);
    if (outcome == COMPACT_DONE) {
        assert_int_equal(rename(draft.text, path.text), 0);
    }
    return outcome;
}

void stored_compact_closed(void)
{
    struct segment_list list = stored_segments();
    for (size_t i = 0; i + tail_is_in_session(&stored.store.state.tail) < list.count; i++) {
        assert_int_equal(stored_compact(list.starts[i]), COMPACT_DONE);
    }
}

int stored_open_segment(struct position segment)
{
    int fd = open(segment_path(stored.store.folder.text, segment).text, O_RDWR);
    assert_true(fd >= 0);
    return fd;
}

struct control_message stored_locate(struct position from, int64_t since_ns)
{
    return store_locate(&stored.store, &(struct replay){.from = from, .since_ns = since_ns});
}

struct spot stored_find(size_t index)
{
    struct position at = feed_random_position_in(index);
    struct control_message reply = stored_locate(at, 0);
    const struct location *location = &reply.location;
    assert_int_equal(reply.type, CONTROL_DONE);
    assert_position(location->from, at);
    assert_true(location->end_seq >= feed_block(index)->first_seq + feed_block(index)->count);

    static struct segment_scan scan;
    struct position segment = {at.session, location->segment_seq};
    int fd = stored_open_segment(segment);
    segment_scan_init(&scan, fd, at.session, location->offset, location->end_offset);
    const struct block *block = segment_scan_next(&scan);
    while (block != NULL && !position_is_before(at, block_end(block))) {
        block = segment_scan_next(&scan);
    }
    close(fd);
    feed_assert_block(block, index);
    assert_true(scan.block_offset - location->offset < INDEX_SPACING);
    return (struct spot){segment, scan.block_offset};
}

void stored_assert_complete(void)
{
    assert_position(stored.store.state.tail.next, feed_next());
    for (size_t i = 0; i < feed.count; i++) {
        stored_find(i);
        if (feed_block(i)->kind == BLOCK_START) {
            struct session expected = feed_session(feed_block(i)->session);
            struct session found = stored_locate(block_start(feed_block(i)), 0).location.session;
            assert_memory_equal(&found, &expected, sizeof found);
        }
    }
}
