/* The resting orders of a simulated exchange, queued by price and then by time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A symbol's prices lie on a ladder of this many ticks. */
enum { SIM_LEVEL_COUNT = 256 };

enum sim_side { SIM_BID, SIM_ASK };

struct sim_order {
    uint64_t ref;
    uint32_t shares;
    uint16_t symbol;
    uint8_t side;
    uint8_t level;
};

struct sim_book *sim_book_open(uint32_t symbol_count, uint32_t max_orders);
void sim_book_close(struct sim_book *book);

uint32_t sim_book_size(const struct sim_book *book);

/* The order must not lock or cross its symbol's other side. */
void sim_book_add(struct sim_book *book, struct sim_order order);

/* `order` came from sim_book_pick() or sim_book_first(). */
void sim_book_remove(struct sim_book *book, struct sim_order *order);

/* These say what will soon be needed, so that memory is fetched meanwhile. */
void sim_book_expect_symbol(const struct sim_book *book, uint16_t symbol);
void sim_book_expect_level(const struct sim_book *book, uint16_t symbol, uint8_t level);

/* Picks an order by a rank below sim_book_size(); low ranks are recent orders. For the same reason, what it
 * returns is the pick of a dozen calls before. */
struct sim_order *sim_book_pick(struct sim_book *book, uint32_t rank);

/* The order that would trade next. That side must not be empty. */
struct sim_order *sim_book_first(struct sim_book *book, uint16_t symbol, enum sim_side side);

/* The best level; for an empty side, the one just off its end of the ladder. */
int sim_book_best(const struct sim_book *book, uint16_t symbol, enum sim_side side);
