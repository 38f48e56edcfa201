#include "common/wire/mold.h"
#include "tests/unit/common/config/config_fixture.h"

#define NUMBERS "\x01\x02\x03\x04\x05\x06\x07\x08\xff\xfe"

static uint8_t bytes[MOLD_LARGEST_PACKET];
static uint8_t frames[2 * MESSAGE_MAX_SIZE];

static void a_header_is_big_endian_and_padded_on_the_right(void **state)
{
    (void)state;
    mold_write_header(bytes, &(struct mold_header){"DAY1", 0x0102030405060708, MOLD_MAX_COUNT});
    assert_memory_equal(bytes, "DAY1      " NUMBERS, MOLD_HEADER_SIZE);
    mold_put_header(bytes, "000010059B", 0x0102030405060708, MOLD_MAX_COUNT);
    assert_memory_equal(bytes, "000010059B" NUMBERS, MOLD_HEADER_SIZE);
}

static void assert_session(const char *packet, const char *session)
{
    struct mold_header header;
    assert_true(mold_read_header((const uint8_t *)packet, MOLD_HEADER_SIZE, &header));
    assert_string_equal(header.session, session);
    assert_int_equal(header.seq, 0x0102030405060708);
    assert_int_equal(header.count, MOLD_MAX_COUNT);
}

static void a_session_is_read_with_any_padding(void **state)
{
    (void)state;
    assert_session("000010059B" NUMBERS, "000010059B");
    assert_session("DAY 1     " NUMBERS, "DAY 1");
    assert_session("      DAY1" NUMBERS, "DAY1");
    assert_session("DAY1\0\0\0\0\0\0" NUMBERS, "DAY1");
    assert_session("          " NUMBERS, "");
}

static void a_short_or_unprintable_header_is_refused(void **state)
{
    (void)state;
    struct mold_header header;
    assert_false(mold_read_header((const uint8_t *)"000010059B" NUMBERS, MOLD_HEADER_SIZE - 1, &header));
    assert_false(mold_read_header((const uint8_t *)"DAY\n1     " NUMBERS, MOLD_HEADER_SIZE, &header));
    assert_false(mold_read_header((const uint8_t *)"DAY\xff      " NUMBERS, MOLD_HEADER_SIZE, &header));
    assert_false(mold_read_header((const uint8_t *)"DA\0Y      " NUMBERS, MOLD_HEADER_SIZE, &header));
}

static void a_packet_takes_whole_messages_up_to_its_limits(void **state)
{
    (void)state;
    size_t size = (size_t)(frame_put(frame_put(frame_put(frames, "ab", 2), "", 0), "cde", 3) - frames);
    struct mold_packet packet = {bytes, MOLD_HEADER_SIZE, 0};

    assert_int_equal(mold_add_frames(&packet, 100, 1, frames, size), 5);
    assert_int_equal(mold_add_frames(&packet, MOLD_HEADER_SIZE + 10, 9, frames + 5, size - 5), 3);
    assert_int_equal(mold_add_frames(&packet, MOLD_HEADER_SIZE + 11, 9, frames + 8, size - 8), 6);

    assert_int_equal(packet.count, 3);
    assert_int_equal(packet.size, MOLD_HEADER_SIZE + 11);
    assert_memory_equal(bytes + MOLD_HEADER_SIZE, "\0\2ab\0\0\0\3cde", 11);
}

static void a_message_above_the_limit_goes_alone(void **state)
{
    (void)state;
    static const uint8_t largest[MESSAGE_MAX_SIZE];
    size_t size = (size_t)(frame_put(frame_put(frames, largest, sizeof largest), "", 0) - frames);
    struct mold_packet packet = {bytes, MOLD_HEADER_SIZE, 0};

    size_t taken = mold_add_frames(&packet, MOLD_USUAL_PACKET_SIZE, MOLD_MAX_COUNT, frames, size);

    assert_int_equal(taken, FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE);
    assert_int_equal(packet.count, 1);
    assert_int_equal(packet.size, MOLD_LARGEST_PACKET);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_is_big_endian_and_padded_on_the_right),
        cmocka_unit_test(a_session_is_read_with_any_padding),
        cmocka_unit_test(a_short_or_unprintable_header_is_refused),
        cmocka_unit_test(a_packet_takes_whole_messages_up_to_its_limits),
        cmocka_unit_test(a_message_above_the_limit_goes_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
