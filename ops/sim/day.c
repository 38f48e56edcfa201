#include "ops/sim/day.h"

#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/memory.h"
#include "ops/sim/market.h"

enum {
    SYSTEM_EVENT_COUNT = 6,
    LISTING_PER_SYMBOL = 2, /* directory and trading state */
    EXTRAS_PER_SYMBOL = 3,  /* Reg SHO and two crosses */
    MESSAGES_PER_SYMBOL_FOR_EXTRAS = 200,
    MESSAGES_PER_RESTING_ORDER = 15,
    MAX_RESTING_ORDERS = 2000000, /* about the peak of a real day */
    MESSAGES_PER_NEW_RESTING_ORDER = 3,
    MESSAGES_PER_BURST = 8,
    MAX_GAP_IN_BURST_NS = 4000,
};

#define AT(hour, minute) ((uint64_t)((hour)*60 + (minute)) * 60 * NS_PER_S)

struct period {
    uint64_t start_ns;
    uint64_t end_ns;
    char event; /* the system event that begins it, or 0 */
    bool begins_with_cross;
    unsigned percent_by_end; /* of the day's order flow */
};

static const struct period PERIODS[] = {
    {AT(4, 0), AT(9, 30), 'S', false, 3},   {AT(9, 30), AT(10, 0), 'Q', true, 18},
    {AT(10, 0), AT(15, 30), 0, false, 83},  {AT(15, 30), AT(16, 0), 0, false, 99},
    {AT(16, 0), AT(20, 0), 'M', true, 100},
};

struct day {
    struct sim_market *market;
    bool has_extras;
    uint32_t peak_orders;
    uint64_t flow_count; /* messages of order flow in the whole day */
    uint64_t flow_done;
};

uint32_t sim_day_max_symbols(uint64_t messages)
{
    uint64_t room = messages > SYSTEM_EVENT_COUNT ? (messages - SYSTEM_EVENT_COUNT) / LISTING_PER_SYMBOL : 0;
    return room == 0 ? 1 : (uint32_t)MIN(room, SIM_MAX_SYMBOLS);
}

static void for_each_symbol(struct sim_market *market, void (*write_one)(struct sim_market *, uint16_t))
{
    for (uint32_t i = 0; i < market->symbols.count; i++) {
        market->output.time_ns += random_below(&market->random, MAX_GAP_IN_BURST_NS);
        write_one(market, market->symbols.by_name[i]);
    }
}

static void announce(struct sim_market *market, uint64_t time_ns, char event)
{
    market->output.time_ns = time_ns;
    sim_market_event(market, event);
}

/* Messages come in bursts, each of which begins where an even pace would have got to. */
static void write_flow(struct day *day, const struct period *period)
{
    struct sim_market *market = day->market;
    struct sim_output *output = &market->output;
    uint64_t count = day->flow_count * period->percent_by_end / 100 - day->flow_done;
    uint64_t start_ns = output->time_ns;
    uint64_t pace_ns = (period->end_ns - start_ns) / (count + 1);
    uint32_t max_gap_ns = (uint32_t)MIN(pace_ns, MAX_GAP_IN_BURST_NS);
    for (uint64_t i = 0; i < count && output->messages_left > 0; i++) {
        bool begins_burst = random_below(&market->random, MESSAGES_PER_BURST) == 0;
        output->time_ns = begins_burst ? start_ns + i * pace_ns : output->time_ns;
        output->time_ns += random_below(&market->random, max_gap_ns);
        uint64_t built_up = ++day->flow_done / MESSAGES_PER_NEW_RESTING_ORDER;
        market->wanted_orders = (uint32_t)MIN(built_up, day->peak_orders);
        sim_market_trade_on(market);
    }
}

static void write_period(struct day *day, const struct period *period)
{
    day->market->output.time_ns = period->start_ns;
    if (period->event != 0) {
        sim_market_event(day->market, period->event);
    }
    if (period->begins_with_cross) {
        if (day->has_extras) {
            for_each_symbol(day->market, sim_market_cross);
        }
        day->market->next_cross = 'C';
    }
    write_flow(day, period);
}

static void write_day(struct day *day)
{
    struct sim_market *market = day->market;
    announce(market, AT(3, 5), 'O');
    for_each_symbol(market, sim_market_list);
    for_each_symbol(market, sim_market_allow_trading);
    if (day->has_extras) {
        for_each_symbol(market, sim_market_allow_short_sales);
    }
    for (size_t i = 0; i < COUNT_OF(PERIODS); i++) {
        write_period(day, &PERIODS[i]);
    }
    announce(market, AT(20, 0), 'E');
    announce(market, AT(20, 5), 'C');
    sim_output_flush(&market->output);
}

bool sim_day_generate(struct sim_settings settings, sim_sink *sink, void *context)
{
    REQUIRE(settings.messages <= SIM_MAX_MESSAGES);
    REQUIRE(settings.symbols >= 1 && settings.symbols <= sim_day_max_symbols(settings.messages));
    struct day day = {
        .has_extras = settings.messages / settings.symbols >= MESSAGES_PER_SYMBOL_FOR_EXTRAS,
        .peak_orders = (uint32_t)MIN(settings.messages / MESSAGES_PER_RESTING_ORDER, MAX_RESTING_ORDERS),
    };
    uint64_t per_symbol = LISTING_PER_SYMBOL + (day.has_extras ? EXTRAS_PER_SYMBOL : 0);
    uint64_t fixed_count = SYSTEM_EVENT_COUNT + per_symbol * settings.symbols;
    day.flow_count = settings.messages - MIN(fixed_count, settings.messages);
    day.market = sim_market_open(settings.seed, settings.symbols, day.peak_orders);
    day.market->output.sink = sink;
    day.market->output.context = context;
    day.market->output.messages_left = settings.messages;

    write_day(&day);
    bool has_failed = day.market->output.has_failed;
    sim_market_close(day.market); /* free() leaves errno as the sink set it */
    return !has_failed;
}

static bool write_records(void *fd, const uint8_t *records, size_t size)
{
    return file_write_all(*(int *)fd, records, size);
}

bool sim_day_write(int fd, struct sim_settings settings)
{
    return sim_day_generate(settings, write_records, &fd);
}
