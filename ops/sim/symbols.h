/* The symbols of a simulated day: their names, prices and popularity. */
#pragma once

#include "common/base/random.h"

enum { SIM_NAME_SIZE = 8, SIM_MAX_SYMBOLS = UINT16_MAX, SIM_TICK = 100 };

struct sim_symbol {
    char name[SIM_NAME_SIZE]; /* padded with spaces */
    uint32_t lowest_price;    /* of its ladder, in ten-thousandths */
    uint16_t locate;
    uint8_t fair_level; /* what traders think it is worth: they bid up to here and ask above */
};

struct sim_symbols {
    uint32_t count;
    struct sim_symbol *all; /* the busiest first; elsewhere a symbol is its index here */
    uint16_t *by_name;      /* the order of the directory, and so of the locate codes */
    uint32_t first_band_size;
    uint32_t band_count;
};

void sim_symbols_init(struct sim_symbols *symbols, uint32_t count, struct random *random);
void sim_symbols_fini(struct sim_symbols *symbols);

/* A symbol, by its popularity. */
uint16_t sim_symbols_draw(const struct sim_symbols *symbols, struct random *random);
