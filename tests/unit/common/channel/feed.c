#include "tests/unit/common/channel/feed.h"

#include <unistd.h>

#include "common/base/text.h"
#include "common/channel/segment.h"

struct feed feed;
static struct path root;

static int enter(const char *parent)
{
    root = path_format("%s/dfh-unit-XXXXXX", parent);
    assert_non_null(mkdtemp(root.text));
    feed.site = (struct site){path_format("%s/state", root.text), path_format("%s/run", root.text)};
    feed.folder = layout_channel(&feed.site, FEED_CHANNEL);
    return 0;
}

int feed_enter(void **state)
{
    (void)state;
    return enter("/dev/shm");
}

int feed_enter_on_disk(void **state)
{
    (void)state;
    return enter("/tmp");
}

static void clear(void)
{
    if (feed.writer.ring.header != NULL) {
        writer_close(&feed.writer);
    }
    while (feed.count > 0) {
        feed_forget_last();
    }
    free(feed.entries);
    feed.entries = NULL;
    folder_remove(feed.site.state_dir.text);
    folder_remove(feed.folder.text);
}

int feed_leave(void **state)
{
    (void)state;
    clear();
    folder_remove(root.text);
    return 0;
}

static void create_ring(const struct ring_past *past)
{
    struct error error;
    struct identity identity = identity_random();
    if (!folder_create(feed.folder.text, &error) ||
        !ring_create(feed.folder.text, identity, &feed.settings, past, &error) ||
        !readers_create(feed.folder.text, identity, past->tail.next, &error) ||
        !writer_open(&feed.writer, feed.folder.text, &error)) {
        fail_msg("%s", error.text);
    }
}

void feed_open(struct ring_settings settings, uint64_t seed)
{
    clear();
    feed.settings = settings;
    feed.random.state = seed;
    create_ring(&(struct ring_past){.tail = TAIL_OF_NEW_CHANNEL});
}

void feed_replace_ring(const struct ring_past *past)
{
    readers_retire(&feed.writer.readers, feed.folder.text);
    writer_close(&feed.writer);
    create_ring(past);
}

struct ring_past feed_past(void)
{
    struct ring_past past = {.tail = tail_after(feed_block(feed.count - 1))};
    for (uint64_t ordinal = 1; ordinal <= tail_session(&past.tail); ordinal++) {
        past.sessions[ordinal % RING_SESSIONS] = feed_session(ordinal);
    }
    return past;
}

void feed_restart_writer(void)
{
    struct error error;
    writer_close(&feed.writer);
    if (!writer_open(&feed.writer, feed.folder.text, &error)) {
        fail_msg("%s", error.text);
    }
}

/* Enters the block that is about to be published. */
static struct block *prepare(enum block_kind kind, uint64_t count, const void *payload, size_t size)
{
    readers_advance(&feed.writer.readers, STORE_SLOT, feed.writer.head_pos);
    assert_true(writer_make_room(&feed.writer, 0));
    struct position at = feed_next();
    struct block *block = memory_zeroed(sizeof *block + size + BLOCK_ALIGNMENT);
    *block = (struct block){
        .size = (uint32_t)size,
        .session = (uint32_t)at.session,
        .kind = kind,
        .first_seq = at.seq,
        .count = count,
        .mark = kind == BLOCK_START ? 0 : random_next(&feed.random),
    };
    memcpy(block + 1, payload, size);
    if (feed.count % 1024 == 0) {
        feed.entries = memory_resize(feed.entries, feed.count + 1024, sizeof *feed.entries);
    }
    feed.entries[feed.count++] = (struct entry){block, feed.writer.head_pos};
    return block;
}

void feed_forget_last(void)
{
    free(feed.entries[--feed.count].block);
}

void feed_start(const char *name)
{
    struct session session = {
        .ordinal = (uint32_t)feed_next().session,
        .source = feed.settings.source,
        .schema = "bytes",
        .identity = {random_next(&feed.random), random_next(&feed.random)},
    };
    text_copy(session.name, sizeof session.name, name);
    prepare(BLOCK_START, 1, &session, sizeof session);
    writer_start_session(&feed.writer, &session, 0);
}

static uint8_t *put_random_frame(uint8_t *to, size_t size)
{
    static uint64_t message[MESSAGE_MAX_SIZE / sizeof(uint64_t) + 1];
    for (size_t i = 0; i * sizeof *message < size; i++) {
        message[i] = random_next(&feed.random);
    }
    return frame_put(to, message, size);
}

static void publish(const uint8_t *frames, size_t size, uint64_t count)
{
    struct block *block = prepare(BLOCK_MESSAGES, count, frames, size);
    memcpy(writer_frames(&feed.writer), frames, size);
    writer_publish(&feed.writer, size, count, block->mark);
    block->time_ns = feed.writer.tail.time_ns;
}

