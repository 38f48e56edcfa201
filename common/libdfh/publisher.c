/* The application is the ring's writer, and builds its open block in the ring itself. */
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/channel/writer.h"
#include "common/config/layout.h"
#include "common/control/control.h"
#include "common/libdfh/failure.h"
#include "dfh.h"

_Static_assert(DFH_MAX_MESSAGE_SIZE == MESSAGE_MAX_SIZE, "the header repeats the limit");

enum {
    WAIT_SLICE_NS = 20 * NS_PER_MS,
    CHECK_INTERVAL_NS = 100 * NS_PER_MS,
    NAMING_TIMEOUT_MS = 10000,
    ROLL_TIMEOUT_MS = 100
};

struct publisher {
    struct dfh_publisher open_block; /* `next` is NULL when there is none */
    int64_t checked_ns;
    int64_t roll_retry_ns;
    struct writer writer;
    char channel[NAME_SIZE];
    struct site site;
};

extern inline int dfh_publish(struct dfh_publisher *publisher, const void *message, size_t size);

static int result_of(bool succeeded)
{
    return succeeded ? 0 : -1;
}

static bool is_connected(const struct publisher *publisher)
{
    return !publisher->writer.is_cut_off ||
           error_set(last_failure(),
                     "the ring of channel %s was deleted or replaced, so the latest messages may be lost; "
                     "open the publisher again",
                     publisher->channel);
}

static bool make_room(struct publisher *publisher)
{
    while (!publisher->writer.is_cut_off && !writer_make_room(&publisher->writer, WAIT_SLICE_NS)) {
        writer_check(&publisher->writer);
    }
    return is_connected(publisher);
}

static bool continues_session(const struct writer *writer)
{
    return tail_is_in_session(&writer->tail) && writer->session.source == SOURCE_APP &&
           strcmp(writer->session.schema, writer->schema->name) == 0;
}

/* `note` is for the end of the open session, if there is one. */
static bool start_session(struct publisher *publisher, int timeout_ms, const char *note)
{
    struct writer *writer = &publisher->writer;
    struct naming naming = {.session = {.source = SOURCE_APP, .identity = identity_random()},
                            .is_live = true};
    if (!control_name_session(&publisher->site, publisher->channel, &naming, timeout_ms, last_failure()) ||
        !make_room(publisher)) {
        return false;
    }
    if (tail_is_in_session(&writer->tail)) {
        writer_end_session(writer, 0, note);
    }
    writer_start_session(writer, &naming.session, 0);
    return true;
}

/* Moves the open block into the next session. While sm cannot name one, the old session goes on. */
static void roll(struct publisher *publisher, size_t size)
{
    struct writer *writer = &publisher->writer;
    if (clock_monotonic_ns() < publisher->roll_retry_ns) {
        return;
    }
    uint8_t *frames = memcpy(memory_resize(NULL, 1, size), writer_frames(writer), size);
    if (start_session(publisher, ROLL_TIMEOUT_MS, "")) {
        memcpy(writer_frames(writer), frames, size);
    } else {
        publisher->roll_retry_ns = clock_monotonic_ns() + NS_PER_S;
    }
    free(frames);
}

static bool flush(struct publisher *publisher)
{
    struct writer *writer = &publisher->writer;
    struct dfh_publisher block = publisher->open_block;
    publisher->open_block = (struct dfh_publisher){NULL, NULL, 0};
    if (block.count > 0) {
        size_t size = (size_t)(block.next - writer_frames(writer));
        int64_t now_ns = clock_wall_ns();
        if (writer_is_past_roll(writer, now_ns)) {
            roll(publisher, size);
        }
        writer_publish_at(writer, size, block.count, 0, now_ns);
        /* sm retires a deleted ring, but cannot if it was down when that happened. */
        if ((uint64_t)(now_ns - publisher->checked_ns) > CHECK_INTERVAL_NS) {
            publisher->checked_ns = now_ns;
            writer_check(writer);
        }
    }
    return is_connected(publisher);
}

static size_t room_left(const struct publisher *publisher)
{
    const uint8_t *next = publisher->open_block.next;
    return next != NULL ? BLOCK_MAX_PAYLOAD - (size_t)(next - writer_frames(&publisher->writer)) : 0;
}

/* The inline path validates nothing, so it is given room only where any bytes will do. */
static void lend_room(struct publisher *publisher, uint8_t *next)
{
    struct dfh_publisher *block = &publisher->open_block;
    block->next = next;
    block->end = next + (publisher->writer.schema->validate == NULL ? room_left(publisher) : 0);
}

static bool open_block(struct publisher *publisher)
{
    if ((!continues_session(&publisher->writer) &&
         !start_session(publisher, NAMING_TIMEOUT_MS, NOTE_OF_NEW_SETTINGS)) ||
        !make_room(publisher)) {
        return false;
    }
    lend_room(publisher, writer_frames(&publisher->writer));
    return true;
}

