#include "common/base/memory.h"
#include "common/wire/soup.h"
#include "tests/unit/common/config/config_fixture.h"

#define assert_packet(packet, expected) assert_bytes(packet, expected, sizeof(expected) - 1)

static void assert_bytes(struct soup_packet packet, const char *expected, size_t size)
{
    assert_int_equal(packet.size, size);
    assert_memory_equal(packet.bytes, expected, size);
}

static bool read_accepted(const char *packet, struct soup_start *start)
{
    return soup_read_accepted((const uint8_t *)packet, start);
}

static void packets_are_laid_out_as_specified(void **state)
{
    (void)state;
    assert_packet(soup_bare(SOUP_SERVER_HEARTBEAT), "\0\1H");
    assert_packet(soup_bare(SOUP_END_OF_SESSION), "\0\1Z");
    assert_packet(soup_rejected(SOUP_BAD_SESSION), "\0\2JS");
    assert_packet(soup_accepted("DAY", 42), "\0\37A       DAY                  42");
    assert_packet(soup_accepted("0123456789X", UINT64_MAX), "\0\37A012345678918446744073709551615");
    assert_packet(soup_login(&(struct soup_login){"acme", "secret", {"", 1}}),
                  "\0\57Lacme  secret                                 1");
}

static void a_login_reads_back_as_it_was_written(void **state)
{
    (void)state;
    static const struct soup_login logins[] = {
        {"", "", {"", 0}},
        {"a b", "%s %n", {"x y", 7}},
        {"sixsix", "tentenTENs", {"0123456789", UINT64_MAX}},
    };
    for (size_t i = 0; i < COUNT_OF(logins); i++) {
        struct soup_packet packet = soup_login(&logins[i]);
        struct soup_login read;
        assert_true(soup_read_login(packet.bytes, &read));
        assert_string_equal(read.user, logins[i].user);
        assert_string_equal(read.password, logins[i].password);
        assert_string_equal(read.start.session, logins[i].start.session);
        assert_int_equal(read.start.seq, logins[i].start.seq);
    }
}

static void fields_may_be_padded_at_either_end(void **state)
{
    (void)state;
    static const struct {
        const char *packet;
        struct soup_start start;
    } cases[] = {
        {"\0\37ADAY       42                  ", {"DAY", 42}},
        {"\0\37A  DAY\0\0\0\0\00000000000000000000042", {"DAY", 42}},
        {"\0\37A                              ", {"", 0}},
        {"\0\37AD\0Y       99999999999999999999", {"D?Y", UINT64_MAX}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct soup_start start;
        assert_true(read_accepted(cases[i].packet, &start));
        assert_string_equal(start.session, cases[i].start.session);
        assert_int_equal(start.seq, cases[i].start.seq);
    }
}

static void a_number_holds_only_digits(void **state)
{
    (void)state;
    static const char endings[][3] = {" -1", " +1", "1 1", "0x1", "1.0", {'1', '\0', '1'}, "\t11"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct soup_packet packet = soup_accepted("DAY", 1);
        memcpy(packet.bytes + packet.size - sizeof endings[i], endings[i], sizeof endings[i]);
        struct soup_start start;
        assert_false(soup_read_accepted(packet.bytes, &start));
    }
}

static void packets_of_other_lengths_are_refused(void **state)
{
    (void)state;
    for (size_t size = SOUP_HEADER_SIZE; size < 100; size++) {
        uint8_t *packet = memory_zeroed(size);
        store_be16(packet, (uint16_t)(size - 2));
        struct soup_login login;
        assert_int_equal(soup_read_login(packet, &login), size == 49 || size == 54);
        assert_int_equal(soup_read_accepted(packet, &login.start), size == 33);
        free(packet);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_are_laid_out_as_specified),
        cmocka_unit_test(a_login_reads_back_as_it_was_written),
        cmocka_unit_test(fields_may_be_padded_at_either_end),
        cmocka_unit_test(a_number_holds_only_digits),
        cmocka_unit_test(packets_of_other_lengths_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
