#include "tests/unit/common/channel/reading.h"

struct reading reading_open(struct attachment *attachment, const char *session, uint64_t from_seq,
                            struct position at)
{
    return (struct reading){attachment, peers_open_cursor(attachment, session, from_seq), .at = at};
}

static void check_session(struct reading *reading, const struct delivery *delivery)
{
    struct session model = feed_session(reading->at.session);
    if (reading->has_session) {
        assert_int_equal(reading->at.seq++, 0);
    }
    reading->has_session = true;
    assert_position(position_of(reading->cursor->session.ordinal, delivery->first_seq), reading->at);
    assert_string_equal(reading->cursor->session.name, model.name);
    assert_true(identity_equal(reading->cursor->session.identity, model.identity));
}

static void check_messages(const struct block *model, const struct delivery *delivery)
{
    assert_int_equal(model->kind, BLOCK_MESSAGES);
    const uint8_t *frame = block_payload(model);
    for (uint64_t seq = model->first_seq; seq < delivery->first_seq; seq++) {
        frame += frame_size(frame);
    }
    assert_int_equal(delivery->first_seq + delivery->count, block_end(model).seq);
    assert_int_equal(delivery->size, block_payload(model) + model->size - frame);
    assert_int_equal(memcmp(delivery->bytes, frame, delivery->size), 0);
}

static void check_hole(struct reading *reading, const struct block *model, const struct delivery *delivery)
{
    const char *reason = (const char *)delivery->bytes;
    assert_true(delivery->count > 0);
    if (reading->loss_reason != NULL && strstr(reason, reading->loss_reason) != NULL) {
        reading->lost_count += delivery->count;
        return;
    }
    assert_int_equal(model->kind, BLOCK_HOLE);
    assert_string_equal(reason, (const char *)block_payload(model));
    assert_int_equal(delivery->first_seq + delivery->count, block_end(model).seq);
}

static void check_block(struct reading *reading, enum cursor_event event, const struct delivery *delivery)
{
    const struct block *model = feed_block(feed_find(reading->at));
    assert_true(reading->has_session);
    if (event == CURSOR_END) {
        assert_int_equal(model->kind, BLOCK_END);
        assert_int_equal(delivery->first_seq, model->first_seq);
        reading->at = block_end(model);
        return;
    }
    assert_int_equal(delivery->first_seq, reading->at.seq);
    if (event == CURSOR_MESSAGES) {
        check_messages(model, delivery);
    } else {
        check_hole(reading, model, delivery);
    }
    reading->at.seq += delivery->count;
}

enum cursor_event reading_step(struct reading *reading)
{
    struct delivery delivery;
    enum cursor_event event = cursor_next(reading->cursor, &delivery);
    if (event == CURSOR_SESSION) {
        check_session(reading, &delivery);
    } else if (event != CURSOR_WAIT && event != CURSOR_FAILED) {
        check_block(reading, event, &delivery);
    }
    return event;
}

/* The attachment's own timer bounds each sleep, so it is the deadline that shows a cursor to be stuck. */
enum cursor_event reading_await(struct reading *reading)
{
    int64_t deadline_ns = clock_monotonic_ns() + DEADLINE_MS * NS_PER_MS;
    enum cursor_event event;
    while ((event = reading_step(reading)) == CURSOR_WAIT) {
        assert_true(clock_monotonic_ns() < deadline_ns);
        rax_serve();
        attachment_wait(reading->attachment, DEADLINE_MS);
    }
    return event;
}

void reading_catch_up(struct reading *reading)
{
    while (!reading->has_session || position_is_before(reading->at, feed_next())) {
        if (reading_await(reading) == CURSOR_FAILED) {
            fail_msg("%s", reading->cursor->problem.text);
        }
    }
    assert_int_equal(reading_step(reading), CURSOR_WAIT);
    assert_true(cursor_is_live(reading->cursor));
    assert_position(cursor_position(reading->cursor), reading->at);
}
