#include "fda/mold/request_queue.h"
#include "tests/unit/fda/mold/mold_fixture.h"

#define QUEUE_TEST(test) cmocka_unit_test_setup_teardown(test, enter, leave)

enum { RATE = 1000, BURST = RATE * (int64_t)REQUEST_BURST_NS / NS_PER_S + 1, EPOCH = 1, NONE = 0 };

static struct request_queue queue;
static int64_t now_ns;

static int enter(void **state)
{
    (void)state;
    queue = (struct request_queue){.rate = RATE};
    now_ns = START_NS;
    return 0;
}

static int leave(void **state)
{
    (void)state;
    request_queue_fini(&queue);
    return 0;
}

/* Each request comes from another port. */
static bool add(uint32_t host, uint64_t seq)
{
    struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = {host}, .sin_port = (uint16_t)seq};
    return request_queue_add(&queue,
                             &(struct request){.wanted.seq = seq, .from.v4 = from, .recv_ns = now_ns});
}

/* Returns the number that was asked for. */
static uint64_t serve(uint64_t epoch)
{
    bool is_due = request_queue_due_ns(&queue, epoch) <= now_ns;
    struct request *request = request_queue_next(&queue, epoch, now_ns);
    assert_int_equal(request != NULL, is_due);
    if (request == NULL) {
        return NONE;
    }
    uint64_t seq = request->wanted.seq;
    request_queue_finish(&queue, request, now_ns);
    return seq;
}

static void a_fast_requester_is_slowed_and_then_shed(void **state)
{
    (void)state;
    for (uint64_t seq = 1; seq <= MOST_WAITING_REQUESTS; seq++) {
        assert_true(add(1, seq));
    }
    assert_false(add(1, 999));

    for (uint64_t seq = 1; seq <= MOST_WAITING_REQUESTS; seq++) {
        if (seq > BURST) {
            assert_int_equal(serve(EPOCH), NONE);
            now_ns += NS_PER_S / RATE;
        }
        assert_int_equal(serve(EPOCH), seq);
    }
    assert_int_equal(request_queue_due_ns(&queue, EPOCH), DUE_NEVER);
}

static void requesters_take_turns(void **state)
{
    (void)state;
    for (uint64_t seq = 1; seq <= 100; seq++) {
        add(1, seq);
    }
    assert_int_equal(serve(EPOCH), 1);
    add(2, 501);
    add(2, 502);

    const uint64_t order[] = {501, 2, 502, 3, 4};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        assert_int_equal(serve(EPOCH), order[i]);
    }
}

static void a_request_that_must_wait_lets_later_ones_pass(void **state)
{
    (void)state;
    add(1, 1);
    add(1, 2);

    request_queue_next(&queue, EPOCH, now_ns)->tried_epoch = EPOCH;

    assert_int_equal(serve(EPOCH), 2);
    assert_int_equal(serve(EPOCH), NONE);
    assert_int_equal(serve(EPOCH + 1), 1);
}

static void old_requests_expire(void **state)
{
    (void)state;
    add(1, 1);
    add(2, 2);
    now_ns += REQUEST_LIFE_NS;
    add(1, 3);

    assert_int_equal(request_queue_expire(&queue, now_ns), 0);
    assert_int_equal(request_queue_expire(&queue, now_ns + 1), 2);
    assert_int_equal(serve(EPOCH), 3);
    assert_int_equal(serve(EPOCH), NONE);
}

static void a_requester_is_forgotten_only_once_it_owes_nothing(void **state)
{
    (void)state;
    for (uint32_t host = 1; host <= MOST_REQUESTERS; host++) {
        assert_true(add(host, host));
        assert_int_equal(serve(EPOCH), host);
    }

    assert_false(add(999, 1));
    now_ns += NS_PER_S / RATE;
    assert_true(add(999, 1));
}

static void no_address_exceeds_the_rate_however_they_ask(void **state)
{
    (void)state;
    enum { HOSTS = 300, FLOODING_HOSTS = 3 };
    struct random random = {1};
    uint64_t answers[HOSTS + 1] = {0};
    uint64_t unanswered = 0;
    for (; now_ns < START_NS + NS_PER_S; now_ns += random_below(&random, 100 * NS_PER_US)) {
        uint32_t host = 1 + random_below(&random, random_below(&random, 2) ? FLOODING_HOSTS : HOSTS);
        assert_true(add(host, host) || host <= FLOODING_HOSTS);
        unanswered += host > FLOODING_HOSTS;
        for (uint64_t served; (served = serve(EPOCH)) != NONE;) {
            assert_true(++answers[served] <= BURST + (uint64_t)(now_ns - START_NS) * RATE / NS_PER_S);
            unanswered -= served > FLOODING_HOSTS;
        }
        assert_int_equal(unanswered, 0);
    }
    assert_true(answers[1] >= RATE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        QUEUE_TEST(a_fast_requester_is_slowed_and_then_shed),
        QUEUE_TEST(requesters_take_turns),
        QUEUE_TEST(a_request_that_must_wait_lets_later_ones_pass),
        QUEUE_TEST(old_requests_expire),
        QUEUE_TEST(a_requester_is_forgotten_only_once_it_owes_nothing),
        QUEUE_TEST(no_address_exceeds_the_rate_however_they_ask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
