#include "common/base/clock.h"
#include "common/config/quantity.h"
#include "ops/sim/fault_syntax.h"
#include "tests/unit/common/config/config_fixture.h"

enum { TRIALS = 100000, FIFTH = FACTOR_ONE / 5, EVERY_PART = (1 << SIM_PART_COUNT) - 1 };

static struct error error;

static struct sim_fate fate_of(const struct sim_faults *faults, enum sim_part line, uint64_t seq)
{
    return sim_faults_fate(faults, line, (struct sim_range){seq, seq});
}

static bool is_lost(const struct sim_faults *faults, enum sim_part line, uint64_t seq)
{
    return fate_of(faults, line, seq).kind == FATE_LOST;
}

static void assert_about_percent(unsigned count, unsigned percent)
{
    assert_in_range(count, TRIALS / 100 * percent - TRIALS / 200, TRIALS / 100 * percent + TRIALS / 200);
}

static void losses_are_independent_between_lines_neighbours_and_seeds(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct sim_faults faults = {.seed = seed, .loss = {FIFTH, FIFTH}};
        struct sim_faults reseeded = {.seed = seed + 1, .loss = {FIFTH, FIFTH}};
        unsigned on_a = 0;
        unsigned on_both = 0;
        unsigned in_a_row = 0;
        unsigned with_both_seeds = 0;
        for (uint64_t seq = 1; seq <= TRIALS; seq++) {
            if (is_lost(&faults, SIM_LINE_A, seq)) {
                on_a++;
                on_both += is_lost(&faults, SIM_LINE_B, seq);
                in_a_row += is_lost(&faults, SIM_LINE_A, seq + 1);
                with_both_seeds += is_lost(&reseeded, SIM_LINE_A, seq);
            }
        }
        assert_about_percent(on_a, 20);
        assert_about_percent(on_both, 4);
        assert_about_percent(in_a_row, 4);
        assert_about_percent(with_both_seeds, 4);
    }
}

static void none_and_all_mean_just_that(void **state)
{
    (void)state;
    struct sim_faults faults = {.seed = 1, .loss = {[SIM_LINE_B] = FACTOR_ONE}};
    for (uint64_t seq = 1; seq <= TRIALS; seq++) {
        struct sim_fate fate = fate_of(&faults, SIM_LINE_A, seq);
        assert_true(fate.kind == FATE_SENT && !fate.is_duplicated && fate.lateness == 0);
        assert_true(is_lost(&faults, SIM_LINE_B, seq));
    }
}

static void further_faults_leave_the_losses_as_they_were(void **state)
{
    (void)state;
    struct sim_faults plain = {.seed = 9, .loss = {FIFTH}};
    struct sim_faults busy = {.seed = 9, .loss = {FIFTH}, .duplication = FIFTH, .reordering = FACTOR_ONE / 2};
    unsigned duplicated = 0;
    unsigned by_lateness[SIM_MAX_LATENESS + 1] = {0};
    for (uint64_t seq = 1; seq <= TRIALS; seq++) {
        struct sim_fate fate = fate_of(&busy, SIM_LINE_A, seq);
        assert_int_equal(fate.kind, fate_of(&plain, SIM_LINE_A, seq).kind);
        assert_in_range(fate.lateness, 0, SIM_MAX_LATENESS);
        duplicated += fate.is_duplicated;
        by_lateness[fate.lateness]++;
    }
    assert_about_percent(duplicated, 16);
    for (size_t lateness = 1; lateness <= SIM_MAX_LATENESS; lateness++) {
        assert_about_percent(by_lateness[lateness], 10);
    }
}

static void answers_are_lost_at_their_own_rate(void **state)
{
    (void)state;
    struct sim_faults faults = {.seed = 1, .loss = {[SIM_REQUESTS] = FIFTH}};
    unsigned lost = 0;
    for (uint64_t ordinal = 0; ordinal < TRIALS; ordinal++) {
        lost += sim_faults_lose(&faults, SIM_REQUESTS, SIM_ANSWER, ordinal);
        assert_false(sim_faults_lose(&faults, SIM_LINE_A, SIM_HEARTBEAT, ordinal));
    }
    assert_about_percent(lost, 20);
}

static void a_packet_is_dropped_if_it_holds_a_chosen_message(void **state)
{
    (void)state;
    struct sim_faults faults = {.seed = 1};
    assert_true(sim_parse_drops("7,1k-1002,last", &faults, &error));
    assert_true(sim_faults_fit(&faults, (struct sim_range){1, 2000}, &error));
    for (uint64_t seq = 1; seq <= 1998; seq++) {
        bool holds_one = (seq >= 5 && seq <= 7) || (seq >= 998 && seq <= 1002) || seq == 1998;
        struct sim_fate fate = sim_faults_fate(&faults, seq % 2, (struct sim_range){seq, seq + 2});
        assert_int_equal(fate.kind, holds_one ? FATE_DROPPED : FATE_SENT);
    }
}

