/* Plays sm and rax for the feed, on their real sockets. sm has a thread, since its callers block; rax answers
 * from the journal, and only when the test lets it. */
#pragma once

#include "common/channel/cursor.h"
#include "tests/unit/common/channel/feed.h"

#define PEERS_TEST(test) cmocka_unit_test_setup_teardown(test, peers_enter, peers_leave)

struct rax {
    size_t range_blocks; /* the most in one answer */
    size_t answers;
    size_t puts_off; /* how many requests get CONTROL_LATER */
    size_t drops;    /* how many are hung up on */
    bool tears_next; /* the second block of the next range is damaged */
};

extern struct rax rax;

int peers_enter(void **state);
int peers_leave(void **state);

/* Has sm answer as it does for a channel that has been removed. */
void sm_refuse(void);
void sm_accept(void);

/* Answers every request that is waiting. */
void rax_serve(void);

/* These are closed at the end of the test, or by peers_detach(). */
struct attachment *peers_attach(enum attachment_mode mode);
struct cursor *peers_open_cursor(struct attachment *attachment, const char *session, uint64_t from_seq);
void peers_detach(void);
