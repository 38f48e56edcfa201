#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/config/password.h"
#include "ops/commands.h"
#include "ops/reload.h"
#include "tests/unit/common/config/config_fixture.h"

#define START(...) fixture_start(command_customer, (const char *[]){"customer", __VA_ARGS__, NULL})
#define RUN(...) fixture_finish(START(__VA_ARGS__))
#define ADD(name, address) \
    "add", name, "--channel", "c", "--protocol", "soup", "--listen", address, "--set", "symbols=all"
#define BUSY_ADDRESS "127.0.0.1:1"

/* Stands in for a supervisor that finds one port in use, and notes how many customers each reload had. */
enum reload_outcome reload_request(const struct site *site, struct error *error)
{
    (void)site;
    struct config *config = fixture_load(NULL);
    FILE *log = fopen("reloads", "a");
    fprintf(log, "%zu ", config->customer_count);
    fclose(log);
    enum reload_outcome outcome = RELOAD_APPLIED;
    for (size_t i = 0; i < config->customer_count; i++) {
        if (config->customers[i].listen.port == 1) {
            error_format(error, "the port is in use");
            outcome = RELOAD_FAILED;
        }
    }
    config_free(config);
    return outcome;
}

static void assert_done(struct fixture_result result)
{
    assert_string_equal(result.err.text, "");
    assert_int_equal(result.exit_code, EXIT_OK);
}

static void assert_failed(struct fixture_result result, int exit_code, const char *cause)
{
    fixture_assert_contains(result.err.text, cause);
    assert_int_equal(result.exit_code, exit_code);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & ACCESSPERMS;
}

static void add_writes_a_private_file_and_remove_deletes_it(void **state)
{
    (void)state;
    fixture_write("dfh.conf", APP_CHANNEL);
    fixture_write("stdin", "S;cret #1\r\nignored");
    assert_done(RUN("-c", "dfh.conf", ADD("acme", "127.0.0.1:9001"), "--user", "acme", "--password-stdin"));
    assert_int_equal(mode_of("conf.d/acme.conf"), 0600);
    struct config *config = fixture_load(NULL);
    assert_true(password_matches(config_customer(config, "acme")->password_hash, "s;CRET #1"));
    config_free(config);

    assert_done(RUN("remove", "acme"));
    assert_int_equal(access("conf.d/acme.conf", F_OK), -1);
    assert_string_equal(fixture_read("reloads").text, "1 0 ");
}

static void a_bad_request_writes_nothing(void **state)
{
    (void)state;
    fixture_write("dfh.conf", APP_CHANNEL OPEN_CUSTOMER);
    assert_failed(RUN(ADD("u", "localhost:2")), EXIT_USAGE, "already exists");
    assert_failed(RUN(ADD("../v", "localhost:2")), EXIT_USAGE, "a name has");
    assert_failed(RUN(ADD("v", "localhost:9000")), EXIT_USAGE, "already listens");
    assert_failed(RUN(ADD("v", "localhost:2"), "--user", "a\nauth = none"), EXIT_USAGE, "line break");
    assert_failed(RUN(ADD("v", "localhost:2"), "--user", "a ;b"), EXIT_USAGE, "comment");
    assert_failed(RUN(ADD("v", "localhost:2"), "--set", "#auth=none"), EXIT_USAGE, "not a key");
    assert_failed(RUN(ADD("v", "localhost:2"), "--set", "auth"), EXIT_USAGE, "KEY=VALUE");
    assert_failed(RUN(ADD("v", "localhost:2"), "--set", "Channel=c"), EXIT_USAGE, "given twice");
    assert_failed(RUN(ADD("v", "localhost:2"), "--password-stdin"), EXIT_USAGE, "no password");
    fixture_write("stdin", "01234567890\n");
    assert_failed(RUN(ADD("v", "localhost:2"), "--password-stdin"), EXIT_USAGE, "at most 10");
    assert_failed(RUN("set", "u"), EXIT_USAGE, "what to change");
    assert_failed(RUN("set", "u", "--unset", "symbols"), EXIT_USAGE, "needs the key symbols");
    assert_failed(RUN("set", "u", "--unset", "spni"), EXIT_USAGE, "no such key");
    assert_failed(RUN("remove", "v"), EXIT_USAGE, "no such customer");
    assert_string_equal(fixture_read("dfh.conf").text, APP_CHANNEL OPEN_CUSTOMER);
    assert_int_equal(access("conf.d", F_OK), -1);
    assert_int_equal(access("reloads", F_OK), -1);
}

static void a_change_that_cannot_be_applied_is_undone(void **state)
{
    (void)state;
    fixture_write("dfh.conf", APP_CHANNEL OPEN_CUSTOMER);
    assert_failed(RUN(ADD("v", BUSY_ADDRESS), "--set", "auth=none"), EXIT_FAILED, "the port is in use");
    assert_int_equal(access("conf.d/v.conf", F_OK), -1);
    assert_string_equal(fixture_read("reloads").text, "2 1 ");
    assert_failed(RUN("set", "u", "--listen", BUSY_ADDRESS), EXIT_FAILED, "the port is in use");
    assert_string_equal(fixture_read("dfh.conf").text, APP_CHANNEL OPEN_CUSTOMER);
}

