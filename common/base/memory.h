/* Allocation that cannot fail. Every size asked for is small and bounded, and a process that
 * dies is restarted with nothing lost, so running out of memory ends the process. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "common/base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void *memory_zeroed(size_t size)
{
    void *memory = calloc(1, size > 0 ? size : 1);
    REQUIRE(memory != NULL);
    return memory;
}

static inline void *memory_resize(void *memory, size_t count, size_t size)
{
    void *resized = reallocarray(memory, count > 0 ? count : 1, size);
    REQUIRE(resized != NULL);
    return resized;
}

static inline char *memory_copy_text(const char *text)
{
    char *copy = strdup(text);
    REQUIRE(copy != NULL);
    return copy;
}
