#include "common/base/clock.h"
#include "common/schema/printer.h"
#include "tests/unit/common/feedfile/binary_file_fixture.h"

/* In hexadecimal: a time, and the symbol after it. */
#define TIME "15cd5b07c1a9d014"
#define HEAD TIME "5a49455854202020"
#define TIME_TEXT "2017-07-12T18:48:42.431614229Z"

static struct sample from_hex(const char *hex)
{
    struct sample bytes = {0};
    sample_add(&bytes, "", 0);
    for (const char *pair = hex; *pair != '\0'; pair += *pair == ' ' ? 1 : 2) {
        if (*pair != ' ') {
            uint8_t byte = (uint8_t)strtoul((char[]){pair[0], pair[1], '\0'}, NULL, 16);
            sample_add(&bytes, &byte, 1);
        }
    }
    return bytes;
}

static void assert_prints(enum print_format format, const char *hex, const char *expected)
{
    struct sample message = from_hex(hex);
    struct sample frame = {0};
    sample_add_frame(&frame, message.bytes, message.size);
    int fd = sample_to_file((struct sample){0});
    struct printer *printer = printer_open(fd, schema_find("iex"), format);
    printer_start_session(printer, (struct trading_day){0});
    printer_messages(printer, 1, 0, frame.bytes, frame.size);
    assert_true(printer_flush(printer));
    printer_close(printer);
    struct sample line = sample_from_file(fd);
    assert_string_equal((const char *)line.bytes, expected);
    sample_free(&line);
    sample_free(&frame);
    sample_free(&message);
}

static void every_type_prints_every_field(void **state)
{
    (void)state;
#define AT " time=" TIME_TEXT
#define OF AT " symbol=ZIEXT"
    static const char *const cases[][2] = {
        {"53 52" TIME, "S system_event" AT " event=R"},
        {"44 a1" HEAD "64000000 241d0f0000000000 02",
         "D directory" OF
         " round_lot=100 previous_close=99.05 luld_tier=2 flags=161 test=true when_issued=false etp=true"},
        {"48 48" HEAD "54312020", "H trading_state" OF " state=H reason=T1"},
        {"4f 4e" HEAD, "O operational_halt" OF " state=N"},
        {"50 01" HEAD "41", "P short_sale_test" OF " detail=A flags=1 in_effect=true"},
        {"49 20" HEAD, "I retail_interest" OF " interest=\"\""},
        {"51 40" HEAD "e4250000 241d0f0000000000 ec1d0f0000000000 e8030000",
         "Q quote" OF
         " bid=99.05 bid_size=9700 ask=99.07 ask_size=1000 flags=64 unavailable=false extended_hours=true"},
        {"54 a8" HEAD "05000000 241d0f0000000000 0700000000000000",
         "T trade" OF " size=5 price=99.05 trade_id=7 flags=168 sweep=true extended_hours=false odd_lot=true "
         "trade_through_exempt=false cross=true"},
        {"42 30" HEAD "05000000 241d0f0000000000 0700000000000000",
         "B broken_trade" OF " size=5 price=99.05 trade_id=7 flags=48 sweep=false extended_hours=false "
         "odd_lot=true trade_through_exempt=true cross=false"},
        {"58 4d" HEAD "ffffffffffffffff", "X official_price" OF " price_type=M price=-0.0001"},
        {"41 43" HEAD "01000000 0200000000000000 0300000000000000 04000000 42 05 3c000000"
         "0600000000000000 0700000000000000 0800000000000000 0000000000000080",
         "A auction" OF
         " auction_type=C paired_shares=1 reference_price=0.0002 indicative_price=0.0003 imbalance_shares=4 "
         "imbalance_side=B extensions=5 scheduled_time=1970-01-01T00:01:00.000000000Z book_price=0.0006 "
         "collar_reference_price=0.0007 lower_collar=0.0008 upper_collar=-922337203685477.5808"},
        {"38 01" HEAD "e4250000 241d0f0000000000",
         "8 bid_level" OF " size=9700 price=99.05 flags=1 event_complete=true"},
        {"35 00" HEAD "00000000 1027000000000000",
         "5 ask_level" OF " size=0 price=1 flags=0 event_complete=false"},
        {"45 3f" HEAD, "E security_event" OF " event=?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_prints(PRINT_TEXT, cases[i][0], path_format("1 %s\n", cases[i][1]).text);
    }
}

static void json_keeps_long_identifiers_and_the_bytes_of_a_grown_message(void **state)
{
    (void)state;
    assert_prints(PRINT_JSONL, "54 40" HEAD "05000000 241d0f0000000000 0100000000002000 beef",
                  "{\"seq\":1,\"type\":\"T\",\"time\":\"" TIME_TEXT "\",\"symbol\":\"ZIEXT\",\"size\":5,"
                  "\"price\":99.05,\"trade_id\":\"9007199254740993\",\"flags\":64,\"sweep\":false,"
                  "\"extended_hours\":true,\"odd_lot\":false,\"trade_through_exempt\":false,\"cross\":false,"
                  "\"extra\":\"beef\"}\n");
}

static void messages_without_a_layout_print_whole(void **state)
{
    (void)state;
#define RECEIVED " recv_time=1970-01-01T00:00:00.000000000Z"
    assert_prints(PRINT_TEXT, "", "1 empty" RECEIVED " size=0 hex=\n");
    assert_prints(PRINT_TEXT, "7a00" TIME, "1 z unknown" RECEIVED " size=10 hex=7a00" TIME "\n");
    assert_prints(PRINT_TEXT, "5100" TIME, "1 malformed" RECEIVED " size=10 hex=5100" TIME "\n");
}

static void only_whole_messages_of_known_types_have_a_time(void **state)
{
    (void)state;
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        struct sample frames = {0};
        int64_t latest_ns = SCHEMA_NO_TIME;
        for (int i = 0; i < round % 8; i++) {
            uint8_t message[300] = {random_below(&random, 4) == 0 ? 'z' : 'Q'};
            size_t size = random_below(&random, round % 2 == 0 ? 50 : sizeof message);
            int64_t stamp = random_below(&random, 8) == 0 ? 0 : (int64_t)random_next(&random);
            store_le64(message + IEX_TIME_OFFSET, (uint64_t)stamp);
            bool has_time = message[0] == 'Q' && size >= 42 && stamp > 0 && stamp < INT64_C(1) << 62;
            assert_int_equal(iex_schema.time_of(message, size, NS_PER_S), has_time ? stamp : SCHEMA_NO_TIME);
            latest_ns = has_time && stamp > latest_ns ? stamp : latest_ns;
            sample_add_frame(&frames, message, size);
        }
        assert_int_equal(iex_schema.latest_time(frames.bytes, frames.size, NS_PER_S), latest_ns);
        sample_free(&frames);
    }
}

