#include <sys/mman.h>
#include <unistd.h>

#include "common/monitor/monitor.h"
#include "tests/unit/common/base/log_capture.h"
#include "tests/unit/common/channel/feed.h"

#define TEST_COUNTERS(X)                                   \
    X(messages, COUNTER, "messages", "Messages published") \
    X(waiting, GAUGE, "requests", "Requests in the queue")

enum { TEST_COUNTERS(COUNTER_INDEX) };

static struct monitor monitor;
static struct monitor_region seen;

static int enter(void **state)
{
    static const struct counter_label labels[] = {TEST_COUNTERS(COUNTER_LABEL)};
    struct error error;
    feed_enter(state);
    assert_true(folder_create(layout_monitors(&feed.site).text, &error));
    assert_true(monitor_open(&monitor, &feed.site, "sm", 3, labels, COUNT_OF(labels), &error));
    return 0;
}

static void end_process(void)
{
    if (monitor.fd >= 0) {
        munmap(monitor.region, sizeof *monitor.region);
        file_close(&monitor.fd);
    }
}

static int leave(void **state)
{
    end_process();
    return feed_leave(state);
}

#define MONITOR_TEST(test) cmocka_unit_test_setup_teardown(test, enter, leave)

/* Returns whether the process is alive. */
static bool look(void)
{
    bool is_alive = false;
    assert_true(monitor_read(&feed.site, "sm", &seen, &is_alive));
    return is_alive;
}

static void assert_nothing_shown(void)
{
    bool is_alive = true;
    assert_false(monitor_read(&feed.site, "sm", &seen, &is_alive));
    assert_false(is_alive);
}

/* Returns what was logged. */
static const char *raise_alarm(const char *subject, const char *text)
{
    log_capture_start();
    alarm_raise(&monitor, "source_down", subject, "%s", text);
    return log_capture_stop();
}

static const char *clear_alarm(const char *subject)
{
    log_capture_start();
    alarm_clear(&monitor, "source_down", subject);
    return log_capture_stop();
}

static void counters_are_shown_with_their_labels(void **state)
{
    (void)state;
    counter_add(&monitor, COUNTER_messages, 5);
    counter_add(&monitor, COUNTER_messages, 2);
    counter_set(&monitor, COUNTER_waiting, 9);
    monitor_set_ready(&monitor, 77);

    assert_true(look());
    assert_int_equal(seen.pid, getpid());
    assert_int_equal(seen.restarts, 3);
    assert_int_equal(seen.state, PROCESS_READY);
    assert_int_equal(seen.digest, 77);
    assert_int_equal(seen.counter_count, 2);
    assert_int_equal(seen.counters[0], 7);
    assert_int_equal(seen.counters[1], 9);
    assert_string_equal(seen.labels[1].name, "waiting");
    assert_string_equal(seen.labels[1].unit, "requests");
    assert_int_equal(seen.labels[1].kind, GAUGE);
}

static void a_failure_outlives_its_process(void **state)
{
    (void)state;
    monitor_set_failed(&monitor, 77, &(struct error){"the port is in use"});
    end_process();

    assert_false(look());
    assert_int_equal(seen.state, PROCESS_FAILED);
    assert_string_equal(seen.failure.text, "the port is in use");
}

static void an_alarm_is_logged_when_it_changes_and_keeps_its_start(void **state)
{
    (void)state;
    fixture_assert_contains(raise_alarm("feed", "refused"), "source_down on feed: refused");
    look();
    int64_t since_ns = seen.alarms[0].since_ns;
    assert_string_equal(raise_alarm("feed", "refused"), "");
    fixture_assert_contains(raise_alarm("feed", "silent\n\033[2J"), "silent??[2J");

    look();
    assert_string_equal(seen.alarms[0].text, "silent??[2J");
    assert_int_equal(seen.alarms[0].since_ns, since_ns);
    assert_string_equal(seen.alarms[1].name, "");

    assert_string_equal(clear_alarm("other"), "");
    fixture_assert_contains(clear_alarm("feed"), "is over");
    look();
    assert_string_equal(seen.alarms[0].name, "");
}

static void an_alarm_that_finds_no_room_is_still_logged(void **state)
{
    (void)state;
    for (int i = 0; i < MONITOR_ALARMS; i++) {
        raise_alarm(path_format("feed%d", i).text, "refused");
    }
    fixture_assert_contains(raise_alarm("extra", "refused"), "extra");

    clear_alarm("feed7");
    raise_alarm("extra", "refused");
    look();
    assert_string_equal(seen.alarms[7].subject, "extra");
}

static void a_change_that_was_cut_short_is_not_shown(void **state)
{
    (void)state;
    counter_set(&monitor, COUNTER_messages, 5);
    monitor.region->revision++;
    memset(&monitor.region->alarms[0], 'x', sizeof(struct alarm));
    end_process();

    assert_false(look());
    assert_int_equal(seen.counters[0], 5);
    assert_string_equal(seen.alarms[0].name, "");
}

static void a_deleted_file_is_put_back_as_it_was(void **state)
{
    (void)state;
    counter_set(&monitor, COUNTER_messages, 5);
    raise_alarm("feed", "refused");
    monitor_remove(&feed.site, "sm");
    assert_nothing_shown();

    monitor_restore(&monitor);
    counter_add(&monitor, COUNTER_messages, 1);

    assert_true(look());
    assert_int_equal(seen.counters[0], 6);
    assert_string_equal(seen.alarms[0].text, "refused");
}

static void a_foreign_or_short_file_shows_nothing(void **state)
{
    (void)state;
    static const size_t offsets[] = {offsetof(struct monitor_region, magic),
                                     offsetof(struct monitor_region, version),
                                     offsetof(struct monitor_region, boot)};
    uint8_t *bytes = (uint8_t *)monitor.region;
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        bytes[offsets[i]] ^= 1;
        assert_nothing_shown();
        bytes[offsets[i]] ^= 1;
        assert_true(look());
    }
    assert_int_equal(ftruncate(monitor.fd, sizeof seen - 1), 0);
    assert_nothing_shown();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MONITOR_TEST(counters_are_shown_with_their_labels),
        MONITOR_TEST(a_failure_outlives_its_process),
        MONITOR_TEST(an_alarm_is_logged_when_it_changes_and_keeps_its_start),
        MONITOR_TEST(an_alarm_that_finds_no_room_is_still_logged),
        MONITOR_TEST(a_change_that_was_cut_short_is_not_shown),
        MONITOR_TEST(a_deleted_file_is_put_back_as_it_was),
        MONITOR_TEST(a_foreign_or_short_file_shows_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
