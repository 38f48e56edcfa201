/* Small things done to C strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies as much as fits; the result always ends in NUL. */
void text_copy(char *to, size_t capacity, const char *from);

/* Replaces control characters with '?', so that a peer's text cannot drive a terminal or forge a log line. */
void text_defuse(char *text);

/* Reads decimal digits and nothing else. False for an empty text or one past UINT64_MAX. */
bool text_to_u64(const char *text, uint64_t *value);