void feed_messages(uint64_t count, size_t size)
{
    uint8_t frames[BLOCK_MAX_PAYLOAD];
    REQUIRE(count * (FRAME_HEADER_SIZE + size) <= sizeof frames);
    uint8_t *end = frames;
    for (uint64_t i = 0; i < count; i++) {
        end = put_random_frame(end, size);
    }
    publish(frames, (size_t)(end - frames), count);
}

void feed_hole(uint64_t count)
{
    struct block *block = prepare(BLOCK_HOLE, count, "skipped", sizeof "skipped");
    block->time_ns = feed.writer.tail.time_ns;
    writer_declare_hole(&feed.writer, block->first_seq + count, block->mark, "skipped");
}

void feed_end(void)
{
    struct block *block = prepare(BLOCK_END, 0, "", 1);
    block->time_ns = feed.writer.tail.time_ns;
    writer_end_session(&feed.writer, block->mark, "");
}

static size_t random_size(void)
{
    uint32_t choice = random_below(&feed.random, 100);
    if (choice < 2) {
        return MESSAGE_MAX_SIZE;
    }
    if (choice < 10) {
        return 0;
    }
    return random_below(&feed.random, choice < 14 ? MESSAGE_MAX_SIZE : choice < 30 ? 3000 : 60);
}

static void publish_random_messages(void)
{
    uint8_t frames[BLOCK_MAX_PAYLOAD];
    size_t used = 0;
    uint64_t count = 0;
    for (uint64_t wanted = 1 + random_below(&feed.random, 6); count < wanted; count++) {
        size_t size = random_size();
        if (used + FRAME_HEADER_SIZE + size > sizeof frames) {
            break;
        }
        used = (size_t)(put_random_frame(frames + used, size) - frames);
    }
    publish(frames, used, count);
}

void feed_random_block(void)
{
    uint32_t choice = random_below(&feed.random, 100);
    if (feed_next().seq == 0) {
        feed_start(path_format("s%u", (unsigned)feed_next().session).text);
    } else if (choice < 2) {
        feed_end();
    } else if (choice < 6) {
        feed_hole(1 + random_below(&feed.random, 1000));
    } else {
        publish_random_messages();
    }
}

void feed_lap(void)
{
    for (uint64_t goal = feed.writer.head_pos + feed.settings.capacity; feed.writer.head_pos < goal;) {
        feed_messages(10, 500);
    }
}

size_t feed_find(struct position at)
{
    size_t low = 0;
    size_t high = feed.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (position_is_before(at, block_end(feed_block(middle)))) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

struct session feed_session(uint64_t ordinal)
{
    struct session session;
    memcpy(&session, block_payload(feed_block(feed_find(position_of(ordinal, 0)))), sizeof session);
    size_t last = feed_find(position_of(ordinal, SEQ_LIMIT));
    session.end_seq = last < feed.count ? feed_block(last)->first_seq : 0;
    return session;
}

struct position feed_random_position_in(size_t index)
{
    const struct block *block = feed_block(index);
    return position_of(block->session, block->first_seq + random_below(&feed.random, (uint32_t)block->count));
}

struct position feed_random_position(void)
{
    return feed_random_position_in(random_below(&feed.random, (uint32_t)feed.count));
}

void feed_assert_block(const struct block *block, size_t index)
{
    const struct block *model = feed_block(index);
    assert_non_null(block);
    REQUIRE(block != NULL);
    assert_position(block_start(block), block_start(model));
    assert_int_equal(block->kind, model->kind);
    assert_int_equal(block->count, model->count);
    assert_int_equal(block->time_ns, model->time_ns);
    assert_int_equal(block->mark, model->mark);
    assert_int_equal(block->size, model->size);
    assert_int_equal(memcmp(block_payload(block), block_payload(model), model->size), 0);
}

static uint64_t write_block(int fd, size_t index, uint64_t offset)
{
    struct block *block = feed.entries[index].block;
    block->checksum = segment_checksum(block, offset);
    assert_true(file_write_all(fd, block, block_span(block)));
    return offset + block_span(block);
}

void feed_write_segment(int fd, size_t first, size_t end, uint64_t *offsets)
{
    assert_true(file_write_all(fd, &SEGMENT_PREAMBLE, sizeof(struct segment_preamble)));
    uint64_t offset = sizeof(struct segment_preamble);
    if (feed_block(first)->kind != BLOCK_START) {
        offset = write_block(fd, feed_find(position_of(feed_block(first)->session, 0)), offset);
    }
    for (size_t i = first; i < end; i++) {
        offsets[i - first] = offset;
        offset = write_block(fd, i, offset);
    }
    offsets[end - first] = offset;
}

void flip_byte(int fd, uint64_t offset)
{
    uint8_t byte = 0;
    assert_int_equal(pread(fd, &byte, 1, (off_t)offset), 1);
    byte ^= (uint8_t)(1 + random_below(&feed.random, UINT8_MAX));
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
}