static bool is_valid(const struct publisher *publisher, const void *message, size_t size)
{
    const struct schema *schema = publisher->writer.schema;
    if (size > MESSAGE_MAX_SIZE) {
        return error_set(last_failure(), "a message of %zu bytes is above the limit of %d", size,
                         MESSAGE_MAX_SIZE);
    }
    return schema->validate == NULL || schema->validate(message, size, last_failure());
}

static bool append(struct publisher *publisher, const void *message, size_t size)
{
    if (FRAME_HEADER_SIZE + size > room_left(publisher) && !(flush(publisher) && open_block(publisher))) {
        return false;
    }
    lend_room(publisher, frame_put(publisher->open_block.next, size > 0 ? message : "", size));
    publisher->open_block.count++;
    return true;
}

int dfh_publish_in_new_block(struct dfh_publisher *publisher, const void *message, size_t size)
{
    struct publisher *whole = (struct publisher *)publisher;
    return result_of(is_valid(whole, message, size) && append(whole, message, size));
}

int dfh_publish_block(struct dfh_publisher *publisher, const struct dfh_bytes *messages, size_t count)
{
    struct publisher *whole = (struct publisher *)publisher;
    for (size_t i = 0; i < count; i++) {
        if (!is_valid(whole, messages[i].data, messages[i].size)) {
            return result_of(error_wrap(last_failure(), "messages[%zu]", i));
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!append(whole, messages[i].data, messages[i].size)) {
            return -1;
        }
    }
    return dfh_flush(publisher);
}

int dfh_flush(struct dfh_publisher *publisher)
{
    struct publisher *whole = (struct publisher *)publisher;
    bool had_block = publisher->next != NULL;
    if (!flush(whole)) {
        return -1;
    }
    /* Opening the next block now takes that work out of the next message's latency. */
    if (had_block && writer_has_room(&whole->writer)) {
        lend_room(whole, writer_frames(&whole->writer));
    }
    return 0;
}

int dfh_sync(struct dfh_publisher *publisher)
{
    struct publisher *whole = (struct publisher *)publisher;
    struct writer *writer = &whole->writer;
    if (!flush(whole)) {
        return -1;
    }
    if (!writer->ring.header->settings.persist) {
        return result_of(error_set(last_failure(), "channel %s has persist = off", whole->channel));
    }
    bool is_synced = writer_sync(writer, WAIT_SLICE_NS);
    while (!is_synced && writer_check(writer)) {
        is_synced = writer_sync(writer, WAIT_SLICE_NS);
    }
    return result_of(is_synced || is_connected(whole));
}

int dfh_end_session(struct dfh_publisher *publisher)
{
    struct publisher *whole = (struct publisher *)publisher;
    if (flush(whole) && tail_is_in_session(&whole->writer.tail) && make_room(whole)) {
        writer_end_session(&whole->writer, 0, "");
    }
    return result_of(is_connected(whole));
}

uint64_t dfh_next_seq(const struct dfh_publisher *publisher)
{
    const struct writer *writer = &((const struct publisher *)publisher)->writer;
    return (continues_session(writer) ? writer->tail.next.seq : 1) + publisher->count;
}

/* A publisher that was killed a moment ago may still hold the lock, and sm may be replacing the ring. */
static bool open_writer(struct publisher *publisher, const char *channel, struct error *error)
{
    enum { ATTEMPTS = 20, PAUSE_NS = 10 * NS_PER_MS };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct control_message found = control_find_channel(&publisher->site, channel, OPEN_TIMEOUT_MS);
        if (found.type != CONTROL_DONE) {
            return error_set(error, "%s", found.text.text);
        }
        struct path folder = layout_channel(&publisher->site, channel);
        struct ring ring;
        if (ring_open(&ring, folder.text, false, error)) {
            bool is_for_applications = ring.header->settings.source == SOURCE_APP;
            ring_close(&ring);
            if (!is_for_applications) {
                return error_set(error, "channel %s does not have source = app", channel);
            }
            if (writer_open(&publisher->writer, folder.text, error)) {
                return true;
            }
        }
        clock_sleep_ns(PAUSE_NS);
    }
    return error_wrap(error, "channel %s", channel);
}

struct dfh_publisher *dfh_publisher_open(const char *config, const char *channel)
{
    struct publisher *publisher = memory_zeroed(sizeof *publisher);
    text_copy(publisher->channel, sizeof publisher->channel, channel);
    if (!config_find_site(config, &publisher->site, last_failure()) ||
        !open_writer(publisher, channel, last_failure())) {
        free(publisher);
        return NULL;
    }
    return &publisher->open_block;
}

int dfh_publisher_close(struct dfh_publisher *publisher)
{
    struct publisher *whole = (struct publisher *)publisher;
    if (whole == NULL) {
        return 0;
    }
    whole->checked_ns = 0;
    bool flushed = flush(whole);
    writer_close(&whole->writer);
    free(whole);
    return result_of(flushed);
}
