/* What user names, passwords and password hashes look like. Apart from password.c, so that a program that
 * only loads the configuration does not load OpenSSL. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/config/password.h"

enum { CREDENTIALS_USER_LENGTH = 6, CREDENTIALS_PASSWORD_LENGTH = 10 };

/* Whether SoupBinTCP's login can carry the text. The error does not repeat it. */
bool credentials_check_user(const char *user, struct error *error);

/* The same for a password in `size` bytes, after cutting off a final LF or CRLF in place. */
bool credentials_take_password(char *line, size_t size, struct error *error);

/* pbkdf2-sha256:ITERATIONS:case|nocase:SALT:KEY, the last two in hex. */
struct hash_parts {
    int iterations;
    bool ignore_case;
    uint8_t salt[16];
    uint8_t key[32];
};

bool credentials_parse_hash(const char *text, struct hash_parts *parts);
struct password_hash credentials_print_hash(const struct hash_parts *parts);