static void a_stated_outage_comes_once_at_its_message(void **state)
{
    (void)state;
    struct sim_faults faults = {.seed = 1};
    struct sim_outage outage;
    assert_true(sim_parse_outage("lines,for=2s,at=50", EVERY_PART, &faults, &error));
    assert_true(sim_faults_fit(&faults, (struct sim_range){1, 100}, &error));
    assert_int_equal(sim_faults_next_outage(&faults), 50);
    assert_false(sim_faults_take_outage(&faults, 49, &outage));
    assert_true(sim_faults_take_outage(&faults, 50, &outage));
    assert_int_equal(outage.parts, 1 << SIM_LINE_A | 1 << SIM_LINE_B);
    assert_int_equal(outage.length_ns, 2 * NS_PER_S);
    assert_false(sim_faults_take_outage(&faults, 100, &outage));
    assert_int_equal(sim_faults_next_outage(&faults), UINT64_MAX);
}

/* The sum of the numbers at which they begin, as seen by one who looks every `stride` messages. */
static uint64_t seeded_outages(uint64_t seed, uint64_t stride)
{
    struct sim_faults faults = {.seed = seed};
    assert_true(sim_parse_outage("soup,every=20,for=1ms", EVERY_PART, &faults, &error));
    assert_true(sim_faults_fit(&faults, (struct sim_range){1, TRIALS}, &error));
    unsigned count = 0;
    uint64_t sum = 0;
    for (uint64_t seq = stride; seq <= TRIALS; seq += stride) {
        for (struct sim_outage outage; sim_faults_take_outage(&faults, seq, &outage); count++) {
            sum += outage.at_seq;
        }
    }
    assert_about_percent(count, 5);
    return sum;
}

static void seeded_outages_follow_from_the_seed_alone(void **state)
{
    (void)state;
    assert_int_equal(seeded_outages(1, 1), seeded_outages(1, 1000));
    assert_int_not_equal(seeded_outages(1, 1), seeded_outages(2, 1));
}

static void assert_outage_refused(const char *text, const char *cause)
{
    struct sim_faults faults = {.seed = 1};
    assert_false(sim_parse_outage(text, 1 << SIM_LINE_A, &faults, &error) &&
                 sim_faults_fit(&faults, (struct sim_range){10, 100}, &error));
    fixture_assert_contains(error.text, cause);
}

static void a_wrong_outage_is_refused_with_its_cause(void **state)
{
    (void)state;
    assert_outage_refused("", "is not a, b, lines");
    assert_outage_refused("soup,at=10,for=1s", "without --soup");
    assert_outage_refused("a,for=1s", "at=N or every=N");
    assert_outage_refused("a,at=10", "how long it lasts");
    assert_outage_refused("a,at=10,every=5,for=1s", "unexpected 'every'");
    assert_outage_refused("a,at,for=1s", "unexpected 'at'");
    assert_outage_refused("a,at=10,for=5", "with its unit");
    assert_outage_refused("a,every=0,for=1s", "outside");
    assert_outage_refused("a,at=9,for=1s", "not among those to be sent, 10 to 100");
}

static void the_lists_of_faults_are_bounded(void **state)
{
    (void)state;
    struct sim_faults faults = {.seed = 1};
    while (sim_parse_drops("1", &faults, &error)) {
    }
    while (sim_parse_outage("a,at=1,for=1s", EVERY_PART, &faults, &error)) {
    }
    assert_int_equal(faults.drop_count, SIM_MAX_DROPS);
    assert_int_equal(faults.outage_count, SIM_MAX_OUTAGES);
}

static void the_mix_is_mostly_small_packets(void **state)
{
    (void)state;
    unsigned total = 0;
    for (uint64_t seq = 1; seq <= TRIALS; seq++) {
        uint16_t count = sim_mixed_count(1, SIM_LINE_A, seq);
        assert_in_range(count, 1, 40);
        total += count;
    }
    assert_in_range(total, TRIALS * 27 / 10, TRIALS * 29 / 10);
}

static void a_share_is_a_percentage_or_a_fraction_below_one(void **state)
{
    (void)state;
    const struct quantity_range range = {QUANTITY_SHARE, 0, FACTOR_ONE};
    static const char *const fifths[] = {"20%", "20 %", "20.0%", "0.2", ".2", "0.200", NULL};
    static const char *const refused[] = {"20", "1", "1.0", "101%", "-1%", "%", "0,2", "0.00001%", NULL};
    uint64_t share = 0;
    for (const char *const *text = fifths; *text != NULL; text++) {
        assert_true(quantity_parse(*text, range, &share, &error));
        assert_int_equal(share, FIFTH);
    }
    for (const char *const *text = refused; *text != NULL; text++) {
        assert_false(quantity_parse(*text, range, &share, &error));
    }
    assert_true(quantity_parse("0", range, &share, &error) && share == 0);
    assert_true(quantity_parse("100%", range, &share, &error) && share == FACTOR_ONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(losses_are_independent_between_lines_neighbours_and_seeds),
        cmocka_unit_test(none_and_all_mean_just_that),
        cmocka_unit_test(further_faults_leave_the_losses_as_they_were),
        cmocka_unit_test(answers_are_lost_at_their_own_rate),
        cmocka_unit_test(a_packet_is_dropped_if_it_holds_a_chosen_message),
        cmocka_unit_test(a_stated_outage_comes_once_at_its_message),
        cmocka_unit_test(seeded_outages_follow_from_the_seed_alone),
        cmocka_unit_test(a_wrong_outage_is_refused_with_its_cause),
        cmocka_unit_test(the_lists_of_faults_are_bounded),
        cmocka_unit_test(the_mix_is_mostly_small_packets),
        cmocka_unit_test(a_share_is_a_percentage_or_a_fraction_below_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
