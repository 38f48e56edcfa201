#include "fss/age_clock.h"
#include "fss/shelf.h"
#include "tests/unit/fss/store_fixture.h"

static const int64_t hour_ns = 3600 * NS_PER_S;

/* Four segments of two pages, written at hours 1 to 4. */
static struct shelf make_shelf(void)
{
    struct shelf shelf = {.count = 0};
    for (int i = 1; i <= 4; i++) {
        shelf_note_write(&shelf, position_of(1, i), 100, (i - 1) * hour_ns);
        shelf_note_write(&shelf, position_of(1, i), DISK_PAGE_SIZE + 1, i * hour_ns);
    }
    return shelf;
}

static void by_default_nothing_expires_or_closes_early(void **state)
{
    (void)state;
    struct shelf shelf = make_shelf();
    struct store_config config = {.persist = true};
    assert_int_equal(shelf_count_expired(&shelf, &config, INT64_MAX), 0);
    assert_false(shelf_last_is_due_to_close(&shelf, &config, INT64_MAX));
    assert_int_equal(shelf_segment_limit(&config), LARGEST_SEGMENT);
    shelf_fini(&shelf);
}

static void a_segment_expires_with_its_last_message(void **state)
{
    (void)state;
    struct shelf shelf = make_shelf();
    struct store_config config = {.retain_ns = 16 * hour_ns};
    assert_int_equal(shelf_count_expired(&shelf, &config, 18 * hour_ns - 1), 1);
    assert_int_equal(shelf_count_expired(&shelf, &config, 18 * hour_ns), 2);
    assert_int_equal(shelf_count_expired(&shelf, &config, 20 * hour_ns), 4);
    assert_false(shelf_last_is_due_to_close(&shelf, &config, 5 * hour_ns - 1));
    assert_true(shelf_last_is_due_to_close(&shelf, &config, 5 * hour_ns));
    shelf_fini(&shelf);
}

static void the_oldest_go_until_the_rest_fits(void **state)
{
    (void)state;
    struct shelf shelf = make_shelf();
    struct store_config config = {.retain_size = UINT64_C(5) * DISK_PAGE_SIZE};
    assert_int_equal(shelf_count_expired(&shelf, &config, 0), 2);

    shelf_resize(&shelf, shelf_find(&shelf, position_of(1, 3)), 1);
    assert_int_equal(shelf_count_expired(&shelf, &config, 0), 1);

    shelf_drop_before(&shelf, position_of(1, 2));
    assert_int_equal(shelf_count_expired(&shelf, &config, 0), 0);
    assert_null(shelf_find(&shelf, position_of(1, 1)));
    shelf_fini(&shelf);
}

static int64_t age_when_the_wall_clock_is_off_by(int64_t step_ns)
{
    struct shelf shelf;
    struct error error;
    assert_true(shelf_load(&shelf, stored.store.folder.text, 0, clock_wall_ns() + step_ns, &error));
    int64_t age_ns = -shelf.segments[0].written_ns;
    shelf_fini(&shelf);
    return age_ns;
}

static void a_segment_from_the_future_starts_to_age_when_it_is_found(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    feed_start("day");
    stored_catch_up();
    assert_in_range(age_when_the_wall_clock_is_off_by(hour_ns), hour_ns, 2 * hour_ns);
    assert_int_equal(age_when_the_wall_clock_is_off_by(-hour_ns), 0);
}

static void a_step_forward_does_not_count_until_a_clean_stop(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    assert_int_equal(age_clock_anchor(&feed.site, 5 * hour_ns), 5 * hour_ns);
    assert_int_equal(age_clock_anchor(&feed.site, 9 * hour_ns), 5 * hour_ns);
    assert_int_equal(age_clock_anchor(&feed.site, hour_ns), hour_ns);
    age_clock_release(&feed.site);
    assert_int_equal(age_clock_anchor(&feed.site, 9 * hour_ns), 9 * hour_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(by_default_nothing_expires_or_closes_early),
        STORE_TEST(a_segment_expires_with_its_last_message),
        STORE_TEST(the_oldest_go_until_the_rest_fits),
        STORE_TEST(a_segment_from_the_future_starts_to_age_when_it_is_found),
        STORE_TEST(a_step_forward_does_not_count_until_a_clean_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
