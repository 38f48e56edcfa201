#include "common/base/memory.h"
#include "common/base/random.h"
#include "rax/queue.h"
#include "tests/unit/common/config/config_fixture.h"

/* Each letter is a request by the asker of that name. */
static void add(struct queue *queue, const char *requests)
{
    for (const char *request = requests; *request != '\0'; request++) {
        queue_add(queue, *request, (void *)request);
    }
}

static void assert_takes(struct queue *queue, const char *askers)
{
    for (const char *asker = askers; *asker != '\0'; asker++) {
        const char *request = queue_take(queue);
        REQUIRE(request != NULL);
        assert_int_equal(*request, *asker);
    }
}

static void askers_take_turns(void **state)
{
    (void)state;
    struct queue queue = {NULL};
    add(&queue, "aaaabbc");
    assert_int_equal(queue.length, 7);
    assert_takes(&queue, "abcabaa");
    assert_int_equal(queue.length, 0);
    assert_null(queue_take(&queue));
}

static void a_latecomer_waits_for_one_request_of_a_busy_asker(void **state)
{
    (void)state;
    struct queue queue = {NULL};
    add(&queue, "aaaaaaa");
    assert_takes(&queue, "aaa");
    add(&queue, "bbb");
    assert_takes(&queue, "abababa");
}

enum { ASKERS = 5, REQUESTS = 1000 };

struct asker {
    size_t added;
    size_t taken;
    size_t passed_over; /* since it was last served, or began to wait */
    char requests[REQUESTS];
};

static void take_and_check(struct queue *queue, struct asker *askers)
{
    const char *request = queue_take(queue);
    int served = 0;
    for (struct asker *asker = askers; asker < askers + ASKERS; asker++) {
        if (asker->taken < asker->added && request == &asker->requests[asker->taken]) {
            asker->taken++;
            asker->passed_over = 0;
            served++;
        } else if (asker->taken < asker->added) {
            /* The rest of one turn, and the start of the next. */
            assert_true(++asker->passed_over <= 2 * (ASKERS - 1));
        }
    }
    assert_int_equal(served, 1);
}

static void each_asker_is_served_in_order_and_none_starves(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct random random = {seed};
        struct queue queue = {NULL};
        struct asker askers[ASKERS] = {{0}};
        for (int added = 0; added < REQUESTS || queue.length > 0;) {
            if (added < REQUESTS && (queue.length == 0 || random_below(&random, 100) < 55)) {
                uint32_t who = random_below(&random, 1 + random_below(&random, ASKERS));
                queue_add(&queue, who, &askers[who].requests[askers[who].added++]);
                added++;
            } else {
                take_and_check(&queue, askers);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(askers_take_turns),
        cmocka_unit_test(a_latecomer_waits_for_one_request_of_a_busy_asker),
        cmocka_unit_test(each_asker_is_served_in_order_and_none_starves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
