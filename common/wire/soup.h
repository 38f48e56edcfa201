/* SoupBinTCP 3.00 to 4.10 packets, for both ends. A packet is framed as a frame is, with another type. */
#pragma once

#include <stdbool.h>

#include "common/channel/frame.h"

enum soup_type {
    SOUP_LOGIN = 'L',
    SOUP_ACCEPTED = 'A',
    SOUP_REJECTED = 'J',
    SOUP_SEQUENCED = FRAME_TYPE,
    SOUP_UNSEQUENCED = 'U',
    SOUP_SERVER_HEARTBEAT = 'H',
    SOUP_CLIENT_HEARTBEAT = 'R',
    SOUP_LOGOUT = 'O',
    SOUP_END_OF_SESSION = 'Z',
    SOUP_DEBUG = '+',
};

enum soup_rejection { SOUP_BAD_CREDENTIALS = 'A', SOUP_BAD_SESSION = 'S' };

/* Sizes of whole packets. */
enum {
    SOUP_HEADER_SIZE = FRAME_HEADER_SIZE,
    SOUP_REJECTED_SIZE = 4,
    SOUP_ACCEPTED_SIZE = 33,
    SOUP_LOGIN_SIZE = 49,
    SOUP_LOGIN_410_SIZE = 54,
    SOUP_LARGEST_PACKET = 2 + UINT16_MAX,
};

/* Texts are without their padding. */
struct soup_start {
    char session[11];
    uint64_t seq;
};

struct soup_login {
    char user[7];
    char password[11];
    struct soup_start start;
};

/* Any packet but those that carry data. */
struct soup_packet {
    uint8_t bytes[SOUP_LOGIN_SIZE + 1];
    size_t size;
};

struct soup_packet soup_bare(enum soup_type type);
struct soup_packet soup_login(const struct soup_login *login);
struct soup_packet soup_accepted(const char *session, uint64_t seq);
struct soup_packet soup_rejected(enum soup_rejection reason);

/* Each takes a whole packet. Either end of a field may be padded, since implementations differ. A blank
 * number is 0, and one past UINT64_MAX is that. */
bool soup_read_login(const uint8_t *packet, struct soup_login *login);
bool soup_read_accepted(const uint8_t *packet, struct soup_start *start);
