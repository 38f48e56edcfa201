#include "common/base/memory.h"
#include "tests/unit/common/config/config_fixture.h"

#define MOLD_START "[customer m]\nchannel = c\nprotocol = mold\nsymbols = all\n"
#define UNICAST APP_CHANNEL MOLD_START "send_to = 192.0.2.7:5000\n"
#define MULTICAST APP_CHANNEL MOLD_START "send_to = 239.1.1.1:5000\n"
#define REQUESTS "listen = 0.0.0.0:9000\nallow = 192.0.2.0/24\n"

static void a_mold_customer_needs_only_a_destination(void **state)
{
    (void)state;
    struct config *config = fixture_load(MULTICAST);
    const struct customer_config *customer = config_customer(config, "m");
    assert_int_equal(customer->protocol, PROTOCOL_MOLD);
    assert_string_equal(customer->mold.send_to.host, "239.1.1.1");
    assert_int_equal(customer->listen.port, 0);
    assert_null(customer->mold.interface);
    assert_int_equal(customer->mold.multicast_hops, 1);
    assert_int_equal(customer->mold.packet_size, 1420);
    assert_int_equal(customer->mold.start_at, START_AT_FIRST);
    assert_int_equal(customer->bandwidth, 24 << 20);
    config_free(config);
    fixture_refuses(APP_CHANNEL MOLD_START, "needs the key send_to");
}

static void mold_settings_survive_being_saved(void **state)
{
    (void)state;
    struct error error;
    struct config *written = fixture_load(
        MULTICAST REQUESTS "interface = eth1\nmulticast_hops = 8\npacket_size = 8K\nbandwidth = 1G\n"
                           "request_rate = 5k\nstart_at = live\nauth = none\ntls = off\nspin = 1us\n");
    assert_true(config_save(written, "dfh.conf", &error));
    struct config *config = fixture_load(NULL);
    const struct customer_config *customer = config_customer(config, "m");
    assert_int_equal(customer->digest, config_customer(written, "m")->digest);
    assert_string_equal(customer->mold.interface, "eth1");
    assert_int_equal(customer->mold.multicast_hops, 8);
    assert_int_equal(customer->mold.packet_size, 8192);
    assert_int_equal(customer->mold.request_rate, 5000);
    assert_int_equal(customer->mold.start_at, START_AT_LIVE);
    assert_int_equal(customer->bandwidth, 1 << 30);
    assert_string_equal(allow_print(&customer->allow).text, "192.0.2.0/24");
    config_free(config);
    config_free(written);
}

static void a_request_port_and_its_allow_list_go_together(void **state)
{
    (void)state;
    fixture_refuses(UNICAST "listen = 127.0.0.1:9000", "needs the key allow");
    fixture_refuses(UNICAST "allow = 192.0.2.7", "allow has no effect here: without listen");
    fixture_refuses(UNICAST "request_rate = 5", "request_rate has no effect");
    fixture_refuses(UNICAST "listen = 127.0.0.1:9000\nallow = desk", "dfh.conf:10: allow: 'desk' is not");
}

static void each_protocol_refuses_the_keys_of_the_other(void **state)
{
    (void)state;
    const char *const of_soup[] = {"user", "password_hash", "max_connections", "timeout", "login_timeout"};
    const char *const of_mold[] = {"send_to",   "interface", "multicast_hops", "packet_size",
                                   "bandwidth", "start_at",  "allow",          "request_rate"};
    for (size_t i = 0; i < COUNT_OF(of_soup); i++) {
        fixture_refuses(path_format(UNICAST "%s = 1", of_soup[i]).text, "no effect here: MoldUDP64 has no");
    }
    for (size_t i = 0; i < COUNT_OF(of_mold); i++) {
        fixture_refuses(path_format(APP_CHANNEL OPEN_CUSTOMER "%s = 1", of_mold[i]).text, "protocol = mold");
    }
    fixture_refuses(UNICAST "interface = eth1", "not a multicast group");
    fixture_refuses(UNICAST "multicast_hops = 2", "not a multicast group");
    fixture_refuses(APP_CHANNEL CUSTOMER_START "auth = none", "needs the key listen");
}

static void addresses_that_cannot_work_are_refused(void **state)
{
    (void)state;
    fixture_refuses(APP_CHANNEL MOLD_START "send_to = 0.0.0.0:5000", "names no receiver");
    fixture_refuses(APP_CHANNEL MOLD_START REQUESTS "send_to = 127.0.0.1:9000", "requests arrive");
    fixture_refuses(UNICAST "listen = [ff15::1]:9000", "is a multicast group");
    fixture_refuses(UNICAST "packet_size = 64K", "outside");
    config_free(fixture_load(APP_CHANNEL MOLD_START REQUESTS "send_to = 192.0.2.7:9000"));
}

static void ports_clash_only_within_udp_or_tcp(void **state)
{
    (void)state;
    config_free(fixture_load(UNICAST REQUESTS OPEN_CUSTOMER));
    fixture_refuses(UNICAST REQUESTS "[customer n]\nchannel = c\nprotocol = mold\nlisten = 127.0.0.1:9000",
                    "customer m already listens on 0.0.0.0:9000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_mold_customer_needs_only_a_destination),
        FIXTURE_TEST(mold_settings_survive_being_saved),
        FIXTURE_TEST(a_request_port_and_its_allow_list_go_together),
        FIXTURE_TEST(each_protocol_refuses_the_keys_of_the_other),
        FIXTURE_TEST(addresses_that_cannot_work_are_refused),
        FIXTURE_TEST(ports_clash_only_within_udp_or_tcp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
