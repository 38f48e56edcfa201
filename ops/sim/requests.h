/* The MoldUDP64 request server: one packet for each request, and silence for a bad one. Loop thread only. */
#pragma once

#include "ops/sim/session.h"

/* NULL on failure. */
struct sim_requests *sim_requests_open(const struct sim_session *session, struct error *error);
void sim_requests_close(struct sim_requests *server);
void sim_requests_report(const struct sim_requests *server);
