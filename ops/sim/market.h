/* What happens on a simulated exchange, one ITCH message at a time. Integer arithmetic only, so that a seed
 * gives the same bytes on every machine. */
#pragma once

#include "ops/sim/book.h"
#include "ops/sim/output.h"
#include "ops/sim/symbols.h"

enum { SIM_PLANNED_ADDS = 8 };

struct sim_placement {
    uint16_t symbol;
    uint8_t side;
    uint8_t depth; /* ticks behind the most that its side would offer */
};

struct sim_market {
    struct random random;
    struct sim_symbols symbols;
    struct sim_book *book;
    uint32_t wanted_orders; /* the flow keeps about this many resting */
    char next_cross;        /* 'O' or 'C' */
    uint64_t last_ref;
    uint64_t last_match;
    uint32_t add_count;
    struct sim_placement
        planned_adds[SIM_PLANNED_ADDS]; /* drawn early, so that memory is fetched meanwhile */
    struct sim_output output;
};

/* `wanted_orders` may be raised as far as `peak_orders`. */
struct sim_market *sim_market_open(uint64_t seed, uint32_t symbol_count, uint32_t peak_orders);
void sim_market_close(struct sim_market *market);

/* Each of these writes one message. */
void sim_market_event(struct sim_market *market, char event);
void sim_market_list(struct sim_market *market, uint16_t symbol);
void sim_market_allow_trading(struct sim_market *market, uint16_t symbol);
void sim_market_allow_short_sales(struct sim_market *market, uint16_t symbol);
void sim_market_cross(struct sim_market *market, uint16_t symbol);
void sim_market_trade_on(struct sim_market *market);
