#include <fcntl.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/base/clock.h"
#include "ops/commands.h"
#include "ops/sim/day.h"
#include "tests/unit/common/schema/samples.h"

#define SIM(...) fixture_finish(fixture_start(command_sim, (const char *[]){"sim", __VA_ARGS__, NULL}))

/* A plain model of an exchange, which shares nothing with the simulator's. */
struct order {
    uint64_t ref;
    uint64_t price;
    uint64_t shares;
    char side;
};

struct listing {
    const uint8_t *name;
    bool is_trading;
    size_t message_count;
    size_t order_count;
    struct order *orders; /* oldest first */
};

struct audit {
    size_t count;
    size_t type_counts[SCHEMA_TYPE_COUNT];
    char events[8];
    size_t resting_count;
    size_t busiest_count;
    uint64_t last_ref;
    uint64_t time_ns;
    struct listing listings[UINT16_MAX + 1];
};

static struct audit audit;

static const uint8_t *bytes_of(const uint8_t *message, const char *name)
{
    const struct field *field = field_find(&itch50_schema.types[message[0]], name);
    return field != NULL ? message + field->offset : NULL;
}

static uint64_t number_of(const uint8_t *message, const char *name)
{
    return field_number(field_find(&itch50_schema.types[message[0]], name), message);
}

static void rest_order(struct listing *listing, const uint8_t *message, const char *ref_name, char side)
{
    struct order order = {number_of(message, ref_name), number_of(message, "price"),
                          number_of(message, "shares"), side};
    assert_true(listing->is_trading && order.ref > audit.last_ref && order.shares > 0 && order.price > 0);
    audit.last_ref = order.ref;
    for (size_t i = 0; i < listing->order_count; i++) {
        const struct order *other = &listing->orders[i];
        REQUIRE(other->side == side ||
                (side == 'B' ? order.price < other->price : order.price > other->price));
    }
    listing->orders = memory_resize(listing->orders, listing->order_count + 1, sizeof order);
    listing->orders[listing->order_count++] = order;
}

static void assert_first_in_line(const struct listing *listing, const struct order *order)
{
    for (const struct order *other = listing->orders; other < listing->orders + listing->order_count;
         other++) {
        bool is_better = order->side == 'B' ? other->price > order->price : other->price < order->price;
        REQUIRE(other->side != order->side ||
                !(is_better || (other->price == order->price && other < order)));
    }
}

static void reduce_order(struct listing *listing, const uint8_t *message)
{
    uint64_t ref = number_of(message, "order_ref");
    struct order *order = listing->orders + listing->order_count;
    do {
        REQUIRE(order != listing->orders);
    } while ((--order)->ref != ref);
    if (message[0] == 'E' || message[0] == 'C') {
        assert_first_in_line(listing, order);
    }
    uint64_t shares = message[0] == 'D' || message[0] == 'U' ? order->shares : number_of(message, "shares");
    assert_in_range(shares, 1, order->shares);
    order->shares -= shares;
    char side = order->side;
    if (order->shares == 0) {
        memmove(order, order + 1, (size_t)(listing->orders + --listing->order_count - order) * sizeof *order);
    }
    if (message[0] == 'U') {
        rest_order(listing, message, "new_order_ref", side);
    }
}

static void audit_message(const uint8_t *message)
{
    uint64_t locate = number_of(message, "locate");
    struct listing *listing = &audit.listings[locate];
    const uint8_t *name = bytes_of(message, "symbol");
    assert_in_range(number_of(message, "time"), audit.time_ns + 1, 24 * NS_PER_S * 3600);
    audit.time_ns = number_of(message, "time");
    listing->message_count++;
    if (message[0] == 'S') {
        assert_true(audit.type_counts['S'] < sizeof audit.events - 1);
        audit.events[audit.type_counts['S']] = (char)*bytes_of(message, "event");
    } else if (message[0] == 'R') {
        assert_int_equal(locate, audit.type_counts['R'] + 1);
        assert_true(locate == 1 || memcmp(listing[-1].name, name, 8) < 0);
        listing->name = name;
    } else if (name != NULL) {
        assert_memory_equal(name, listing->name, 8);
    }
    if (message[0] == 'H') {
        listing->is_trading = *bytes_of(message, "state") == 'T';
    } else if (strchr("AF", message[0]) != NULL) {
        rest_order(listing, message, "order_ref", (char)*bytes_of(message, "side"));
    } else if (strchr("ECXDU", message[0]) != NULL) {
        reduce_order(listing, message);
    }
    audit.type_counts[message[0]]++;
    audit.count++;
}

static struct sample simulate(struct sim_settings settings)
{
    int fd = sample_to_file((struct sample){0});
    assert_true(sim_day_write(fd, settings));
    return sample_from_file(fd);
}

/* Takes the day, and leaves its figures in `audit`. */
static void audit_day(struct sample day)
{
    memset(&audit, 0, sizeof audit);
    size_t at = 0;
    for (; at < day.size; at += 2 + (size_t)load_be16(day.bytes + at)) {
        assert_non_null(schema_type_of(&itch50_schema, day.bytes + at + 2, load_be16(day.bytes + at)));
        audit_message(day.bytes + at + 2);
    }
    assert_int_equal(at, day.size);
    for (size_t locate = 1; locate <= audit.type_counts['R']; locate++) {
        struct listing *listing = &audit.listings[locate];
        audit.resting_count += listing->order_count;
        if (listing->message_count > audit.busiest_count) {
            audit.busiest_count = listing->message_count;
        }
        free(listing->orders);
    }
    sample_free(&day);
}

