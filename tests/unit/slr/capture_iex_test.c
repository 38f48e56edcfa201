/* The iex schema against recorded traffic. It is here because only slr reads captures. */
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/unit/slr/capture_fixture.h"

enum { TRANSPORT_HEADER_SIZE = 40, SEND_TIME_OFFSET = 32, PRICE_UNITS_PER_DOLLAR = 10000 };

static void check_message(const uint8_t *message, size_t size, int64_t sent_ns)
{
    const struct message_type *type = schema_type_of(&iex_schema, message, size);
    assert_non_null(type);
    assert_int_equal(type->size, size);
    assert_in_range(iex_schema.time_of(message, size, 0), sent_ns - 86400 * NS_PER_S, sent_ns);
    for (const struct field *field = type->fields; field->name != NULL; field++) {
        if (field->kind == FIELD_SIGNED_DECIMAL) {
            assert_in_range(field_number(field, message), 0, UINT64_C(1000000) * PRICE_UNITS_PER_DOLLAR);
        }
    }
}

static void check_capture(const char *name, size_t total, size_t quotes, size_t trades)
{
    struct sample content = sample_real(name);
    int fd = sample_to_file(content);
    struct capture *capture = capture_open(fd, 0);
    size_t counts[SCHEMA_TYPE_COUNT] = {0};
    size_t count = 0;
    struct datagram packet;
    struct error problem;
    for (enum capture_state state; (state = capture_next(capture, &packet, &problem)) < CAPTURE_END;) {
        for (size_t at = TRANSPORT_HEADER_SIZE; state == CAPTURE_DATAGRAM && at < packet.size; count++) {
            size_t size = load_le16(packet.bytes + at);
            check_message(packet.bytes + at + 2, size, (int64_t)load_le64(packet.bytes + SEND_TIME_OFFSET));
            counts[packet.bytes[at + 2]]++;
            at += 2 + size;
        }
    }
    assert_int_equal(count, total);
    assert_int_equal(counts['Q'], quotes);
    assert_int_equal(counts['T'], trades);
    capture_close(capture);
    close(fd);
    sample_free(&content);
}

static void recorded_messages_have_their_layouts_and_plausible_values(void **state)
{
    (void)state;
    check_capture("pcap/iex_cut.pcap", 53, 13, 0);
    check_capture("pcap/iex_tops16.pcapng.gz", 57674, 27217, 6390);
    check_capture("pcap/iex_deep10.pcap.gz", 391999, 0, 83343);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_messages_have_their_layouts_and_plausible_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
