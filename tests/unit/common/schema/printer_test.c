#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <yajl/yajl_tree.h>

#include "common/base/clock.h"
#include "common/channel/frame.h"
#include "common/schema/printer.h"
#include "tests/unit/common/schema/samples.h"

static const struct trading_day DAY = {.midnight_ns = 1577682000 * NS_PER_S, .date = 20191230};
static const struct trading_day NO_DAY;
static const int64_t RECV_NS = 1700000000 * NS_PER_S + 5;

/* 09:30:00.000000230: order 2^53 + 1 buys 600 SPY at 322.99. */
static const char ADD[] = "A\x1d\x1b\0\2\x1f\x1a\xce\xd9\xf0\xe6"
                          "\0\x20\0\0\0\0\0\1"
                          "B\0\0\x02\x58SPY     \0\x31\x48\xcc";

struct capture {
    int fd;
    struct printer *printer;
};

static struct capture capture_start(const char *schema, enum print_format format, struct trading_day day)
{
    struct capture capture = {.fd = sample_to_file((struct sample){0})};
    capture.printer = printer_open(capture.fd, schema_find(schema), format);
    printer_start_session(capture.printer, day);
    return capture;
}

static void capture_message(struct capture capture, uint64_t seq, const void *message, size_t size)
{
    struct sample frame = {0};
    sample_add_frame(&frame, message, size);
    printer_messages(capture.printer, seq, RECV_NS, frame.bytes, frame.size);
    sample_free(&frame);
}

static struct sample capture_finish(struct capture capture)
{
    assert_true(printer_flush(capture.printer));
    printer_close(capture.printer);
    return sample_from_file(capture.fd);
}

static void assert_captured(struct capture capture, const char *expected)
{
    struct sample output = capture_finish(capture);
    assert_string_equal((char *)output.bytes, expected);
    sample_free(&output);
}

static void assert_line(const char *schema, enum print_format format, const void *message, size_t size,
                        const char *expected)
{
    struct capture capture = capture_start(schema, format, DAY);
    capture_message(capture, 7, message, size);
    assert_captured(capture, expected);
}

static void an_order_prints_with_exact_values(void **state)
{
    (void)state;
    assert_line("itch50", PRINT_JSONL, ADD, 36,
                "{\"seq\":7,\"type\":\"A\",\"time\":\"2019-12-30T14:30:00.000000230Z\",\"locate\":7451,"
                "\"tracking\":2,\"order_ref\":\"9007199254740993\",\"side\":\"B\",\"shares\":600,"
                "\"symbol\":\"SPY\",\"price\":322.99}\n");
    assert_line("itch50", PRINT_TEXT, ADD, 36,
                "7 A add time=2019-12-30T14:30:00.000000230Z locate=7451 tracking=2 "
                "order_ref=9007199254740993 side=B shares=600 symbol=SPY price=322.99\n");
}

static void times_follow_the_session(void **state)
{
    (void)state;
    struct capture capture = capture_start("itch50", PRINT_TEXT, NO_DAY);
    capture_message(capture, 1, "S\0\0\0\0\0\0\0\0\0\0O", 12);
    capture_message(capture, 2, "S\0\0\0\0\xff\xff\xff\xff\xff\xff ", 12);
    printer_start_session(capture.printer, DAY);
    capture_message(capture, 1, "S\0\0\0\0\0\0\0\0\0\0O", 12);
    assert_captured(capture,
                    "1 S system_event time=00:00:00.000000000 locate=0 tracking=0 event=O\n"
                    "2 S system_event time=78:11:14.976710655 locate=0 tracking=0 event=\"\"\n"
                    "1 S system_event time=2019-12-30T05:00:00.000000000Z locate=0 tracking=0 event=O\n");
}

static void messages_without_fields_lose_no_byte(void **state)
{
    (void)state;
#define RECEIVED "\"recv_time\":\"2023-11-14T22:13:20.000000005Z\","
    assert_line("itch50", PRINT_JSONL, "z\0\xff", 3,
                "{\"seq\":7,\"type\":\"z\"," RECEIVED "\"size\":3,\"hex\":\"7a00ff\"}\n");
    assert_line("itch50", PRINT_JSONL, ADD, 2,
                "{\"seq\":7,\"type\":\"malformed\"," RECEIVED "\"size\":2,\"hex\":\"411d\"}\n");
    assert_line("itch50", PRINT_JSONL, "", 0,
                "{\"seq\":7,\"type\":\"malformed\"," RECEIVED "\"size\":0,\"hex\":\"\"}\n");
    assert_line("bytes", PRINT_JSONL, "hi", 2,
                "{\"seq\":7,\"type\":\"bytes\"," RECEIVED "\"size\":2,\"hex\":\"6869\",\"text\":\"hi\"}\n");
    assert_line("itch50", PRINT_TEXT, "\x1b[J", 3,
                "7 \"\\u001b\" unknown recv_time=2023-11-14T22:13:20.000000005Z size=3 hex=1b5b4a\n");
}