static void a_file_may_hold_empty_unknown_and_grown_messages_but_no_short_one(void **state)
{
    (void)state;
    struct sample records = from_hex("0000 0001 7a 000b 5352" TIME "ff");
    struct sample day = sample_iex_file(20000, 2);
    sample_add(&records, day.bytes, day.size);
    sample_add_record(&records, "", 0);
    assert_outcome(read_sample(records, "iex", 0), records, BINARY_FILE_END, NULL);
    size_t sound_size = records.size;
    sample_add_record(&records, "Q", 1);
    assert_outcome(read_sample(records, "iex", 0), sample_slice(records, 0, sound_size), BINARY_FILE_BAD,
                   "an IEX message of type Q has 1 bytes, fewer than 42");
    struct sample grown = from_hex("000b 5352" TIME "ff");
    assert_outcome(read_sample(grown, "iex", 0), grown, BINARY_FILE_END, NULL);
    sample_free(&grown);
    sample_free(&day);
    sample_free(&records);
}

static void files_of_other_things_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"000c 53 0000 0000 0a0a60aadb93 4f  0003 52 0001", "no message of a known type and size"},
        {"0000 0000 0000", "it looks like nothing but zeros"},
        {"d4c3b2a1 0200 0400", "it looks like a packet capture"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sample file = from_hex(cases[i][0]);
        assert_outcome(read_sample(file, "iex", 0), (struct sample){0}, BINARY_FILE_BAD, cases[i][1]);
        sample_free(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_prints_every_field),
        cmocka_unit_test(json_keeps_long_identifiers_and_the_bytes_of_a_grown_message),
        cmocka_unit_test(messages_without_a_layout_print_whole),
        cmocka_unit_test(only_whole_messages_of_known_types_have_a_time),
        cmocka_unit_test(a_file_may_hold_empty_unknown_and_grown_messages_but_no_short_one),
        cmocka_unit_test(files_of_other_things_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
