#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "tests/unit/common/config/config_fixture.h"

static void defaults_are_filled_in(void **state)
{
    (void)state;
    struct config *config = fixture_load(SOUP_CHANNEL OPEN_CUSTOMER);
    assert_int_equal(config->max_replays, 8);
    const struct channel_config *channel = config_channel(config, "c");
    assert_int_equal(channel->source, SOURCE_SOUP);
    assert_string_equal(channel->user, "");
    assert_null(channel->password_file);
    assert_int_equal(channel->ring_size, 64 << 20);
    assert_true(channel->store.persist);
    assert_int_equal(channel->store.sync_interval_ns, 100 * NS_PER_MS);
    assert_int_equal(channel->store.sync_count, 0);
    assert_int_equal(channel->overflow, OVERFLOW_HISTORY);
    assert_int_equal(channel->timeout_ns, 15 * NS_PER_S);
    assert_int_equal(channel->stale_after_ns, 3 * NS_PER_S);
    const struct customer_config *customer = config_customer(config, "u");
    assert_ptr_equal(customer->channel, channel);
    assert_null(customer->user);
    assert_null(customer->password_hash);
    assert_int_equal(customer->max_connections, 64);
    assert_int_equal(customer->timeout_ns, 15 * NS_PER_S);
    assert_int_equal(customer->login_timeout_ns, 30 * NS_PER_S);
    assert_null(config_channel(config, "u"));
    assert_null(config_customer(config, "c"));
    config_free(config);
}

static void settings_reach_their_fields(void **state)
{
    (void)state;
    struct config *config = fixture_load(
        FILE_CHANNEL "speed = 2.5\ndate = 2019-12-30\nring_size = 300K\npersist = no\noverflow = wait\n"
                     "[channel up]\nschema = bytes\nsource = soup://[0::1]:77\nuser = me\npassword_file = "
                     "pw\nspin = 50us\n" CUSTOMER_START
                     "listen = 0.0.0.0:9001\ntls = off\nauth = none\nspin = 1ms\n");
    const struct channel_config *file = &config->channels[0];
    assert_string_equal(file->source_path, fixture_path("day.itch").text);
    assert_true(file->speed == 2.5);
    assert_int_equal(file->date, 20191230);
    assert_int_equal(file->ring_size, 512 << 10);
    assert_false(file->store.persist);
    assert_int_equal(file->overflow, OVERFLOW_WAIT);
    const struct channel_config *soup = &config->channels[1];
    assert_string_equal(soup->source_address.host, "::1");
    assert_int_equal(soup->source_address.port, 77);
    assert_string_equal(soup->user, "me");
    assert_string_equal(soup->password_file, fixture_path("pw").text);
    assert_int_equal(soup->spin_ns, 50 * NS_PER_US);
    assert_string_equal(config->customers[0].listen.host, "0.0.0.0");
    assert_int_equal(config->customers[0].spin_ns, NS_PER_MS);
    config_free(config);
}

static void assert_sync(const char *text, int64_t interval_ns, uint64_t count)
{
    struct config *config = fixture_load(text);
    assert_int_equal(config->channels[0].store.sync_interval_ns, interval_ns);
    assert_int_equal(config->channels[0].store.sync_count, count);
    config_free(config);
}

static void sync_is_an_interval_or_a_count(void **state)
{
    (void)state;
    assert_sync(APP_CHANNEL "sync = 1m", 60 * NS_PER_S, 0);
    assert_sync(APP_CHANNEL "sync = 2k", 100 * NS_PER_MS, 2000);
    assert_sync(APP_CHANNEL "sync = 1000000", 100 * NS_PER_MS, 1000000);
    assert_sync(APP_CHANNEL "sync = Always", 100 * NS_PER_MS, 1);
    fixture_refuses(APP_CHANNEL "sync = 1M", "minutes or millions");
    fixture_refuses(APP_CHANNEL "sync = never", "a duration, a count of messages, or always");
}

