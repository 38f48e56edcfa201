#include "common/config/address.h"
#include "tests/unit/common/config/config_fixture.h"

static struct address parsed(const char *text)
{
    struct error error;
    struct address address;
    assert_true(address_parse(text, &address, &error));
    return address;
}

static void assert_refused(const char *text, const char *cause)
{
    struct error error;
    struct address address;
    assert_false(address_parse(text, &address, &error));
    fixture_assert_contains(error.text, cause);
}

static bool is_loopback(const char *text)
{
    struct address address = parsed(text);
    return address_is_loopback(&address);
}

static bool overlap(const char *left, const char *right)
{
    struct address both[] = {parsed(left), parsed(right)};
    return address_overlaps(&both[0], &both[1]);
}

static void malformed_addresses_are_refused(void **state)
{
    (void)state;
    assert_refused("9001", "not HOST:PORT");
    assert_refused(":9001", "not HOST:PORT");
    assert_refused("[::1]", "not HOST:PORT");
    assert_refused("host:70000", "port 70000 is outside");
    assert_refused("host:0", "port 0 is outside");
    assert_refused("::1:9001", "in brackets");
    assert_refused("[]:1", "not an IPv6 address");
    assert_refused("127.0.1:1", "not an IPv4 address");
    assert_refused("a b:1", "not a host name");
}

static void only_loopback_counts_as_loopback(void **state)
{
    (void)state;
    assert_true(is_loopback("LocalHost:1"));
    assert_true(is_loopback("127.9.9.9:1"));
    assert_true(is_loopback("[0:0::1]:1"));
    assert_false(is_loopback("127.example:1"));
    assert_false(is_loopback("0.0.0.0:1"));
    assert_false(is_loopback("[::]:1"));
}

static void wildcards_overlap_what_they_cover(void **state)
{
    (void)state;
    assert_true(overlap("127.0.0.1:1", "0.0.0.0:1"));
    assert_true(overlap("[::]:1", "127.0.0.1:1"));
    assert_true(overlap("[::1]:1", "localhost:1"));
    assert_false(overlap("0.0.0.0:1", "[::1]:1"));
    assert_false(overlap("127.0.0.1:1", "127.0.0.2:1"));
    assert_false(overlap("0.0.0.0:1", "0.0.0.0:2"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_addresses_are_refused),
        cmocka_unit_test(only_loopback_counts_as_loopback),
        cmocka_unit_test(wildcards_overlap_what_they_cover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
