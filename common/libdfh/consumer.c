/* A cursor, and the waiting that goes with it. */
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/channel/cursor.h"
#include "common/libdfh/failure.h"
#include "dfh.h"

enum {
    SPIN_SLICE_NS = NS_PER_MS,
    BURST_SIZE = BLOCK_MAX_PAYLOAD / 2,
    BURST_PATIENCE_NS = 50 * NS_PER_US,
};

struct consumer {
    struct dfh_consumer current;
    struct attachment *attachment;
    struct cursor *cursor;
    uint64_t end_seq; /* of the current block */
    int64_t spin_ns;
    bool is_in_burst;
};

/* One call's waiting. */
struct wait {
    int64_t start_ns;
    int64_t deadline_ns;
};

extern inline enum dfh_event dfh_next(struct dfh_consumer *consumer, struct dfh_message *message,
                                      int timeout_ms);
extern inline size_t dfh_frame_length(const uint8_t *frame);
extern inline int dfh_block_next(struct dfh_message *block, struct dfh_message *message);

/* False once the time is up, or a signal has come. */
static bool wait_a_while(struct consumer *consumer, const struct wait *wait)
{
    int64_t now_ns = clock_monotonic_ns();
    int64_t left_ns = wait->deadline_ns - now_ns;
    int64_t spin_ns = consumer->spin_ns - (now_ns - wait->start_ns);
    if (left_ns <= 0) {
        attachment_tend(consumer->attachment);
        return false;
    }
    if (spin_ns > 0 && cursor_is_live(consumer->cursor)) {
        if (!attachment_spin(consumer->attachment, spin_ns < SPIN_SLICE_NS ? spin_ns : SPIN_SLICE_NS)) {
            attachment_tend(consumer->attachment);
        }
        return true;
    }
    /* After a large block the next is on its way, and waking a sleeper would cost its writer more than
     * writing it. */
    bool was_in_burst = consumer->is_in_burst;
    consumer->is_in_burst = false;
    if (was_in_burst && attachment_poll(consumer->attachment, BURST_PATIENCE_NS)) {
        return true;
    }
    int timeout_ms = wait->deadline_ns == INT64_MAX ? -1 : (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS);
    return attachment_wait(consumer->attachment, timeout_ms);
}

static enum cursor_event read_cursor(struct cursor *cursor, struct delivery *delivery)
{
    enum cursor_event event = cursor_next(cursor, delivery);
    return event == CURSOR_SESSION ? cursor_next(cursor, delivery) : event;
}

static enum dfh_event tell_staleness(const struct cursor *cursor, struct dfh_message *notice)
{
    *notice = (struct dfh_message){"", 0, cursor_position(cursor).seq, 1, clock_wall_ns()};
    return cursor->is_stale ? DFH_STALE : DFH_LIVE;
}

/* DFH_TIMEOUT if there is nothing to be had now. */
static enum dfh_event take_event(struct consumer *consumer, struct dfh_message *notice)
{
    struct cursor *cursor = consumer->cursor;
    if (cursor->is_stale && cursor_notice_staleness(cursor)) {
        return tell_staleness(cursor, notice);
    }
    struct delivery got;
    switch (read_cursor(cursor, &got)) {
    case CURSOR_MESSAGES:
        consumer->current =
            (struct dfh_consumer){got.bytes, got.bytes + got.size, got.first_seq, got.recv_ns};
        consumer->end_seq = got.first_seq + got.count;
        consumer->is_in_burst = got.size >= BURST_SIZE;
        return DFH_MESSAGE;
    case CURSOR_HOLE:
        *notice = (struct dfh_message){got.bytes, got.size - 1, got.first_seq, got.count, got.recv_ns};
        return DFH_HOLE;
    case CURSOR_END:
        *notice = (struct dfh_message){got.bytes, got.size - 1, got.first_seq, 1, got.recv_ns};
        return DFH_END_OF_SESSION;
    case CURSOR_FAILED:
        *last_failure() = cursor->problem;
        return DFH_FAILED;
    default:
        return cursor_notice_staleness(cursor) ? tell_staleness(cursor, notice) : DFH_TIMEOUT;
    }
}

