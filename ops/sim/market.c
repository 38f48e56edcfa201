#include "ops/sim/market.h"

#include <sys/param.h>

#include "common/base/memory.h"

enum {
    ROUND_LOT = 100,
    MAX_DEPTH = SIM_LEVEL_COUNT / 4, /* in ticks; the fair level stays as far from the ladder's ends */
    RECENT_ORDERS = 4096,
    EXCESS_ORDERS = 64, /* how far chance may carry the book above what is wanted */
};

/* Nasdaq's mix on 2019-12-30, in hundredths of a percent, each added to those before it. */
enum {
    MIX_ADD_OR_DELETE = 8680,
    MIX_REPLACE = MIX_ADD_OR_DELETE + 810,
    MIX_EXECUTION = MIX_REPLACE + 210,
    MIX_IMBALANCE = MIX_EXECUTION + 150,
    MIX_CANCEL = MIX_IMBALANCE + 100,
    MIX_ALL = MIX_CANCEL + 50, /* hidden trades */
};
enum { ADDS_PER_ATTRIBUTED = 78, EXECUTIONS_PER_PRICED = 56 };

/* Never call it twice in one expression: compilers differ in which call they make first. */
static uint32_t draw(struct sim_market *market, uint32_t bound)
{
    return random_below(&market->random, bound);
}

static bool one_in(struct sim_market *market, uint32_t count)
{
    return draw(market, count) == 0;
}

/* Mostly small, and below `bound`. */
static uint32_t draw_small(struct sim_market *market, uint32_t bound)
{
    return draw(market, 1 + draw(market, bound));
}

static uint32_t draw_shares(struct sim_market *market)
{
    uint32_t round_lots = ROUND_LOT * (1 + draw_small(market, 8));
    uint32_t odd_lot = 1 + draw(market, ROUND_LOT - 1);
    return one_in(market, 5) ? odd_lot : round_lots;
}

static uint8_t draw_depth(struct sim_market *market)
{
    return (uint8_t)draw_small(market, 1 + draw(market, MAX_DEPTH));
}

static uint8_t level_for(const struct sim_market *market, struct sim_placement placement)
{
    int other_best =
        sim_book_best(market->book, placement.symbol, placement.side == SIM_BID ? SIM_ASK : SIM_BID);
    int fair = market->symbols.all[placement.symbol].fair_level;
    int bid = MIN(fair, other_best - 1) - placement.depth;
    int ask = MAX(fair, other_best) + 1 + placement.depth;
    return (uint8_t)(placement.side == SIM_BID ? bid : ask);
}

static struct sim_placement draw_planned_add(struct sim_market *market)
{
    struct sim_placement *plan = &market->planned_adds[market->add_count++ % SIM_PLANNED_ADDS];
    struct sim_placement due = *plan;
    plan->symbol = sim_symbols_draw(&market->symbols, &market->random);
    plan->side = one_in(market, 2) ? SIM_BID : SIM_ASK;
    plan->depth = draw_depth(market);
    __builtin_prefetch(&market->symbols.all[plan->symbol]);
    sim_book_expect_symbol(market->book, plan->symbol);
    struct sim_placement coming =
        market->planned_adds[(market->add_count + SIM_PLANNED_ADDS / 2) % SIM_PLANNED_ADDS];
    sim_book_expect_level(market->book, coming.symbol, level_for(market, coming));
    return due;
}

/* Most orders are withdrawn soon after they are placed. */
static struct sim_order *draw_order(struct sim_market *market)
{
    uint32_t size = sim_book_size(market->book);
    uint32_t choices = one_in(market, 5) ? size : MIN(size, RECENT_ORDERS);
    return sim_book_pick(market->book, draw(market, choices));
}

struct sim_market *sim_market_open(uint64_t seed, uint32_t symbol_count, uint32_t peak_orders)
{
    struct sim_market *market = memory_zeroed(sizeof *market);
    market->random.state = seed;
    market->next_cross = 'O';
    market->book = sim_book_open(symbol_count, peak_orders + EXCESS_ORDERS);
    sim_symbols_init(&market->symbols, symbol_count, &market->random);
    for (int i = 0; i < SIM_PLANNED_ADDS; i++) {
        draw_planned_add(market);
    }
    return market;
}

void sim_market_close(struct sim_market *market)
{
    sim_symbols_fini(&market->symbols);
    sim_book_close(market->book);
    free(market);
}

