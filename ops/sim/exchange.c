#include "ops/sim/exchange.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/base/command.h"
#include "common/base/memory.h"
#include "common/daemon/loop.h"
#include "ops/sim/line.h"
#include "ops/sim/load.h"
#include "ops/sim/requests.h"
#include "ops/sim/soup_server.h"

/* Few enough that the lines stay close together, and that requests do not wait long. */
enum { MESSAGES_PER_STEP = 1024 };

enum phase { BEFORE_FIRST_MESSAGE, SENDING, BEFORE_END, LINGERING };

struct exchange {
    struct sim_plan *plan;
    struct sim_session session;
    struct sim_line *lines[SIM_LINE_COUNT]; /* these and the servers are NULL where not wanted */
    struct sim_requests *requests;
    struct sim_soup *soup;
    struct timer *step;
    enum phase phase;
    int64_t phase_end_ns;
    bool is_held_up; /* by a line whose socket is full */
    uint64_t first_seq;
    int64_t first_ns;
    int64_t latest_ns;
    uint64_t outage_count;
};

/* Moves the present on, as far as the limits let it. */
static struct binary_file_batch pass_messages(struct sim_session *session, struct binary_file_limits limits)
{
    struct binary_file_batch batch = {.next_time_ns = SCHEMA_NO_TIME};
    bool has_time_limit = limits.through_ns != INT64_MAX;
    const uint8_t *frame = NULL;
    while (batch.count < limits.count && (frame = sim_reader_peek(&session->present)) != NULL) {
        int64_t time_ns = has_time_limit ? sim_time_of(session->plan->schema, frame) : SCHEMA_NO_TIME;
        if (time_ns > limits.through_ns) {
            batch.next_time_ns = time_ns;
            break;
        }
        sim_reader_skip(&session->present);
        batch.count++;
    }
    return batch;
}

static void begin_outage(struct exchange *exchange, const struct sim_outage *outage, int64_t now_ns)
{
    int64_t *down_until_ns = exchange->session.down_until_ns;
    for (enum sim_part part = 0; part < SIM_PART_COUNT; part++) {
        if ((outage->parts & 1U << part) != 0) {
            down_until_ns[part] = MAX(down_until_ns[part], now_ns + outage->length_ns);
        }
    }
    if ((outage->parts & 1U << SIM_SOUP) != 0) {
        sim_soup_cut(exchange->soup);
    }
    exchange->outage_count++;
}

/* Returns how long to wait. A step stops short of an outage, so that all before it is sent. */
static int64_t release_messages(struct exchange *exchange, int64_t now_ns)
{
    struct sim_plan *plan = exchange->plan;
    struct sim_session *session = &exchange->session;
    uint64_t before_outage = sim_faults_next_outage(&plan->faults) - session->present.seq;
    struct binary_file_limits limits = pace_allow(&plan->pace, now_ns);
    limits.count = MIN(limits.count, MESSAGES_PER_STEP);
    limits.count = MIN(limits.count, MAX(before_outage, 1));
    struct binary_file_batch batch = pass_messages(session, limits);
    for (struct sim_outage outage;
         sim_faults_take_outage(&plan->faults, session->present.seq - 1, &outage);) {
        begin_outage(exchange, &outage, now_ns);
    }
    exchange->latest_ns = now_ns;
    return pace_note(&plan->pace, &batch, now_ns);
}

/* So that an outage at the end of the day does not use up the time in which clients can recover. */
static int64_t end_of_outages_ns(const struct sim_session *session, int64_t now_ns)
{
    int64_t end_ns = now_ns;
    for (enum sim_part part = 0; part < SIM_PART_COUNT; part++) {
        if (session->down_until_ns[part] < SIM_FOREVER_NS) {
            end_ns = MAX(end_ns, session->down_until_ns[part]);
        }
    }
    return end_ns;
}

static void end_phase(struct exchange *exchange, int64_t now_ns)
{
    switch (exchange->phase) {
    case BEFORE_FIRST_MESSAGE:
        exchange->phase = SENDING;
        exchange->first_ns = now_ns;
        exchange->latest_ns = now_ns;
        break;
    case SENDING:
        exchange->phase = BEFORE_END;
        exchange->phase_end_ns = now_ns + exchange->plan->end_delay_ns;
        break;
    case BEFORE_END:
        exchange->phase = LINGERING;
        exchange->phase_end_ns = end_of_outages_ns(&exchange->session, now_ns) + exchange->plan->linger_ns;
        exchange->session.has_ended = true;
        fprintf(stderr, "session %s has ended\n", exchange->plan->session);
        break;
    case LINGERING:
        loop_stop();
        break;
    }
}

static bool has_more_messages(const struct sim_session *session)
{
    return session->present.seq <= session->tape.count;
}

/* Returns how long to wait. */
static int64_t move_on(struct exchange *exchange, int64_t now_ns)
{
    if (exchange->phase == SENDING && has_more_messages(&exchange->session)) {
        int64_t wait_ns = release_messages(exchange, now_ns);
        return has_more_messages(&exchange->session) ? wait_ns : 0;
    }
    if (exchange->phase != SENDING && now_ns < exchange->phase_end_ns) {
        return exchange->phase_end_ns - now_ns;
    }
    end_phase(exchange, now_ns);
    return 0;
}

