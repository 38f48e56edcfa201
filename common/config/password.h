/* Salted password hashes, as `password_hash` holds them. Hashing is slow on purpose: keep it off event loops.
 * Any thread. */
#pragma once

#include <stdbool.h>

struct password_hash {
    char text[160];
};

/* SoupBinTCP passwords ignore case; a hash records whether it does. */
struct password_hash password_hash_create(const char *password, bool ignore_case);

/* Compares in constant time. */
bool password_matches(const char *hash, const char *password);