static void misspellings_get_the_nearest_word(void **state)
{
    (void)state;
    fixture_refuses(APP_CHANNEL "ringsize = 1M",
                    "dfh.conf:4: unknown key 'ringsize'; the nearest known key is 'ring_size'");
    fixture_refuses("[channel c]\nshcema = bytes",
                    "dfh.conf:2: unknown key 'shcema'; the nearest known key is 'schema'");
    fixture_refuses(APP_CHANNEL OPEN_CUSTOMER "password = x", "is 'password_hash'");
    fixture_refuses(APP_CHANNEL "listen = x", "belongs in a [customer] section");
    fixture_refuses("\n[chanel c]",
                    "dfh.conf:2: unknown section 'chanel'; the nearest known one is 'channel'");
    fixture_refuses("[channel cc]\nschema = bytes\nsource = app\n" OPEN_CUSTOMER, "the nearest is cc");
}

static void a_key_without_effect_is_refused(void **state)
{
    (void)state;
    fixture_refuses(SOUP_CHANNEL "rate = 1", "dfh.conf:4: rate has no effect");
    fixture_refuses(APP_CHANNEL "speed = 1", "speed has no effect");
    fixture_refuses(APP_CHANNEL "sync = 1s\npersist = off", "dfh.conf:4: sync has no effect");
    fixture_refuses(FILE_CHANNEL "speed = 1\nrate = 1", "keep one of the two");
    fixture_refuses("[channel c]\nschema = bytes\nsource = file:x\nspeed = 1", "carry no time");
    fixture_refuses(FILE_CHANNEL "user = me", "user has no effect");
    fixture_refuses(FILE_CHANNEL "spin = 1ms", "spin has no effect");
    fixture_refuses(APP_CHANNEL OPEN_CUSTOMER "user = me", "auth = none");
}

static void what_is_missing_or_doubled_is_refused(void **state)
{
    (void)state;
    fixture_refuses("[channel c]\n", "dfh.conf:1: [channel c] needs the key schema");
    fixture_refuses(APP_CHANNEL CUSTOMER_START "listen = localhost:1", "needs the key user");
    fixture_refuses(APP_CHANNEL
                    "[customer u]\nchannel = c\nprotocol = soup\nlisten = localhost:1\nauth = none",
                    "needs the key symbols");
    fixture_refuses(APP_CHANNEL "date = ; later", "date has no value");
    fixture_refuses(APP_CHANNEL "SCHEMA = bytes", "dfh.conf:4: schema is already set on line 2");
    fixture_refuses(APP_CHANNEL APP_CHANNEL, "dfh.conf:4: this section is already defined");
    fixture_refuses("[channel]", "write [channel NAME]");
    fixture_refuses("[channel ../c]", "write [channel NAME]");
    fixture_refuses("[dfh x]", "takes no name");
}

static void impossible_values_are_refused(void **state)
{
    (void)state;
    fixture_refuses("[dfh]\nmax_replays = 257", "dfh.conf:2: max_replays: 257 is outside 1 to 256");
    fixture_refuses(APP_CHANNEL "ring_size = 64", "outside 256K to 64G");
    fixture_refuses(APP_CHANNEL "overflow = reject", "write history or wait");
    fixture_refuses(APP_CHANNEL "image = on", "keeps no images");
    fixture_refuses(APP_CHANNEL "date = 2019-02-30", "dfh.conf:4: date: ");
    fixture_refuses("[channel c]\nschema = fix", "itch50");
    fixture_refuses("[channel c]\nschema = bytes\nsource = day.itch", "is not file:PATH");
    fixture_refuses("[channel c]\nschema = bytes\nsource = file:", "the path is empty");
    fixture_refuses("[channel c]\nschema = bytes\nsource = file://day", "relative or absolute");
    fixture_refuses(SOUP_CHANNEL "user = toolong", "at most 6");
    fixture_refuses(APP_CHANNEL CUSTOMER_START "listen = localhost:1\nuser = u\npassword_hash = secret",
                    "password_hash: this is not a hash");
    fixture_refuses(
        APP_CHANNEL
        "[customer u]\nchannel = c\nprotocol = soup\nlisten = localhost:1\nauth = none\nsymbols = AAPL",
        "only the whole feed");
}