static void on_step(void *context)
{
    struct exchange *exchange = context;
    int64_t now_ns = clock_monotonic_ns();
    int64_t wait_ns = exchange->is_held_up ? 0 : move_on(exchange, now_ns);
    exchange->is_held_up = false;
    for (size_t i = 0; i < SIM_LINE_COUNT && exchange->lines[i] != NULL; i++) {
        exchange->is_held_up |= !sim_line_follow(exchange->lines[i], now_ns);
    }
    if (exchange->soup != NULL) {
        sim_soup_follow(exchange->soup);
    }
    timer_start(exchange->step, exchange->is_held_up ? NS_PER_MS : wait_ns);
}

static void on_stop(void *context)
{
    (void)context;
    loop_stop();
}

static void on_impatience(void *context)
{
    struct exchange *exchange = context;
    exchange->phase_end_ns = 0;
    timer_start(exchange->step, 0);
}

static bool open_sockets(struct exchange *exchange, struct error *error)
{
    const struct sim_plan *plan = exchange->plan;
    const struct sim_session *session = &exchange->session;
    for (enum sim_part part = SIM_LINE_A; part <= SIM_LINE_B && plan->lines[part].is_wanted; part++) {
        exchange->lines[part] = sim_line_open(session, part, error);
        if (exchange->lines[part] == NULL) {
            return sim_option_blame(part == SIM_LINE_A ? OPTION_MOLD : OPTION_MOLD_B, error);
        }
    }
    if (plan->requests.is_wanted && (exchange->requests = sim_requests_open(session, error)) == NULL) {
        return sim_option_blame(OPTION_REQUESTS, error);
    }
    if (plan->soup.is_wanted && (exchange->soup = sim_soup_open(session, error)) == NULL) {
        return sim_option_blame(OPTION_SOUP, error);
    }
    return sim_neighbours_find(&exchange->session.neighbours, error);
}

static bool find_start(struct exchange *exchange, struct error *error)
{
    struct sim_plan *plan = exchange->plan;
    struct sim_session *session = &exchange->session;
    sim_reader_init(&session->present, &session->tape);
    sim_reader_seek(&session->present, MIN(plan->from_seq, session->tape.count + 1));
    if (plan->from_time_ns > 0) {
        pass_messages(session,
                      (struct binary_file_limits){.count = UINT64_MAX, .through_ns = plan->from_time_ns - 1});
    }
    if (!has_more_messages(session)) {
        return error_set(error, "--from: the day ends before that, with message %" PRIu64,
                         session->tape.count);
    }
    exchange->first_seq = session->present.seq;
    return sim_faults_fit(&plan->faults, (struct sim_range){exchange->first_seq, session->tape.count}, error);
}

static void report(const struct exchange *exchange)
{
    fprintf(stderr, "session %s: %" PRIu64 " messages in %.3f s, %" PRIu64 " outages\n",
            exchange->plan->session, exchange->session.present.seq - exchange->first_seq,
            (double)(exchange->latest_ns - exchange->first_ns) / NS_PER_S, exchange->outage_count);
    for (size_t i = 0; i < SIM_LINE_COUNT && exchange->lines[i] != NULL; i++) {
        sim_line_report(exchange->lines[i]);
    }
    if (exchange->requests != NULL) {
        sim_requests_report(exchange->requests);
    }
    if (exchange->soup != NULL) {
        sim_soup_report(exchange->soup);
    }
}

static void serve(struct exchange *exchange)
{
    signal(SIGPIPE, SIG_IGN);
    loop_on_signal(SIGTERM, on_stop, NULL);
    loop_on_signal(SIGINT, on_stop, NULL);
    loop_on_signal(SIGUSR1, on_impatience, exchange);
    for (size_t i = 0; i < SIM_LINE_COUNT && exchange->lines[i] != NULL; i++) {
        sim_line_start(exchange->lines[i]);
    }
    fprintf(stderr, "session %s has messages 1 to %" PRIu64 ", and starts at %" PRIu64 "\n",
            exchange->plan->session, exchange->session.tape.count, exchange->first_seq);
    puts("ready");
    fflush(stdout);
    exchange->phase_end_ns = clock_monotonic_ns() + exchange->plan->delay_ns;
    exchange->step = timer_open(on_step, exchange);
    timer_start(exchange->step, 0);
    loop_run();
    report(exchange);
}

static void close_exchange(struct exchange *exchange)
{
    for (size_t i = 0; i < SIM_LINE_COUNT && exchange->lines[i] != NULL; i++) {
        sim_line_close(exchange->lines[i]);
    }
    if (exchange->requests != NULL) {
        sim_requests_close(exchange->requests);
    }
    if (exchange->soup != NULL) {
        sim_soup_close(exchange->soup);
    }
    sim_tape_close(&exchange->session.tape);
}

int sim_exchange_run(struct sim_plan *plan)
{
    struct exchange exchange = {.plan = plan, .session.plan = plan};
    struct sim_tape *tape = &exchange.session.tape;
    struct error error;
    int exit_code = EXIT_OK;
    /* Sockets come before the day, so that a port in use is not reported only after a long wait. */
    if (!sim_tape_open(tape, &error) || !open_sockets(&exchange, &error) || !sim_load(plan, tape, &error)) {
        exit_code = command_fail(EXIT_FAILED, "%s", error.text);
    } else if (!find_start(&exchange, &error)) {
        exit_code = command_fail(EXIT_USAGE, "%s", error.text);
    } else {
        serve(&exchange);
    }
    close_exchange(&exchange);
    return exit_code;
}
