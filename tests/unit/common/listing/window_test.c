#include "common/base/clock.h"
#include "common/listing/window.h"
#include "tests/unit/common/schema/samples.h"

#define MIDNIGHT_NS (1577682000 * NS_PER_S) /* of 2019-12-30 in New York */
#define OPEN_NS (34200 * NS_PER_S)

static const struct trading_day day = {MIDNIGHT_NS, 20191230, 0};

static struct window window_of(const char *schema, const char *since, const char *until, const char *zone)
{
    struct window window;
    struct error error;
    if (!window_init(&window, schema_find(schema), day, since, until, zone, &error)) {
        fail_msg("%s", error.text);
    }
    return window;
}

/* A digit is an ITCH message that many seconds after 09:30, and '?' one of unknown type. */
static struct delivery delivery_of(const char *seconds)
{
    static uint8_t frames[1000];
    uint8_t *end = frames;
    for (const char *second = seconds; *second != '\0'; second++) {
        uint8_t message[12] = {*second == '?' ? '?' : 'S'};
        store_be64(message + ITCH50_TIME_OFFSET - 2, (uint64_t)(OPEN_NS + (*second - '0') * NS_PER_S));
        end = frame_put(end, message, sizeof message);
    }
    return (struct delivery){
        .first_seq = 1, .count = strlen(seconds), .bytes = frames, .size = (size_t)(end - frames)};
}

static uint64_t early(struct window *window, const char *seconds)
{
    struct delivery delivery = delivery_of(seconds);
    return window_count_early(window, &delivery);
}

static uint64_t inside(const struct window *window, const char *seconds)
{
    struct delivery delivery = delivery_of(seconds);
    return window_count_inside(window, &delivery);
}

static void both_ends_are_inside(void **state)
{
    (void)state;
    struct window window = window_of("itch50", "09:30:02", "09:30:04", NULL);
    assert_int_equal(early(&window, "01"), 2);
    assert_int_equal(early(&window, "1223"), 1);
    assert_int_equal(inside(&window, "23445"), 4);
    assert_false(window_has_closed(&window, INT64_MAX));
}

static void an_open_window_takes_stragglers(void **state)
{
    (void)state;
    struct window window = window_of("itch50", "09:30:02", "09:30:04", NULL);
    assert_int_equal(early(&window, "131"), 1);
    assert_int_equal(early(&window, "00"), 0);
    assert_int_equal(inside(&window, "3153"), 2);
}

static void a_message_without_a_time_goes_with_those_before_it(void **state)
{
    (void)state;
    struct window window = window_of("itch50", "09:30:02", "09:30:04", NULL);
    assert_int_equal(early(&window, "1?2"), 2);
    assert_int_equal(inside(&window, "4?5?"), 2);
}

static void a_window_without_ends_holds_everything(void **state)
{
    (void)state;
    struct window window = window_of("itch50", NULL, NULL, NULL);
    assert_int_equal(early(&window, "?09"), 0);
    assert_int_equal(inside(&window, "?09"), 3);
}

static void times_of_day_are_the_venues_unless_a_zone_is_given(void **state)
{
    (void)state;
    assert_int_equal(window_of("itch50", "09:30", NULL, NULL).since_ns, MIDNIGHT_NS + OPEN_NS);
    assert_int_equal(window_of("itch50", "14:30", NULL, "UTC").since_ns, MIDNIGHT_NS + OPEN_NS);
}

static void messages_of_a_schema_without_times_go_by_arrival(void **state)
{
    (void)state;
    struct window window = window_of("bytes", "14:30", "14:30", NULL);
    struct delivery delivery = delivery_of("09");

    delivery.recv_ns = MIDNIGHT_NS + OPEN_NS - 1;
    assert_int_equal(window_count_early(&window, &delivery), 2);
    delivery.recv_ns++;
    assert_int_equal(window_count_early(&window, &delivery), 0);
    assert_int_equal(window_count_inside(&window, &delivery), 2);
    assert_false(window_has_closed(&window, delivery.recv_ns));
    delivery.recv_ns++;
    assert_int_equal(window_count_inside(&window, &delivery), 0);
    assert_true(window_has_closed(&window, delivery.recv_ns));
}

static void an_undated_session_takes_its_date_from_the_first_dated_time(void **state)
{
    (void)state;
    struct sample frames = {0};
    sample_add_frame(&frames, "", 0);
    for (int64_t hour = 9; hour <= 22; hour++) {
        uint8_t message[IEX_HEADER_SIZE] = {'S'};
        store_le64(message + IEX_TIME_OFFSET, (uint64_t)(MIDNIGHT_NS + hour * 3600 * NS_PER_S));
        sample_add_frame(&frames, message, sizeof message);
    }
    static const char *const ends[][3] = {
        {"11:00", "21:00", NULL},
        {"2019-12-30T16:00:00Z", "21:00", NULL},
        {"16:00", "2019-12-31T02:00:00Z", "UTC"},
    };
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct window window;
        struct error error;
        struct delivery empty = {.count = 1, .bytes = frames.bytes, .size = FRAME_HEADER_SIZE};
        struct delivery all = {.count = 15, .bytes = frames.bytes, .size = frames.size};
        assert_true(window_init(&window, &iex_schema, (struct trading_day){0}, ends[i][0], ends[i][1],
                                ends[i][2], &error));
        assert_true(window.since_ns <= MIDNIGHT_NS + 11 * 3600 * NS_PER_S);
        assert_int_equal(window_count_early(&window, &empty), 1);
        assert_int_equal(window_count_early(&window, &all), 3);
        assert_int_equal(window_count_inside(&window, &all), 14);
    }
    sample_free(&frames);
}

static void a_bad_time_names_its_option(void **state)
{
    (void)state;
    struct window window;
    struct error error;
    assert_false(window_init(&window, &itch50_schema, day, "noon", "09:30", NULL, &error));
    fixture_assert_contains(error.text, "--since");
    assert_false(window_init(&window, &itch50_schema, day, "09:30", "25:00", NULL, &error));
    fixture_assert_contains(error.text, "--until");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_are_inside),
        cmocka_unit_test(an_open_window_takes_stragglers),
        cmocka_unit_test(a_message_without_a_time_goes_with_those_before_it),
        cmocka_unit_test(a_window_without_ends_holds_everything),
        cmocka_unit_test(times_of_day_are_the_venues_unless_a_zone_is_given),
        cmocka_unit_test(messages_of_a_schema_without_times_go_by_arrival),
        cmocka_unit_test(an_undated_session_takes_its_date_from_the_first_dated_time),
        cmocka_unit_test(a_bad_time_names_its_option),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
