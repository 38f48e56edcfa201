#include <arpa/inet.h>
#include <stdio.h>

#include "common/base/random.h"
#include "common/wire/udp.h"
#include "tests/unit/common/config/config_fixture.h"

static struct allow_list parse(const char *text)
{
    struct allow_list list;
    struct error error;
    if (!allow_parse(text, &list, &error)) {
        fail_msg("%s", error.text);
    }
    return list;
}

static bool admits(const char *text, const char *host)
{
    union endpoint peer = {.v6.sin6_family = AF_INET6};
    if (inet_pton(AF_INET6, host, &peer.v6.sin6_addr) != 1) {
        peer.v4.sin_family = AF_INET;
        assert_int_equal(inet_pton(AF_INET, host, &peer.v4.sin_addr), 1);
    }
    struct allow_list list = parse(text);
    return allow_admits(&list, &peer.any);
}

static void assert_refused(const char *text, const char *cause)
{
    struct allow_list list;
    struct error error;
    assert_false(allow_parse(text, &list, &error));
    fixture_assert_contains(error.text, cause);
}

static void addresses_and_ranges_admit_their_own(void **state)
{
    (void)state;
    const char *list = "192.0.2.7, 10.1.0.0/17 2001:db8::/33,::1";
    assert_true(admits(list, "192.0.2.7"));
    assert_false(admits(list, "192.0.2.6"));
    assert_true(admits(list, "10.1.127.255"));
    assert_false(admits(list, "10.1.128.0"));
    assert_true(admits(list, "2001:db8:7fff::1"));
    assert_false(admits(list, "2001:db8:8000::"));
    assert_true(admits(list, "::1"));
    assert_false(admits(list, "127.0.0.1"));
}

static void the_two_families_stay_apart_on_one_socket(void **state)
{
    (void)state;
    assert_true(admits("0.0.0.0/0", "::ffff:192.0.2.7"));
    assert_false(admits("0.0.0.0/0", "::1"));
    assert_true(admits("::/0", "::1"));
    assert_false(admits("::/0", "::ffff:192.0.2.7"));
    assert_false(admits("::/0", "192.0.2.7"));
}

static void a_list_has_one_spelling(void **state)
{
    (void)state;
    const char *normal = "127.0.0.0/8, 2001:db8::1/128, 192.0.2.7/32, ::/0";
    struct allow_list list = parse(" 127.0.0.1/8,,2001:DB8:0::1 ::ffff:192.0.2.7 ::1/0,");
    assert_string_equal(allow_print(&list).text, normal);
    list = parse(normal);
    assert_string_equal(allow_print(&list).text, normal);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    assert_refused("localhost", "'localhost' is not an IP address");
    assert_refused("10.0.0.1:9000", "without names, ports or brackets");
    assert_refused("10.0.0", "not an IP address");
    assert_refused("10.0.0.0/33", "from 0 to 32");
    assert_refused("10.0.0.0/", "from 0 to 32");
    assert_refused("::/129", "from 0 to 128");
    assert_refused(",", "names no address");
    assert_refused(path_format("%070d", 1).text, "too long");
    struct path many = {""};
    for (int i = 0; i <= ALLOW_MOST_RANGES; i++) {
        many = path_format("%s 10.0.0.%d", many.text, i);
    }
    assert_refused(many.text, "more than 128");
}

static void a_range_ends_exactly_at_its_prefix(void **state)
{
    (void)state;
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        uint32_t address = (uint32_t)random_next(&random);
        uint32_t bits = random_below(&random, 33);
        uint32_t flipped = random_below(&random, 32);
        struct path range = path_format("%s/%u", inet_ntoa((struct in_addr){htonl(address)}), bits);
        const char *peer = inet_ntoa((struct in_addr){htonl(address ^ UINT32_C(0x80000000) >> flipped)});
        assert_int_equal(admits(range.text, peer), flipped >= bits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_and_ranges_admit_their_own),
        cmocka_unit_test(the_two_families_stay_apart_on_one_socket),
        cmocka_unit_test(a_list_has_one_spelling),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_range_ends_exactly_at_its_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
