/* Numbers with units, as people write them: 500_000, 1.5k, 64 MiB, 250ms. The arithmetic is exact. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

enum quantity_kind {
    QUANTITY_COUNT,
    QUANTITY_BYTES,
    QUANTITY_DURATION, /* in nanoseconds */
    QUANTITY_FACTOR,   /* in millionths */
    QUANTITY_SHARE,    /* in millionths: 20% or 0.2 */
};

enum { FACTOR_ONE = 1000000 };

struct quantity_range {
    enum quantity_kind kind;
    uint64_t min;
    uint64_t max;
};

struct quantity_text {
    char text[32];
};

bool quantity_parse(const char *text, struct quantity_range range, uint64_t *value, struct error *error);

/* Whether the text ends in one of this kind's units; a bare number ends in none. */
bool quantity_has_unit(const char *text, enum quantity_kind kind);

/* One spelling for each value, which quantity_parse() reads back. */
struct quantity_text quantity_print(uint64_t value, enum quantity_kind kind);
