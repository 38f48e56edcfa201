/* Plays an exchange to a succession, on a clock that the test moves. */
#pragma once

#include "slr/sequencer/succession.h"
#include "tests/unit/slr/receiver_fixture.h"

#define VENUE_TEST(test) cmocka_unit_test_setup_teardown(test, peers_enter, venue_leave)

enum { MOST_REQUESTS = 1 << 16 };

struct request {
    size_t server;
    uint64_t seq;
    uint64_t end_seq;
    int64_t at_ns;
};

struct venue {
    struct channel_config config;
    struct succession succession;
    int64_t now_ns;
    int64_t due_ns; /* as the succession last asked */

    /* Of the packets that follow. */
    const char *session;
    unsigned line;
    int64_t sent_ns;

    struct request requests[MOST_REQUESTS];
    size_t request_count;
};

extern struct venue venue;

/* With the default settings, in session DAY on line A. */
void venue_open(unsigned line_count, size_t server_count);
void venue_restart_receiver(void);
int venue_leave(void **state);

/* Each letter is a message. Without one it is a heartbeat, and "$" is an end marker. */
void venue_send(uint64_t seq, const char *letters);

/* Messages of `size` bytes, at least 8, that start with their own number. */
void venue_send_numbered(uint64_t seq, uint64_t count, size_t size);

/* Calls the succession only when it has asked to be. */
void venue_wait_ms(int64_t ms);

uint64_t venue_counter(int counter);

/* Checks the ring's numbered messages, and returns how many numbers its holes cover. */
uint64_t venue_check_numbered(void);
