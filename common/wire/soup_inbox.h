/* Makes sense of what a SoupBinTCP client sends, however TCP splits it. Opens no socket. */
#pragma once

#include "common/wire/soup.h"

struct soup_inbox {
    uint8_t packet[SOUP_LOGIN_410_SIZE];
    size_t size;
    size_t ignored; /* bytes still to come of a packet that nobody reads */
    bool has_login;
    struct soup_login login;
};

enum soup_request { SOUP_ASKS_NOTHING, SOUP_ASKS_LOGIN, SOUP_ASKS_LOGOUT, SOUP_SENT_GARBAGE };

/* Takes all the bytes, and returns the last and gravest of what they ask. */
enum soup_request soup_inbox_take(struct soup_inbox *inbox, const uint8_t *bytes, size_t size);
