#include "fss/disk.h"
#include "tests/unit/common/channel/feed.h"

#define MIB (UINT64_C(1) << 20)

static void the_alarm_comes_before_storing_stops_on_any_disk(void **state)
{
    (void)state;
    for (uint64_t size = MIB; size < MIB << 32; size *= 2) {
        for (uint64_t setting = 0; setting <= MIB; setting += MIB) {
            uint64_t mark = disk_low_mark((struct disk){size, size}, setting);
            assert_true(mark <= size || setting != 0);
            assert_true(disk_room((struct disk){size, mark}) >= mark / 2);
        }
        assert_int_equal(disk_room((struct disk){size, 4096}), 0);
    }
}

static void the_automatic_mark_is_a_fifth_up_to_a_limit(void **state)
{
    (void)state;
    assert_int_equal(disk_low_mark((struct disk){100 * MIB, 0}, 0), 20 * MIB);
    assert_int_equal(disk_low_mark((struct disk){MIB << 30, 0}, 0), 20 * MIB << 10);
    assert_int_equal(disk_low_mark((struct disk){MIB << 30, 0}, 500 * MIB), 500 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_alarm_comes_before_storing_stops_on_any_disk),
        cmocka_unit_test(the_automatic_mark_is_a_fifth_up_to_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
