#include "common/base/text.h"
#include "sm/naming.h"
#include "tests/unit/common/channel/feed.h"

static struct session complete(const char *channel_name, const char *schema, struct naming naming)
{
    struct channel_config channel = {.schema = schema_find(schema), .date = 20200102};
    text_copy(channel.name, sizeof channel.name, channel_name);
    struct error error;
    if (!naming_complete(&feed.site, &channel, &naming, &error)) {
        fail_msg("%s", error.text);
    }
    return naming.session;
}

static struct naming request(const char *name, uint32_t date, uint64_t identity)
{
    struct naming naming = {.session = {.identity = {0, identity}, .day.date = date}};
    text_copy(naming.session.name, sizeof naming.session.name, name);
    return naming;
}

static void assert_named(const char *name, uint32_t date, uint64_t identity, const char *expected)
{
    struct session session = complete("feed", "itch50", request(name, date, identity));
    assert_string_equal(session.name, expected);
}

static void namesakes_are_numbered_and_keep_their_names(void **state)
{
    (void)state;
    static const char *const names[] = {"20191230",   "20191230-2", "20191230-3", "20191230-4",
                                        "20191230-5", "20191230-6", "20191230-7", "20191230-8",
                                        "20191230-9", "191230-10",  "191230-11"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_named("", 20191230, i, names[i]);
    }
    for (size_t i = COUNT_OF(names); i-- > 0;) {
        assert_named("", 20191230, i, names[i]);
    }
}

static void a_long_name_gives_way_to_its_number(void **state)
{
    (void)state;
    assert_named("ABCDEFGHIJ", 0, 1, "ABCDEFGHIJ");
    assert_named("ABCDEFGHIJ", 0, 2, "CDEFGHIJ-2");
    assert_named("ABCDEFGHIJKLM", 0, 3, "CDEFGHIJ-3");
    assert_named("XYCDEFGHIJ", 0, 4, "XYCDEFGHIJ");
    assert_named("XYCDEFGHIJ", 0, 5, "CDEFGHIJ-4");
}

static void no_name_is_given_twice(void **state)
{
    (void)state;
    static const char *const wanted[] = {"A", "A-2", "A-10", "123456789", "0123456789", "../x", "."};
    static struct session sessions[200];
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        sessions[i] =
            complete("feed", "bytes", request(wanted[random_below(&random, COUNT_OF(wanted))], 0, i));
        assert_in_range(strlen(sessions[i].name), 1, SESSION_NAME_LENGTH);
        for (size_t earlier = 0; earlier < i; earlier++) {
            assert_string_not_equal(sessions[i].name, sessions[earlier].name);
        }
    }
}

static void another_day_or_schema_is_another_session(void **state)
{
    (void)state;
    assert_named("day", 20191230, 1, "day");
    assert_named("day", 20191231, 1, "day-2");
    struct session as_bytes = complete("feed", "bytes", request("day", 20191230, 1));
    assert_string_equal(as_bytes.name, "day-3");
    assert_string_equal(as_bytes.schema, "bytes");
}

static void each_channel_has_its_own_names(void **state)
{
    (void)state;
    assert_named("day", 0, 1, "day");
    struct session other = complete("other", "itch50", request("day", 0, 2));
    assert_string_equal(other.name, "day");
}

static void a_live_session_takes_the_date_of_its_channel(void **state)
{
    (void)state;
    struct session session = complete("feed", "itch50", (struct naming){.is_live = true});
    assert_string_equal(session.name, "20200102");
    assert_int_equal(session.day.midnight_ns, 1577941200 * NS_PER_S); /* in New York */
}

static void a_session_without_name_or_date_is_named_after_its_identity(void **state)
{
    (void)state;
    struct session session = complete("feed", "bytes", request("", 0, 1));
    struct identity_text identity = identity_print(session.identity);
    assert_int_equal(strlen(session.name), SESSION_NAME_LENGTH);
    assert_memory_equal(session.name, identity.text, SESSION_NAME_LENGTH);
}

static void a_name_that_cannot_be_kept_is_not_given(void **state)
{
    (void)state;
    struct error error;
    assert_true(file_replace(feed.site.state_dir.text, "", 0, &error));
    struct channel_config channel = {.name = "feed", .schema = schema_find("bytes")};
    struct naming naming = request("day", 0, 1);
    assert_false(naming_complete(&feed.site, &channel, &naming, &error));
    fixture_assert_contains(error.text, "Not a directory");
}

/* SoupBinTCP pads names with spaces, so a customer could never ask for one that starts with a space. */
static void a_shortened_name_does_not_start_with_a_space(void **state)
{
    (void)state;
    assert_named("AB DEFGHIJ", 0, 1, "AB DEFGHIJ");
    assert_named("AB DEFGHIJ", 0, 2, "DEFGHIJ-2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(namesakes_are_numbered_and_keep_their_names),
        FEED_TEST(a_long_name_gives_way_to_its_number),
        FEED_TEST(no_name_is_given_twice),
        FEED_TEST(another_day_or_schema_is_another_session),
        FEED_TEST(each_channel_has_its_own_names),
        FEED_TEST(a_live_session_takes_the_date_of_its_channel),
        FEED_TEST(a_session_without_name_or_date_is_named_after_its_identity),
        FEED_TEST(a_name_that_cannot_be_kept_is_not_given),
        FEED_TEST(a_shortened_name_does_not_start_with_a_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