static void assert_notices(enum print_format format, const char *expected)
{
    struct capture capture = capture_start("itch50", format, DAY);
    printer_hole(capture.printer, 40, 42, "lost \"é\"\n");
    printer_end_of_session(capture.printer, "");
    printer_end_of_session(capture.printer, "cut");
    assert_captured(capture, expected);
}

static void notices_carry_no_number(void **state)
{
    (void)state;
    assert_notices(PRINT_JSONL,
                   "{\"type\":\"hole\",\"from\":40,\"to\":42,\"reason\":\"lost \\\"é\\\"\\u000a\"}\n"
                   "{\"type\":\"end_of_session\"}\n"
                   "{\"type\":\"end_of_session\",\"note\":\"cut\"}\n");
    assert_notices(PRINT_TEXT, "hole from=40 to=42 reason=\"lost \\\"é\\\"\\u000a\"\n"
                               "end_of_session\nend_of_session note=\"cut\"\n");
    assert_notices(PRINT_RAW, "");
}

static struct sample print_records(struct sample records, const char *schema, enum print_format format)
{
    struct sample frames = {0};
    for (size_t at = 0; at < records.size; at += 2 + (size_t)load_be16(records.bytes + at)) {
        sample_add_frame(&frames, records.bytes + at + 2, load_be16(records.bytes + at));
    }
    struct capture capture = capture_start(schema, format, DAY);
    printer_messages(capture.printer, 1, RECV_NS, frames.bytes, frames.size);
    sample_free(&frames);
    return capture_finish(capture);
}

static yajl_val member(yajl_val object, const char *name, yajl_type type)
{
    yajl_val value = yajl_tree_get(object, (const char *[]){name, NULL}, type);
    REQUIRE(value != NULL);
    return value;
}

static uint64_t units_of(const char *decimal, int places)
{
    char *rest = NULL;
    uint64_t units = strtoull(decimal, &rest, 10);
    for (rest += *rest == '.'; places > 0; places--) {
        units = units * 10 + (*rest != '\0' ? (uint64_t)(*rest++ - '0') : 0);
    }
    assert_string_equal(rest, "");
    return units;
}

/* The parser gives UTF-8, and stops at a NUL. */
static void assert_latin1(const uint8_t *parsed, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size && bytes[i] != 0; i++) {
        bool is_wide = parsed[0] >= 0x80;
        assert_int_equal(is_wide ? (parsed[0] & 0x1f) << 6 | (parsed[1] & 0x3f) : parsed[0], bytes[i]);
        parsed += 1 + is_wide;
    }
    assert_int_equal(*parsed, 0);
}

static void assert_field(yajl_val object, const struct field *field, const uint8_t *message)
{
    if (field->kind == FIELD_FLAG) {
        member(object, field->name, field_is_set(field, message) ? yajl_t_true : yajl_t_false);
        return;
    }
    if (field->kind == FIELD_SIGNED_DECIMAL) {
        const char *digits = member(object, field->name, yajl_t_number)->u.number.r;
        uint64_t units =
            digits[0] == '-' ? -units_of(digits + 1, field->places) : units_of(digits, field->places);
        assert_int_equal(units, field_number(field, message));
        assert_int_equal(digits[0] == '-', (int64_t)units < 0);
        return;
    }
    if (field->kind == FIELD_NUMBER || field->kind == FIELD_DECIMAL) {
        const char *digits = member(object, field->name, yajl_t_number)->u.number.r;
        assert_int_equal(units_of(digits, field->places), field_number(field, message));
        return;
    }
    const char *text = member(object, field->name, yajl_t_string)->u.string;
    if (field->kind == FIELD_TEXT) {
        assert_latin1((const uint8_t *)text, message + field->offset, field_text_size(field, message));
    } else if (field->kind == FIELD_IDENTIFIER) {
        assert_int_equal(units_of(text, 0), field_number(field, message));
    } else {
        int64_t time_ns = (int64_t)field_number(field, message);
        time_ns *= field->kind == FIELD_INSTANT_IN_SECONDS ? NS_PER_S : 1;
        time_ns += field->kind == FIELD_TIME_OF_DAY ? DAY.midnight_ns : 0;
        assert_string_equal(text, calendar_print(time_ns).text);
    }
}

