#include <unistd.h>

#include "ops/commands.h"
#include "tests/unit/common/config/config_fixture.h"

static struct fixture_result check(const char *text)
{
    fixture_write("dfh.conf", text);
    return fixture_finish(fixture_start(command_check, (const char *[]){"check", NULL}));
}

static void a_missing_source_is_a_warning_and_nothing_is_created(void **state)
{
    (void)state;
    struct fixture_result result = check("[dfh]\nrun_dir = run\n" FILE_CHANNEL);
    assert_int_equal(result.exit_code, EXIT_OK);
    assert_string_equal(result.out.text, "");
    fixture_assert_contains(result.err.text, "warning: channel c: cannot read");
    assert_int_equal(access("state", F_OK), -1);
    assert_int_equal(access("run", F_OK), -1);
}

static void a_bad_key_exits_2_and_cannot_drive_the_terminal(void **state)
{
    (void)state;
    struct fixture_result result = check(APP_CHANNEL "persist = \"\\x1b[2J\"");
    assert_int_equal(result.exit_code, EXIT_USAGE);
    fixture_assert_contains(result.err.text, "dfh.conf:4: persist: '?[2J'");
}

static void a_password_file_must_be_usable(void **state)
{
    (void)state;
    struct fixture_result result = check(SOUP_CHANNEL "password_file = pw");
    assert_int_equal(result.exit_code, EXIT_USAGE);
    fixture_assert_contains(result.err.text, "channel c: password_file: cannot read");
    fixture_write("pw", "secret\n");
    assert_int_equal(check(SOUP_CHANNEL "password_file = pw").exit_code, EXIT_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_missing_source_is_a_warning_and_nothing_is_created),
        FIXTURE_TEST(a_bad_key_exits_2_and_cannot_drive_the_terminal),
        FIXTURE_TEST(a_password_file_must_be_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
