/* One connection to the SoupBinTCP server. It has only a position on the tape, so however slowly it reads, it
 * costs no memory and holds up nobody. Loop thread only. */
#pragma once

#include "common/wire/soup.h"
#include "ops/sim/session.h"

struct sim_soup_tally {
    uint64_t logins;
    uint64_t rejected;
    uint64_t completed; /* were sent the end of the session */
    uint64_t cut;
    uint64_t timed_out;
    uint64_t invalid;
    uint64_t turned_away;
    uint64_t remote;
};

/* What the clients of one server share. */
struct sim_soup_commons {
    const struct sim_session *session;
    struct sim_soup_tally tally;
    struct sim_reader finder;
};

/* Takes over `fd`. The client sets `*owner` to itself, and back to NULL when it closes, which any of the
 * calls below and its own socket may make it do. */
struct sim_soup_client;
void sim_soup_client_open(struct sim_soup_client **owner, struct sim_soup_commons *commons, int fd);
void sim_soup_client_close(struct sim_soup_client *client);

/* Whether it has logged in, and has yet to be sent the end of the session. */
bool sim_soup_client_is_streaming(const struct sim_soup_client *client);

/* Sends what has happened since the last call. */
void sim_soup_client_follow(struct sim_soup_client *client);

/* Sends a heartbeat if one is due, and gives up on a silent client. */
void sim_soup_client_tick(struct sim_soup_client *client, int64_t now_ns);
