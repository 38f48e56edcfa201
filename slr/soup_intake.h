/* Turns what a SoupBinTCP server sends into a channel with that server's session names and numbers.
 * It opens no socket and has no timer.
 *
 * A server may start its count again under an old name, which must become a new session here. So a block's
 * mark holds hashes of the session's first and latest messages, and those are compared whenever they come
 * again. */
#pragma once

#include "common/wire/soup.h"
#include "slr/receiver.h"

enum intake_verdict {
    INTAKE_NEEDS_BYTES,
    INTAKE_NEEDS_ROOM,
    INTAKE_LOG_IN_AGAIN, /* at once, with what intake_plan_login() now says */
    INTAKE_SESSION_OVER, /* look for the next one later */
    INTAKE_FAILED,       /* `problem` says why */
};

struct intake {
    struct receiver *receiver;
    struct soup_start asked;
    bool is_accepted;
    uint64_t seq;       /* the server's number for the next message that it sends */
    bool is_forgotten;  /* the server refused our open session */
    bool wants_first;   /* the next login starts at number 1, to see which session the server has */
    bool first_is_same; /* it has been seen again since the server last sent something new */
    struct error problem;
};

/* Call for each new connection. */
struct soup_start intake_plan_login(struct intake *intake);

/* Takes whole packets from the start of `bytes`, and says in `used` how many bytes that was. */
enum intake_verdict intake_take(struct intake *intake, const uint8_t *bytes, size_t size, size_t *used);