static void a_day_has_the_real_mix_and_skew(void **state)
{
    (void)state;
    enum { COUNT = 300000, PER_MILLE = COUNT / 1000 };
    static const struct {
        uint8_t type;
        size_t least;
        size_t most;
    } shares[] = {{'A', 430, 475}, {'D', 385, 430}, {'U', 77, 85}, {'E', 18, 23},
                  {'I', 13, 17},   {'X', 8, 12},    {'F', 4, 8},   {'P', 3, 7}};
    audit_day(simulate((struct sim_settings){COUNT, 300, 1}));
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        assert_in_range(audit.type_counts[shares[i].type] / PER_MILLE, shares[i].least, shares[i].most);
    }
    assert_int_equal(audit.type_counts['Q'], 2 * 300);
    assert_in_range(audit.resting_count, COUNT / 15 - 200, COUNT / 15 + 200);
    assert_true(audit.busiest_count > 10 * COUNT / 300);
}

static void any_size_gives_a_consistent_day_of_exactly_that_size(void **state)
{
    (void)state;
    struct random random = {1};
    for (uint32_t round = 0; round < 100; round++) {
        uint64_t messages = round < 40 ? round + 1 : 8 + random_below(&random, 2U << round % 15);
        uint32_t room = sim_day_max_symbols(messages);
        uint32_t symbols = 1 + random_below(&random, round % 2 == 0 || room < 3 ? room : 3);
        audit_day(simulate((struct sim_settings){messages, symbols, random_next(&random)}));
        assert_int_equal(audit.count, messages);
        if (messages >= 8) {
            assert_string_equal(audit.events, "OSQMEC");
            assert_int_equal(audit.type_counts['R'], symbols);
        }
    }
}

static void every_locate_code_can_be_used(void **state)
{
    (void)state;
    audit_day(simulate((struct sim_settings){150000, UINT16_MAX, 1}));
    assert_int_equal(audit.type_counts['R'], UINT16_MAX);
}

static uint64_t hash_of(struct sample day)
{
    uint64_t hash = XXH64(day.bytes, day.size, 0);
    sample_free(&day);
    return hash;
}

static struct sample written(const char *name)
{
    return sample_from_file(open(name, O_RDONLY | O_CLOEXEC));
}

static void the_seed_alone_decides_the_bytes(void **state)
{
    (void)state;
    uint64_t expected = hash_of(simulate((struct sim_settings){20000, 50, 7}));
    assert_int_not_equal(hash_of(simulate((struct sim_settings){20000, 50, 8})), expected);
    assert_int_equal(SIM("--messages", "30000", "-o", "day").exit_code, EXIT_OK);
    assert_int_equal(SIM("--messages", "20k", "--symbols", "50", "--seed", "7", "-o", "day").exit_code,
                     EXIT_OK);
    assert_int_equal(hash_of(written("day")), expected);
    assert_int_equal(SIM("--messages", "20000", "--symbols", "50", "--seed", "7", "-o", "-").exit_code,
                     EXIT_OK);
    assert_int_equal(hash_of(written("stdout")), expected);
}

static void assert_ends(struct fixture_result result, int exit_code, const char *text)
{
    assert_int_equal(result.exit_code, exit_code);
    fixture_assert_contains(result.err.text, text);
}

static void too_many_symbols_for_the_day_are_a_warning(void **state)
{
    (void)state;
    assert_ends(SIM("--messages", "100", "--symbols", "500"), EXIT_OK, "only 47 of the 500 symbols");
    audit_day(written("stdout"));
    assert_int_equal(audit.count, 100);
}

static void wrong_usage_exits_2_and_creates_nothing(void **state)
{
    (void)state;
    assert_ends(SIM("--messages", "-5", "-o", "day"), EXIT_USAGE, "--messages");
    assert_ends(SIM("--symbols", "0", "-o", "day"), EXIT_USAGE, "--symbols");
    assert_ends(SIM("--symbols", "65536", "-o", "day"), EXIT_USAGE, "--symbols");
    assert_ends(SIM("--seed", "x", "-o", "day"), EXIT_USAGE, "--seed");
    assert_int_equal(access("day", F_OK), -1);
}

static void a_terminal_gets_no_binary(void **state)
{
    (void)state;
    int master = -1;
    int terminal = -1;
    assert_int_equal(openpty(&master, &terminal, NULL, NULL, NULL), 0);
    assert_int_equal(symlink(ttyname(terminal), "stdout"), 0);
    pid_t child = fixture_start(command_sim, (const char *[]){"sim", "--messages", "10", NULL});
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), EXIT_USAGE);
    fixture_assert_contains(fixture_read("stderr").text, "give -o FILE");
    close(terminal);
    close(master);
}

static void a_failed_write_exits_1_at_once(void **state)
{
    (void)state;
    assert_ends(SIM("--messages", "10", "-o", "/dev/full"), EXIT_FAILED, "No space left on device");
    assert_ends(SIM("--messages", "1000000000000", "-o", "/dev/full"), EXIT_FAILED,
                "No space left on device");
    assert_ends(SIM("-o", "missing/day"), EXIT_FAILED, "cannot create missing/day");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_day_has_the_real_mix_and_skew),
        cmocka_unit_test(any_size_gives_a_consistent_day_of_exactly_that_size),
        cmocka_unit_test(every_locate_code_can_be_used),
        FIXTURE_TEST(the_seed_alone_decides_the_bytes),
        FIXTURE_TEST(too_many_symbols_for_the_day_are_a_warning),
        FIXTURE_TEST(wrong_usage_exits_2_and_creates_nothing),
        FIXTURE_TEST(a_terminal_gets_no_binary),
        FIXTURE_TEST(a_failed_write_exits_1_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
