#include "ops/sim/symbols.h"

#include "common/base/memory.h"
#include "ops/sim/book.h"

/* The busiest symbols have names that people will try, and then some that trip careless programs. */
static const char *const FAMILIAR[] = {"QQQ",  "SPY", "AAPL", "MSFT", "AMD",   "TSLA", "AMZN", "NVDA",
                                       "INTC", "IWM", "GOOG", "F",    "BRK.B", "TRUE", "NAN",  "BAC-L"};

static bool is_familiar(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(FAMILIAR); i++) {
        if (strcmp(name, FAMILIAR[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* Steps through all four-letter names by a stride that shares no factor with their number. */
static void invent_name(char name[5], uint32_t *code)
{
    enum { NAME_COUNT = 26 * 26 * 26 * 26, STRIDE = 282427 };
    do {
        *code = (*code + STRIDE) % NAME_COUNT;
        uint32_t rest = *code;
        for (int i = 0; i < 4; i++, rest /= 26) {
            name[i] = (char)('A' + rest % 26);
        }
    } while (is_familiar(name));
}

static struct sim_symbol make_symbol(const char *name, struct random *random)
{
    uint32_t ceiling_cents = 1000U << random_below(random, 6);
    struct sim_symbol symbol = {.lowest_price = (100 + random_below(random, ceiling_cents)) * SIM_TICK,
                                .fair_level = SIM_LEVEL_COUNT / 2};
    memset(symbol.name, ' ', SIM_NAME_SIZE);
    memcpy(symbol.name, name, strnlen(name, SIM_NAME_SIZE));
    return symbol;
}

static int compare_names(const void *a, const void *b, void *context)
{
    const struct sim_symbol *all = context;
    return memcmp(all[*(const uint16_t *)a].name, all[*(const uint16_t *)b].name, SIM_NAME_SIZE);
}

static uint32_t band_start(const struct sim_symbols *symbols, uint32_t band)
{
    return (symbols->first_band_size << band) - symbols->first_band_size;
}

/* Zipf's law in steps: every band of symbols is drawn equally often, and is twice as large as the last. */
uint16_t sim_symbols_draw(const struct sim_symbols *symbols, struct random *random)
{
    for (;;) {
        uint32_t band = random_below(random, symbols->band_count);
        uint32_t symbol = band_start(symbols, band) + random_below(random, symbols->first_band_size << band);
        if (symbol < symbols->count) {
            return (uint16_t)symbol;
        }
    }
}

void sim_symbols_init(struct sim_symbols *symbols, uint32_t count, struct random *random)
{
    *symbols = (struct sim_symbols){
        .count = count,
        .all = memory_zeroed(count * sizeof *symbols->all),
        .by_name = memory_zeroed(count * sizeof *symbols->by_name),
        .first_band_size = 1 + count / 800, /* of 8,900 symbols the busiest gets 0.9%, as on a real day */
    };
    while (band_start(symbols, symbols->band_count) < count) {
        symbols->band_count++;
    }
    uint32_t code = 0;
    for (uint32_t i = 0; i < count; i++) {
        char invented[5] = "";
        invent_name(invented, &code);
        symbols->all[i] = make_symbol(i < COUNT_OF(FAMILIAR) ? FAMILIAR[i] : invented, random);
        symbols->by_name[i] = (uint16_t)i;
    }
    qsort_r(symbols->by_name, count, sizeof *symbols->by_name, compare_names, symbols->all);
    for (uint32_t i = 0; i < count; i++) {
        symbols->all[symbols->by_name[i]].locate = (uint16_t)(i + 1);
    }
}

void sim_symbols_fini(struct sim_symbols *symbols)
{
    free(symbols->all);
    free(symbols->by_name);
}