static void listeners_are_private_and_distinct(void **state)
{
    (void)state;
    fixture_refuses(APP_CHANNEL CUSTOMER_START "listen = 0.0.0.0:1\nauth = none", "set tls = off");
    fixture_refuses(APP_CHANNEL OPEN_CUSTOMER "tls = on", "no TLS");
    fixture_refuses(APP_CHANNEL OPEN_CUSTOMER
                    "[customer v]\nchannel = c\nprotocol = soup\nlisten = localhost:9000",
                    "dfh.conf:13: listen: customer u already listens on 127.0.0.1:9000");
}

static void conf_d_is_read_in_order_from_the_main_folder(void **state)
{
    (void)state;
    fixture_write("conf.d/b.conf", FILE_CHANNEL);
    fixture_write("conf.d/a.conf", OPEN_CUSTOMER "[channel first]\nschema = bytes\nsource = app");
    fixture_write("conf.d/b.conf~", "junk");
    fixture_write("conf.d/.#b.conf", "junk");
    struct config *config = fixture_load("");
    assert_int_equal(config->channel_count, 2);
    assert_string_equal(config->channels[0].name, "first");
    assert_string_equal(config->customers[0].channel->source_path, fixture_path("day.itch").text);
    config_free(config);

    fixture_write("conf.d/c.conf", "rate = 1");
    fixture_refuses(NULL, "conf.d/c.conf:1: a [section] heading must come first");
    fixture_write("conf.d/c.conf", "[dfh]");
    fixture_refuses(NULL, "belongs in the main file");
}

static uint64_t digest_of(const char *text)
{
    struct config *config = fixture_load(text);
    uint64_t digest = config_channel(config, "c")->digest;
    config_free(config);
    return digest;
}

static void a_digest_follows_meaning_alone(void **state)
{
    (void)state;
    uint64_t digest = digest_of(FILE_CHANNEL "rate = 500000");
    assert_int_equal(digest,
                     digest_of("[dfh]\nmax_replays = 1\n[channel c]\nrate = 0.5M ; x\nring_size = 60M\n"
                               "source = file:./day.itch\nschema = ITCH50\npersist = yes\n" OPEN_CUSTOMER));
    assert_int_not_equal(digest, digest_of(FILE_CHANNEL "rate = 500001"));
    assert_int_not_equal(digest, digest_of(FILE_CHANNEL "rate = 500000\nsync = 100"));
}

static void a_large_set_loads(void **state)
{
    (void)state;
    FILE *file = fopen("dfh.conf", "w");
    for (int i = 0; i < 1000; i++) {
        fprintf(file, "[channel c%d]\nschema = bytes\nsource = app\n", i);
    }
    for (int i = 0; i < 250; i++) {
        fprintf(file,
                "[customer u%d]\nchannel = c%d\nprotocol = soup\nlisten = localhost:%d\nauth = none\nsymbols "
                "= all\n",
                i, 4 * i, 9000 + i);
    }
    fclose(file);
    struct config *config = fixture_load(NULL);
    assert_int_equal(config->channel_count, 1000);
    assert_string_equal(config_customer(config, "u249")->channel->name, "c996");
    config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(defaults_are_filled_in),
        FIXTURE_TEST(settings_reach_their_fields),
        FIXTURE_TEST(sync_is_an_interval_or_a_count),
        FIXTURE_TEST(misspellings_get_the_nearest_word),
        FIXTURE_TEST(a_key_without_effect_is_refused),
        FIXTURE_TEST(what_is_missing_or_doubled_is_refused),
        FIXTURE_TEST(impossible_values_are_refused),
        FIXTURE_TEST(listeners_are_private_and_distinct),
        FIXTURE_TEST(conf_d_is_read_in_order_from_the_main_folder),
        FIXTURE_TEST(a_digest_follows_meaning_alone),
        FIXTURE_TEST(a_large_set_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