enum dfh_event dfh_next_from_new_block(struct dfh_consumer *consumer, struct dfh_message *notice,
                                       int timeout_ms)
{
    struct consumer *whole = (struct consumer *)consumer;
    enum dfh_event event = take_event(whole, notice);
    if (event != DFH_TIMEOUT) {
        return event;
    }
    struct wait wait = {.start_ns = clock_monotonic_ns()};
    wait.deadline_ns = timeout_ms < 0 ? INT64_MAX : wait.start_ns + timeout_ms * NS_PER_MS;
    for (bool has_time = true; event == DFH_TIMEOUT && has_time;) {
        has_time = wait_a_while(whole, &wait);
        event = take_event(whole, notice);
    }
    return event;
}

enum dfh_event dfh_next_block(struct dfh_consumer *consumer, struct dfh_message *block, int timeout_ms)
{
    enum dfh_event event =
        consumer->next != consumer->end ? DFH_MESSAGE : dfh_next_from_new_block(consumer, block, timeout_ms);
    if (event == DFH_MESSAGE) {
        *block =
            (struct dfh_message){consumer->next, (size_t)(consumer->end - consumer->next), consumer->seq,
                                 ((struct consumer *)consumer)->end_seq - consumer->seq, consumer->recv_ns};
        consumer->next = consumer->end;
    }
    return event;
}

static inline int consume(struct dfh_consumer *consumer, bool takes_blocks, dfh_callback *callback,
                          void *context)
{
    for (;;) {
        struct dfh_message message;
        enum dfh_event event = takes_blocks ? dfh_next_block(consumer, &message, DFH_FOREVER)
                                            : dfh_next(consumer, &message, DFH_FOREVER);
        if (event == DFH_FAILED) {
            return -1;
        }
        int result = event != DFH_TIMEOUT ? callback(context, event, &message) : 0;
        if (result != 0 || event == DFH_END_OF_SESSION) {
            return result;
        }
    }
}

int dfh_consume(struct dfh_consumer *consumer, dfh_callback *callback, void *context)
{
    return consume(consumer, false, callback, context);
}

int dfh_consume_blocks(struct dfh_consumer *consumer, dfh_callback *callback, void *context)
{
    return consume(consumer, true, callback, context);
}

const char *dfh_session(const struct dfh_consumer *consumer)
{
    return ((const struct consumer *)consumer)->cursor->session.name;
}

struct dfh_consumer *dfh_consumer_open(const char *config, const char *channel,
                                       const struct dfh_consumer_options *options)
{
    struct dfh_consumer_options chosen =
        options != NULL ? *options : (struct dfh_consumer_options){NULL, 0, 0};
    struct site site;
    struct attachment *attachment =
        config_find_site(config, &site, last_failure())
            ? attachment_open(&site, channel, ATTACH_SINGLE, OPEN_TIMEOUT_MS * NS_PER_MS, last_failure())
            : NULL;
    if (attachment == NULL) {
        return NULL;
    }
    struct consumer *consumer = memory_zeroed(sizeof *consumer);
    consumer->attachment = attachment;
    consumer->cursor = cursor_open(attachment, chosen.session, chosen.from);
    consumer->spin_ns = chosen.spin_ns < 0 ? INT64_MAX : chosen.spin_ns;
    /* A cursor's first event is never a message, so this loses none. */
    struct delivery ignored;
    if (cursor_next(consumer->cursor, &ignored) == CURSOR_FAILED) {
        *last_failure() = consumer->cursor->problem;
        dfh_consumer_close(&consumer->current);
        return NULL;
    }
    return &consumer->current;
}

void dfh_consumer_close(struct dfh_consumer *consumer)
{
    struct consumer *whole = (struct consumer *)consumer;
    if (whole != NULL) {
        cursor_close(whole->cursor);
        attachment_close(whole->attachment);
        free(whole);
    }
}