static uint32_t price_at(const struct sim_market *market, uint16_t symbol, int level)
{
    return market->symbols.all[symbol].lowest_price + (uint32_t)level * SIM_TICK;
}

/* The fair price, or the nearest to it that trades through no resting order. */
static uint32_t price_within_spread(const struct sim_market *market, uint16_t symbol)
{
    int bid = sim_book_best(market->book, symbol, SIM_BID);
    int ask = sim_book_best(market->book, symbol, SIM_ASK);
    int level = MAX(bid, market->symbols.all[symbol].fair_level);
    return price_at(market, symbol, MIN(level, ask));
}

static uint8_t *begin(struct sim_market *market, char type, uint16_t symbol)
{
    return sim_begin(&market->output, type, market->symbols.all[symbol].locate);
}

static uint8_t *begin_about(struct sim_market *market, char type, const struct sim_order *order)
{
    return sim_put_64(begin(market, type, order->symbol), order->ref);
}

static uint8_t *put_name(const struct sim_market *market, uint8_t *to, uint16_t symbol)
{
    return sim_put_text(to, market->symbols.all[symbol].name, SIM_NAME_SIZE);
}

void sim_market_event(struct sim_market *market, char event)
{
    sim_end(&market->output, sim_put_code(sim_begin(&market->output, 'S', 0), event));
}

void sim_market_list(struct sim_market *market, uint16_t symbol)
{
    uint8_t *to = put_name(market, begin(market, 'R', symbol), symbol);
    to = sim_put_32(sim_put_text(to, "QN", 2), ROUND_LOT); /* Global Select, in good standing */
    to = sim_put_text(to, "NCZ PNN1N", 9);                 /* a common stock of LULD tier 1 */
    sim_end(&market->output, sim_put_code(sim_put_32(to, 0), 'N'));
}

void sim_market_allow_trading(struct sim_market *market, uint16_t symbol)
{
    sim_end(&market->output, sim_put_text(put_name(market, begin(market, 'H', symbol), symbol), "T     ", 6));
}

void sim_market_allow_short_sales(struct sim_market *market, uint16_t symbol)
{
    sim_end(&market->output, sim_put_code(put_name(market, begin(market, 'Y', symbol), symbol), '0'));
}

void sim_market_cross(struct sim_market *market, uint16_t symbol)
{
    uint8_t *to =
        sim_put_64(begin(market, 'Q', symbol), (uint64_t)ROUND_LOT * (1 + draw_small(market, 1000)));
    to = sim_put_32(put_name(market, to, symbol), price_within_spread(market, symbol));
    sim_end(&market->output, sim_put_code(sim_put_64(to, ++market->last_match), market->next_cross));
}

/* Gives an order its reference, size and price, and rests it. Real references rise with gaps. */
static struct sim_order place_order(struct sim_market *market, struct sim_placement placement)
{
    struct sim_order order = {.symbol = placement.symbol, .side = placement.side};
    market->last_ref += 1 + draw(market, 4);
    order.ref = market->last_ref;
    order.shares = draw_shares(market);
    order.level = level_for(market, placement);
    sim_book_add(market->book, order);
    return order;
}

static void add_order(struct sim_market *market)
{
    struct sim_order order = place_order(market, draw_planned_add(market));
    bool is_attributed = one_in(market, ADDS_PER_ATTRIBUTED);
    uint8_t *to = begin_about(market, is_attributed ? 'F' : 'A', &order);
    to = sim_put_32(sim_put_code(to, order.side == SIM_BID ? 'B' : 'S'), order.shares);
    to = sim_put_32(put_name(market, to, order.symbol), price_at(market, order.symbol, order.level));
    sim_end(&market->output, is_attributed ? sim_put_text(to, "SIMM", 4) : to);
}

static void delete_order(struct sim_market *market, struct sim_order *order)
{
    sim_end(&market->output, begin_about(market, 'D', order));
    sim_book_remove(market->book, order);
}

/* The new price is a tick or two from the old. */
static void replace_order(struct sim_market *market, struct sim_order *order)
{
    struct sim_order old = *order;
    sim_book_remove(market->book, order);
    struct sim_placement placement = {.symbol = old.symbol, .side = old.side};
    int depth = abs(old.level - level_for(market, placement)) + (int)draw(market, 5) - 2;
    placement.depth = (uint8_t)MIN(abs(depth), MAX_DEPTH - 1);
    struct sim_order new = place_order(market, placement);
    uint8_t *to = sim_put_32(sim_put_64(begin_about(market, 'U', &old), new.ref), new.shares);
    sim_end(&market->output, sim_put_32(to, price_at(market, new.symbol, new.level)));
}

