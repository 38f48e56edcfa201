/* Multicast is sent only in the scenarios, which have networks of their own. */
#include <net/if.h>
#include <poll.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/wire/udp.h"
#include "tests/unit/common/config/config_fixture.h"

static struct error error;

static union endpoint endpoint_of(const char *text)
{
    struct address address;
    union endpoint endpoint;
    assert_true(address_parse(text, &address, &error));
    assert_true(endpoint_resolve(&address, &endpoint, &error));
    return endpoint;
}

static void endpoints_print_as_they_were_written(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool is_multicast;
    } cases[] = {{"223.255.255.255:1", false}, {"224.0.0.1:2", true}, {"239.255.255.255:3", true},
                 {"240.0.0.0:4", false},       {"[ff15::1]:5", true}, {"[2001:db8::1]:65535", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        union endpoint endpoint = endpoint_of(cases[i].text);
        assert_string_equal(endpoint_print(&endpoint).text, cases[i].text);
        assert_int_equal(endpoint_is_multicast(&endpoint), cases[i].is_multicast);
    }
    union endpoint named = endpoint_of("localhost:7");
    assert_string_equal(endpoint_print(&named).text, "127.0.0.1:7");
}

static void endpoints_compare_by_host_and_port(void **state)
{
    (void)state;
    const union endpoint all[] = {endpoint_of("0.0.0.0:1"),  endpoint_of("0.0.0.0:2"),
                                  endpoint_of("10.0.0.1:1"), endpoint_of("10.0.0.1:2"),
                                  endpoint_of("[::]:1"),     endpoint_of("[::]:2"),
                                  endpoint_of("[::1]:1"),    endpoint_of("[::1]:2")};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        for (size_t k = 0; k < COUNT_OF(all); k++) {
            assert_int_equal(endpoint_equal(&all[i], &all[k]), i == k);
            assert_int_equal(endpoint_has_host_of(&all[i], &all[k]), i / 2 == k / 2);
        }
    }
}

static void an_interface_is_found_by_name_or_address(void **state)
{
    (void)state;
    unsigned index = 0;
    assert_true(udp_find_interface("lo", &index, &error));
    assert_int_equal(index, if_nametoindex("lo"));
    assert_true(udp_find_interface(NULL, &index, &error));
    assert_int_equal(index, 0);
    assert_true(udp_find_interface("127.0.0.1", &index, &error));
    assert_int_equal(index, if_nametoindex("lo"));
    assert_false(udp_find_interface("no-such", &index, &error));
    fixture_assert_contains(error.text, "name or address no-such");
}

static void a_port_has_one_owner_and_gets_what_is_sent(void **state)
{
    (void)state;
    union endpoint local = {.v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    int receiver = udp_bind(&local, &error);
    assert_int_equal(getsockname(receiver, &local.any, &(socklen_t){sizeof local}), 0);
    assert_int_equal(udp_bind(&local, &error), -1);
    fixture_assert_contains(error.text, "already in use");
    char text[8] = "";
    assert_int_equal(recv(receiver, text, sizeof text, 0), -1);

    int sender = udp_open_sender(&local, NULL, 1, &error);
    assert_int_equal(sendto(sender, "hi", 2, 0, &local.any, endpoint_size(&local)), 2);

    assert_int_equal(poll(&(struct pollfd){receiver, POLLIN, 0}, 1, 60 * 1000), 1);
    assert_int_equal(recv(receiver, text, sizeof text, 0), 2);
    assert_string_equal(text, "hi");
    close(sender);
    close(receiver);
}

static void a_multicast_sender_has_its_hops(void **state)
{
    (void)state;
    union endpoint group = endpoint_of("239.1.1.1:5000");
    int sender = udp_open_sender(&group, "lo", 7, &error);
    int hops = 0;
    assert_int_equal(getsockopt(sender, IPPROTO_IP, IP_MULTICAST_TTL, &hops, &(socklen_t){sizeof hops}), 0);
    assert_int_equal(hops, 7);
    close(sender);
    assert_int_equal(udp_open_sender(&group, "no-such", 7, &error), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endpoints_print_as_they_were_written),
        cmocka_unit_test(endpoints_compare_by_host_and_port),
        cmocka_unit_test(an_interface_is_found_by_name_or_address),
        cmocka_unit_test(a_port_has_one_owner_and_gets_what_is_sent),
        cmocka_unit_test(a_multicast_sender_has_its_hops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
