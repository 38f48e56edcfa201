/* 128 bits that name one thing for ever: a session, a ring, a store or a boot. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct identity {
    uint64_t high;
    uint64_t low;
};

struct identity_text {
    char text[33];
};

struct identity identity_random(void);

/* The same bytes give the same identity on every node. */
struct identity identity_of(const void *bytes, size_t size);

struct identity identity_of_this_boot(void);

struct identity_text identity_print(struct identity identity);

/* Whether the file starts with these 16 bytes. */
bool identity_is_in_file(struct identity identity, const char *path);

static inline bool identity_equal(struct identity a, struct identity b)
{
    return a.high == b.high && a.low == b.low;
}
