#include "common/base/clock.h"
#include "tests/unit/common/config/config_fixture.h"

#define GROUP "[channel c]\nschema = itch50\nsource = mold://239.1.1.1:7\n"
#define UNICAST "[channel c]\nschema = iex\nsource = IEXTP://127.0.0.1:7\n"
#define CAPTURE "[channel c]\nschema = bytes\nsource = pcap:day.pcap\n"

static void lists_are_read_as_people_type_them(void **state)
{
    (void)state;
    struct config *config = fixture_load(GROUP "interface_b = eth1\nsender = 10.0.0.1,2001:DB8::1  Host,\n"
                                               "rerequest = a:1 , [::1]:2\n");
    for (int saves = 0; saves < 2; saves++) {
        const struct udp_config *udp = &config->channels[0].udp;
        assert_int_equal(config->channels[0].ring_size, 256 << 20);
        assert_int_equal(udp->gap_timeout_ns, 2 * NS_PER_S);
        assert_int_equal(udp->lines.count, 2);
        assert_string_equal(udp->lines.items[1].host, "239.1.1.1");
        assert_int_equal(udp->senders.count, 3);
        assert_string_equal(udp->senders.items[1].host, "2001:db8::1");
        assert_int_equal(udp->servers.count, 2);
        assert_int_equal(udp->servers.items[1].port, 2);
        struct error error;
        assert_true(config_save(config, fixture_path("dfh.conf").text, &error));
        config_free(config);
        config = fixture_load(NULL);
    }
    config_free(config);
}

static void what_cannot_work_is_refused(void **state)
{
    (void)state;
    fixture_refuses(GROUP "overflow = wait", "cannot wait");
    fixture_refuses(GROUP "source_b = iextp://239.1.1.2:7", "one protocol");
    fixture_refuses(GROUP "sender = 10.0.0.1:7", "with no port");
    fixture_refuses(GROUP "sender = 239.1.1.1", "not a host");
    fixture_refuses(GROUP "rerequest = 10.0.0.1", "not HOST:PORT");
    fixture_refuses(GROUP "rerequest = ,", "names no address");
    fixture_refuses(GROUP "request_rate = 5", "with a rerequest server");
    fixture_refuses(GROUP "interface = eth0, eth1", "not one interface");
    fixture_refuses(GROUP "roll = 17:00 UTC", "sessions of its own");
    fixture_refuses(GROUP "rate = 5", "file: or pcap:");
    fixture_refuses(UNICAST "interface = eth0", "for a multicast group");
    fixture_refuses(CAPTURE "flow = a.b:1", "holds no names");
    fixture_refuses(CAPTURE "flow = 1.1.1.1:1, 1.1.1.1:2, 1.1.1.1:3", "at most 2");
    fixture_refuses(CAPTURE "rerequest = a:1", "mold:// or iextp://");
    fixture_refuses("[channel c]\nschema = itch50\nsource = iextp://239.1.1.1:7", "schema = iex");
    fixture_refuses(APP_CHANNEL "roll = 17:00", "a time of day and a zone");
    fixture_refuses(APP_CHANNEL "roll = 25:00 UTC", "25:00");
    fixture_refuses(APP_CHANNEL "roll = 17:00 New_York", "New_York");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(lists_are_read_as_people_type_them),
        FIXTURE_TEST(what_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