static void cancel_part(struct sim_market *market, struct sim_order *order)
{
    if (order->shares == 1) {
        delete_order(market, order);
        return;
    }
    uint32_t shares = 1 + draw(market, order->shares - 1);
    order->shares -= shares;
    sim_end(&market->output, sim_put_32(begin_about(market, 'X', order), shares));
}

/* Takers go for an order that the fair price has passed; failing that, for the side given. */
static struct sim_order *next_to_trade(struct sim_market *market, uint16_t symbol, enum sim_side side)
{
    int fair = market->symbols.all[symbol].fair_level;
    if (sim_book_best(market->book, symbol, SIM_BID) > fair) {
        side = SIM_BID;
    } else if (sim_book_best(market->book, symbol, SIM_ASK) <= fair) {
        side = SIM_ASK;
    }
    return sim_book_first(market->book, symbol, side);
}

static void move_fair_level(struct sim_market *market, struct sim_symbol *symbol)
{
    int level = symbol->fair_level + (int)draw(market, 3) - 1;
    if (level >= MAX_DEPTH && level < SIM_LEVEL_COUNT - MAX_DEPTH) {
        symbol->fair_level = (uint8_t)level;
    }
}

static void execute_near(struct sim_market *market, const struct sim_order *neighbour)
{
    struct sim_order *order = next_to_trade(market, neighbour->symbol, neighbour->side);
    uint32_t wanted = draw_shares(market);
    uint32_t shares = MIN(wanted, order->shares);
    bool is_priced = one_in(market, EXECUTIONS_PER_PRICED);
    uint8_t *to = sim_put_32(begin_about(market, is_priced ? 'C' : 'E', order), shares);
    to = sim_put_64(to, ++market->last_match);
    if (is_priced) {
        to = sim_put_32(sim_put_code(to, 'Y'), price_within_spread(market, order->symbol));
    }
    sim_end(&market->output, to);
    move_fair_level(market, &market->symbols.all[order->symbol]);
    order->shares -= shares;
    if (order->shares == 0) {
        sim_book_remove(market->book, order);
    }
}

static void trade_hidden(struct sim_market *market, uint16_t symbol)
{
    uint8_t *to = sim_put_code(sim_put_64(begin(market, 'P', symbol), 0), 'B');
    to = put_name(market, sim_put_32(to, draw_shares(market)), symbol);
    to = sim_put_32(to, price_within_spread(market, symbol));
    sim_end(&market->output, sim_put_64(to, ++market->last_match));
}

static void report_imbalance(struct sim_market *market, uint16_t symbol)
{
    uint32_t price = price_within_spread(market, symbol);
    uint8_t *to = sim_put_64(begin(market, 'I', symbol), (uint64_t)ROUND_LOT * draw_small(market, 1000));
    to = sim_put_64(to, draw_shares(market));
    to = put_name(market, sim_put_code(to, one_in(market, 2) ? 'B' : 'S'), symbol);
    to = sim_put_32(sim_put_32(sim_put_32(to, price), price), price);
    sim_end(&market->output, sim_put_code(sim_put_code(to, market->next_cross), 'L'));
}

static bool wants_add(struct sim_market *market)
{
    uint32_t size = sim_book_size(market->book);
    uint32_t adds_in_four = size + EXCESS_ORDERS < market->wanted_orders ? 3 : 2;
    return draw(market, 4) < adds_in_four && size < market->wanted_orders + EXCESS_ORDERS;
}

void sim_market_trade_on(struct sim_market *market)
{
    uint32_t kind = draw(market, MIX_ALL);
    if (sim_book_size(market->book) == 0 || (kind < MIX_ADD_OR_DELETE && wants_add(market))) {
        add_order(market);
        return;
    }
    struct sim_order *order = draw_order(market);
    if (kind < MIX_ADD_OR_DELETE) {
        delete_order(market, order);
    } else if (kind < MIX_REPLACE) {
        replace_order(market, order);
    } else if (kind < MIX_EXECUTION) {
        execute_near(market, order);
    } else if (kind < MIX_IMBALANCE) {
        report_imbalance(market, order->symbol);
    } else if (kind < MIX_CANCEL) {
        cancel_part(market, order);
    } else {
        trade_hidden(market, order->symbol);
    }
}
