#include <string.h>

#include "common/config/credentials.h"
#include "tests/unit/common/config/config_fixture.h"

static void a_hash_matches_its_password_alone(void **state)
{
    (void)state;
    struct password_hash exact = password_hash_create("Secret", false);
    assert_true(password_matches(exact.text, "Secret"));
    assert_false(password_matches(exact.text, "secret"));

    struct password_hash loose = password_hash_create("Secret", true);
    assert_true(password_matches(loose.text, "sECRET"));
    assert_false(password_matches(loose.text, "Secre"));
    assert_string_not_equal(loose.text, password_hash_create("Secret", true).text);
    assert_null(strpbrk(loose.text, ";# "));
    fixture_assert_contains(loose.text, ":100000:nocase:");
}

/* From Python: hashlib.pbkdf2_hmac("sha256", b"secret", bytes(range(16)), 1000) */
#define SALT_AND_KEY                    \
    "000102030405060708090a0b0c0d0e0f:" \
    "4efb2bbb6d2eb58ea8deaed54417ae2fd87fd50a8a8568709363da60d4560606"

static void stored_hashes_stay_readable(void **state)
{
    (void)state;
    assert_true(password_matches("pbkdf2-sha256:1000:nocase:" SALT_AND_KEY, "SECRET"));
}

static void a_damaged_hash_matches_nothing(void **state)
{
    (void)state;
    assert_false(password_matches("pbkdf2-sha256:1000:other:" SALT_AND_KEY, "secret"));
    assert_false(password_matches("pbkdf2-sha256:0:case:" SALT_AND_KEY, "secret"));
    assert_false(password_matches("pbkdf2-sha256:1000:case:" SALT_AND_KEY "0", "secret"));
    char cut[] = "pbkdf2-sha256:1000:case:" SALT_AND_KEY;
    for (size_t length = strlen(cut); length-- > 0;) {
        cut[length] = '\0';
        assert_false(password_matches(cut, "secret"));
    }
}

static struct error read_password(const char *content)
{
    struct error error;
    char password[CREDENTIALS_PASSWORD_LENGTH + 1];
    fixture_write("pw", content);
    struct channel_config channel = {.password_file = "pw"};
    if (config_read_password(&channel, password, sizeof password, &error)) {
        error_format(&error, "<%s>", password);
    }
    return error;
}

static void a_password_file_holds_one_line_that_soup_can_carry(void **state)
{
    (void)state;
    assert_string_equal(read_password("0123456789").text, "<0123456789>");
    assert_string_equal(read_password("0123456789\r\n").text, "<0123456789>");
    assert_string_equal(read_password("a b\n").text, "<a b>");
    assert_string_equal(read_password("01234567890").text,
                        "pw: a SoupBinTCP password has at most 10 characters");
    fixture_assert_contains(read_password("a\nb\n").text, "one line of printable ASCII");
    fixture_assert_contains(read_password("caf\u00e9").text, "one line of printable ASCII");
    fixture_assert_contains(read_password("a \n").text, "padding");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_hash_matches_its_password_alone),
        FIXTURE_TEST(stored_hashes_stay_readable),
        FIXTURE_TEST(a_damaged_hash_matches_nothing),
        FIXTURE_TEST(a_password_file_holds_one_line_that_soup_can_carry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
