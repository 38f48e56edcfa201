#include "common/wire/soup_inbox.h"
#include "tests/unit/common/schema/samples.h"

#define LOGIN_FIELDS "Lacme  secret           DAY                  42"
#define LOGIN "\0\x2f" LOGIN_FIELDS
#define LOGIN_410 "\0\x34" LOGIN_FIELDS " 1000"
#define HEARTBEAT "\0\1R"
#define LOGOUT "\0\1O"

struct story {
    const char *bytes;
    size_t size;
    enum soup_request request;
};

#define STORY(bytes, request)             \
    {                                     \
        bytes, sizeof(bytes) - 1, request \
    }

static const struct story stories[] = {
    STORY(LOGIN, SOUP_ASKS_LOGIN),
    STORY(LOGIN_410, SOUP_ASKS_LOGIN),
    STORY(HEARTBEAT "\0\4+" LOGOUT "\0\1+" LOGIN, SOUP_ASKS_LOGIN),
    STORY(LOGIN "\0\4U\0\0\0" HEARTBEAT LOGOUT, SOUP_ASKS_LOGOUT),
    STORY(LOGOUT, SOUP_ASKS_LOGOUT),
    STORY("GET", SOUP_SENT_GARBAGE),
    STORY("\0\0", SOUP_SENT_GARBAGE),
    STORY("\0\2R", SOUP_SENT_GARBAGE),
    STORY("\0\2O", SOUP_SENT_GARBAGE),
    STORY("\0\1S", SOUP_SENT_GARBAGE),
    STORY("\0\4U", SOUP_SENT_GARBAGE),
    STORY("\0\x30L", SOUP_SENT_GARBAGE),
    STORY("\xff\xffL", SOUP_SENT_GARBAGE),
    STORY(LOGIN "\0\x2fL", SOUP_SENT_GARBAGE),
    STORY("\0\x2fLacme  secret           DAY                  -1", SOUP_SENT_GARBAGE),
};

static enum soup_request take(struct soup_inbox *inbox, const void *bytes, size_t size)
{
    return soup_inbox_take(inbox, bytes, size);
}

static void the_last_byte_decides_wherever_the_bytes_are_split(void **state)
{
    (void)state;
    for (const struct story *story = stories; story < stories + COUNT_OF(stories); story++) {
        for (size_t split = 0; split < story->size; split++) {
            struct soup_inbox inbox = {.size = 0};
            assert_true(take(&inbox, story->bytes, split) < story->request);
            assert_int_equal(take(&inbox, story->bytes + split, story->size - split), story->request);
        }
    }
}

static void a_login_that_comes_a_byte_at_a_time_is_read_once(void **state)
{
    (void)state;
    static const char bytes[] = LOGIN_410 HEARTBEAT;
    struct soup_inbox inbox = {.size = 0};
    for (size_t i = 0; i < sizeof bytes - 1; i++) {
        assert_int_equal(take(&inbox, bytes + i, 1),
                         i + 1 == SOUP_LOGIN_410_SIZE ? SOUP_ASKS_LOGIN : SOUP_ASKS_NOTHING);
    }
    assert_string_equal(inbox.login.user, "acme");
    assert_string_equal(inbox.login.password, "secret");
    assert_string_equal(inbox.login.start.session, "DAY");
    assert_int_equal(inbox.login.start.seq, 42);
}

static void the_longest_unsequenced_packet_is_passed_over(void **state)
{
    (void)state;
    static const uint8_t packet[SOUP_LARGEST_PACKET] = {0xff, 0xff, SOUP_UNSEQUENCED};
    struct soup_inbox inbox = {.size = 0};
    take(&inbox, LOGIN, SOUP_LOGIN_SIZE);
    assert_int_equal(take(&inbox, packet, sizeof packet), SOUP_ASKS_NOTHING);
    assert_int_equal(take(&inbox, LOGOUT, SOUP_HEADER_SIZE), SOUP_ASKS_LOGOUT);
}

static enum soup_request take_in_pieces(struct sample bytes, struct random *random)
{
    struct soup_inbox inbox = {.size = 0};
    enum soup_request gravest = SOUP_ASKS_NOTHING;
    for (size_t taken = 0; taken < bytes.size && gravest <= SOUP_ASKS_LOGIN;) {
        size_t size = 1 + random_below(random, (uint32_t)(bytes.size - taken)) / 4;
        enum soup_request request = take(&inbox, bytes.bytes + taken, size);
        gravest = request > gravest ? request : gravest;
        taken += size;
    }
    return gravest;
}

static void damaged_streams_are_judged_alike_whole_and_in_pieces(void **state)
{
    (void)state;
    struct random random = {1};
    for (int round = 0; round < 5000; round++) {
        struct sample bytes = {NULL};
        for (int i = 0; i < 3; i++) {
            const struct story *story = &stories[random_below(&random, COUNT_OF(stories))];
            sample_add(&bytes, story->bytes, story->size);
        }
        bytes.bytes[random_below(&random, (uint32_t)bytes.size)] = (uint8_t)random_next(&random);

        struct soup_inbox inbox = {.size = 0};
        assert_int_equal(take_in_pieces(bytes, &random), take(&inbox, bytes.bytes, bytes.size));
        sample_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_byte_decides_wherever_the_bytes_are_split),
        cmocka_unit_test(a_login_that_comes_a_byte_at_a_time_is_read_once),
        cmocka_unit_test(the_longest_unsequenced_packet_is_passed_over),
        cmocka_unit_test(damaged_streams_are_judged_alike_whole_and_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
