#include "common/base/random.h"
#include "ops/sim/tape.h"
#include "tests/unit/common/config/config_fixture.h"

/* Mostly short, sometimes empty, and sometimes the largest, so that frames straddle the reader's buffer. */
static size_t size_of(uint64_t seq)
{
    return seq % 97 == 0 ? MESSAGE_MAX_SIZE : seq * 7 % 60;
}

static uint8_t *make_frame(uint64_t seq)
{
    static uint8_t message[MESSAGE_MAX_SIZE];
    static uint8_t frame[FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE];
    memset(message, (uint8_t)seq, size_of(seq));
    frame_put(frame, message, size_of(seq));
    return frame;
}

static void read_on(struct sim_reader *reader, uint64_t seq)
{
    assert_int_equal(reader->seq, seq);
    if (seq > reader->tape->count) {
        assert_null(sim_reader_peek(reader));
        assert_int_equal(reader->pos, reader->tape->size);
        return;
    }
    assert_memory_equal(sim_reader_peek(reader), make_frame(seq), FRAME_HEADER_SIZE + size_of(seq));
    sim_reader_skip(reader);
}

static void check_tape_of(uint32_t count)
{
    struct sim_tape tape;
    struct error error;
    assert_true(sim_tape_open(&tape, &error));
    for (uint64_t seq = 1; seq <= count; seq++) {
        assert_true(sim_tape_append(&tape, make_frame(seq), FRAME_HEADER_SIZE + size_of(seq), &error));
    }
    static struct sim_reader reader;
    sim_reader_init(&reader, &tape);
    for (uint64_t seq = 1; seq <= count + 1; seq++) {
        read_on(&reader, seq);
    }
    struct random random = {count};
    for (int i = 0; i < 1000; i++) {
        uint64_t seq = i % 50 == 0 ? count + 1 : 1 + random_below(&random, count);
        sim_reader_seek(&reader, seq);
        read_on(&reader, seq);
    }
    sim_tape_close(&tape);
}

static void every_message_is_found_in_any_order(void **state)
{
    (void)state;
    check_tape_of(1);
    check_tape_of(1024);
    check_tape_of(1025);
    check_tape_of(5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_message_is_found_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