static void set_keeps_the_operators_text_and_mode(void **state)
{
    (void)state;
    fixture_write("dfh.conf",
                  CUSTOMER_START "  Listen  = 'localhost:2' ; desk\r\n# why\r\nspin = 1us\r\nmisspelt = 1\r\n"
                                 "auth =; none?\r\n\r\n; the feed\r\n" APP_CHANNEL);
    assert_int_equal(chmod("dfh.conf", 0644), 0);
    assert_done(RUN("set", "u", "--listen", "localhost:3", "--unset", "spin", "--unset", "misspelt", "--set",
                    "auth=none", "--set", "timeout = 2s"));
    assert_string_equal(fixture_read("dfh.conf").text, CUSTOMER_START
                        "  Listen  = localhost:3 ; desk\r\n# why\r\n"
                        "auth =none ; none?\r\ntimeout = 2s\r\n\r\n; the feed\r\n" APP_CHANNEL);
    assert_int_equal(mode_of("dfh.conf"), 0644);
}

static void a_shared_file_keeps_its_other_sections(void **state)
{
    (void)state;
    fixture_write("dfh.conf", "");
    fixture_write("shared", APP_CHANNEL "; no line ending");
    assert_int_equal(mkdir("conf.d", 0700), 0);
    assert_int_equal(symlink("../shared", "conf.d/c.conf"), 0);
    assert_done(RUN(ADD("c", "localhost:2"), "--set", "auth=none"));
    fixture_assert_contains(fixture_read("shared").text, "ending\n[customer c]\n");
    assert_done(RUN("remove", "c"));
    assert_string_equal(fixture_read("conf.d/c.conf").text, APP_CHANNEL "; no line ending\n");
}

static void simultaneous_changes_are_all_kept(void **state)
{
    (void)state;
    static const char *const settings[] = {"spin=1us",          "timeout=2s", "login_timeout=3s",
                                           "max_connections=4", "tls=off",    "slow=replay"};
    fixture_write("dfh.conf", APP_CHANNEL OPEN_CUSTOMER);
    pid_t children[COUNT_OF(settings)];
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        children[i] = START("set", "u", "--set", settings[i]);
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        assert_done(fixture_finish(children[i]));
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        fixture_assert_contains(fixture_read("dfh.conf").text, strchr(settings[i], '=') + 1);
    }
}

static void list_prints_a_table_or_json(void **state)
{
    (void)state;
    fixture_write("dfh.conf", APP_CHANNEL OPEN_CUSTOMER);
    fixture_write("stdin", "secret");
    assert_done(RUN(ADD("longer", "[::1]:2"), "--user", "a\"b", "--password-stdin"));
    assert_done(RUN("add", "m", "--channel", "c", "--protocol", "mold", "--send-to", "239.1.1.1:5", "--set",
                    "symbols=all"));
    assert_string_equal(RUN("list").out.text,
                        "NAME    CHANNEL  PROTOCOL  LISTEN          USER  SEND_TO\n"
                        "u       c        soup      127.0.0.1:9000  -     -\n"
                        "longer  c        soup      [::1]:2         a\"b   -\n"
                        "m       c        mold      -               -     239.1.1.1:5\n");
    assert_string_equal(RUN("list", "--json").out.text,
                        "{\"customers\":[{\"name\":\"u\",\"channel\":\"c\",\"protocol\":\"soup\",\"listen\":"
                        "\"127.0.0.1:9000\",\"user\":null,\"send_to\":null},"
                        "{\"name\":\"longer\",\"channel\":\"c\",\"protocol\":\"soup\",\"listen\":\"[::1]:2\","
                        "\"user\":\"a\\\"b\",\"send_to\":null},"
                        "{\"name\":\"m\",\"channel\":\"c\",\"protocol\":\"mold\",\"listen\":null,"
                        "\"user\":null,\"send_to\":\"239.1.1.1:5\"}]}\n");
}

static void each_level_has_help(void **state)
{
    (void)state;
    fixture_assert_contains(RUN("--help").out.text, "add|set|remove|list");
    fixture_assert_contains(RUN("add", "--help").out.text, "--password-stdin");
    fixture_assert_contains(RUN("set", "--help").out.text, "--unset");
    assert_failed(RUN("-c", "dfh.conf"), EXIT_USAGE, "an action is missing");
    assert_failed(RUN("delete", "u"), EXIT_USAGE, "no action 'delete'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(add_writes_a_private_file_and_remove_deletes_it),
        FIXTURE_TEST(a_bad_request_writes_nothing),
        FIXTURE_TEST(a_change_that_cannot_be_applied_is_undone),
        FIXTURE_TEST(set_keeps_the_operators_text_and_mode),
        FIXTURE_TEST(a_shared_file_keeps_its_other_sections),
        FIXTURE_TEST(simultaneous_changes_are_all_kept),
        FIXTURE_TEST(list_prints_a_table_or_json),
        FIXTURE_TEST(each_level_has_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