static void assert_json_gives_back(const struct schema *schema, struct sample records)
{
    struct sample output = print_records(records, schema->name, PRINT_JSONL);
    char *rest = (char *)output.bytes;
    uint64_t seq = 1;
    for (size_t at = 0; at < records.size; at += 2 + (size_t)load_be16(records.bytes + at)) {
        const uint8_t *message = records.bytes + at + 2;
        yajl_val object = yajl_tree_parse(strsep(&rest, "\n"), NULL, 0);
        assert_non_null(object);
        assert_int_equal(member(object, "seq", yajl_t_number)->u.number.i, seq++);
        assert_latin1((const uint8_t *)member(object, "type", yajl_t_string)->u.string, message, 1);
        for (const struct field *field = schema->types[message[0]].fields; field->name; field++) {
            assert_field(object, field, message);
        }
        yajl_tree_free(object);
    }
    assert_string_equal(rest, "");
    sample_free(&output);
}

static void a_json_parser_gets_every_field_of_random_messages_back(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(10000, 1);
    assert_json_gives_back(&itch50_schema, records);
    sample_free(&records);
    records = sample_iex_file(10000, 1);
    assert_json_gives_back(&iex_schema, records);
    sample_free(&records);
}

static void a_json_parser_gets_every_field_of_the_real_open_back(void **state)
{
    (void)state;
    struct sample records = sample_real("itch/nasdaq_20191230_open_snippet.itch");
    assert_json_gives_back(&itch50_schema, records);
    sample_free(&records);
}

static void assert_printable_lines(struct sample output, size_t expected_count)
{
    size_t count = 0;
    for (size_t i = 0; i < output.size; i++) {
        count += output.bytes[i] == '\n';
        assert_true(output.bytes[i] == '\n' || (output.bytes[i] >= ' ' && output.bytes[i] <= '~'));
    }
    assert_int_equal(count, expected_count);
    sample_free(&output);
}

static void any_bytes_make_one_printable_line_and_the_same_record(void **state)
{
    (void)state;
    static uint8_t quotes[MESSAGE_MAX_SIZE];
    memset(quotes, '"', sizeof quotes);
    struct random random = {2};
    struct sample records = sample_itch_file(2000, 2);
    for (int i = 0; i < 2000; i++) {
        uint8_t size = (uint8_t)random_below(&random, 60);
        sample_add(&records, (uint8_t[]){0, size}, 2);
        sample_add_random(&records, size, &random);
        if (i % 200 == 0) {
            sample_add_record(&records, quotes, sizeof quotes);
        }
    }
    static const char *const schemas[] = {"itch50", "iex", "bytes"};
    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        assert_printable_lines(print_records(records, schemas[i], PRINT_TEXT), 4010);
        assert_printable_lines(print_records(records, schemas[i], PRINT_JSONL), 4010);
        struct sample raw = print_records(records, schemas[i], PRINT_RAW);
        sample_assert_equal(raw, records);
        sample_free(&raw);
    }
    sample_free(&records);
}

static void a_failed_write_is_remembered_and_nothing_follows_it(void **state)
{
    (void)state;
    struct capture capture = {.fd = open("/dev/full", O_WRONLY | O_CLOEXEC)};
    capture.printer = printer_open(capture.fd, &itch50_schema, PRINT_JSONL);
    assert_false(printer_failed(capture.printer));
    for (uint64_t seq = 1; seq < 5000; seq++) {
        capture_message(capture, seq, ADD, 36);
    }
    assert_true(printer_failed(capture.printer));

    int working = sample_to_file((struct sample){0});
    assert_int_equal(dup2(working, capture.fd), capture.fd);
    errno = 0;
    assert_false(printer_flush(capture.printer));
    assert_int_equal(errno, ENOSPC);
    assert_int_equal(lseek(working, 0, SEEK_END), 0);
    printer_close(capture.printer);
    close(capture.fd);
    close(working);
}

static void an_unknown_format_is_refused_with_the_choices(void **state)
{
    (void)state;
    enum print_format format = PRINT_TEXT;
    struct error error;
    assert_true(printer_parse_format("jsonl", &format, &error));
    assert_int_equal(format, PRINT_JSONL);
    assert_false(printer_parse_format("json", &format, &error));
    assert_string_equal(error.text, "\"json\" is not a format (text, jsonl, raw)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_order_prints_with_exact_values),
        cmocka_unit_test(times_follow_the_session),
        cmocka_unit_test(messages_without_fields_lose_no_byte),
        cmocka_unit_test(notices_carry_no_number),
        cmocka_unit_test(a_json_parser_gets_every_field_of_random_messages_back),
        cmocka_unit_test(a_json_parser_gets_every_field_of_the_real_open_back),
        cmocka_unit_test(any_bytes_make_one_printable_line_and_the_same_record),
        cmocka_unit_test(a_failed_write_is_remembered_and_nothing_follows_it),
        cmocka_unit_test(an_unknown_format_is_refused_with_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
