/* Finds the known word that a misspelt one is closest to. */
#pragma once

#include <stddef.h>

struct nearest {
    const char *to;
    const char *word; /* the best offered so far, or NULL */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *word);
