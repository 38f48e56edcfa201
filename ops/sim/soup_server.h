/* The SoupBinTCP server: its listener and its clients. Loop thread only; SIGPIPE must be ignored. */
#pragma once

#include "ops/sim/session.h"

/* NULL on failure. */
struct sim_soup *sim_soup_open(const struct sim_session *session, struct error *error);
void sim_soup_close(struct sim_soup *server);

void sim_soup_follow(struct sim_soup *server);

/* Closes every connection, as an outage begins. */
void sim_soup_cut(struct sim_soup *server);

void sim_soup_report(const struct sim_soup *server);
