#include "slr/sequencer/packet.h"
#include "tests/unit/common/channel/feed.h"

static const uint8_t mold[] = "DAY 1     \0\0\0\0\0\0\1\2\0\2"
                              "\0\3one\0\0";
static const uint8_t iextp[] = "\1\0\4\x80\1\0\0\0\xff\xff\xff\xff\7\0\2\0"
                               "\0\0\0\0\0\0\0\0\2\1\0\0\0\0\0\0\x09\0\0\0\0\0\0\0"
                               "\3\0one\0\0";

static const struct {
    enum dialect dialect;
    const uint8_t *bytes;
    size_t size;
    const char *session;
} samples[] = {{DIALECT_MOLD, mold, sizeof mold - 1, "DAY 1"},
               {DIALECT_IEXTP, iextp, sizeof iextp - 1, "4294967295"}};

static void both_dialects_give_one_form(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct packet packet;
        assert_int_equal(packet_guess_dialect(samples[i].bytes, samples[i].size), samples[i].dialect);
        assert_false(packet_read(samples[1 - i].dialect, samples[i].bytes, samples[i].size, &packet));
        assert_true(packet_read(samples[i].dialect, samples[i].bytes, samples[i].size, &packet));
        assert_string_equal(packet.upstream.name, samples[i].session);
        assert_int_equal(packet.seq, 258);
        assert_int_equal(packet.end_seq, 260);
        assert_int_equal(packet_message_size(&packet, packet.records), 3);
        assert_int_equal(packet.sent_ns, i == 0 ? 0 : 9);
    }
}

static void a_packet_of_any_other_length_is_malformed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        for (size_t size = 0; size <= samples[i].size + 1; size++) {
            struct packet packet;
            uint8_t *exact = memcpy(memory_zeroed(size), samples[i].bytes, size);
            assert_int_equal(packet_read(samples[i].dialect, exact, size, &packet), size == samples[i].size);
            free(exact);
        }
    }
}

static void a_changed_packet_is_refused_or_adds_up(void **state)
{
    (void)state;
    struct random random = {1};
    for (unsigned round = 0; round < 100000; round++) {
        size_t size = samples[round % 2].size;
        uint8_t *bytes = memcpy(memory_zeroed(size), samples[round % 2].bytes, size);
        for (int changes = 0; changes < 2; changes++) {
            bytes[random_below(&random, (uint32_t)size)] =
                (uint8_t)(random_next(&random) >> random_below(&random, 64));
        }
        struct packet packet;
        if (packet_read(samples[round % 2].dialect, bytes, size, &packet)) {
            const uint8_t *record = packet.records;
            for (uint64_t seq = packet.seq; seq != packet.end_seq; seq++) {
                record += RECORD_LENGTH_SIZE + packet_message_size(&packet, record);
            }
            assert_ptr_equal(record, bytes + size);
            assert_in_range(packet.seq, 1, SEQ_LIMIT / 2);
        }
        free(bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_dialects_give_one_form),
        cmocka_unit_test(a_packet_of_any_other_length_is_malformed),
        cmocka_unit_test(a_changed_packet_is_refused_or_adds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
