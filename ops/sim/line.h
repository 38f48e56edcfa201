/* One MoldUDP64 line, with its faults, heartbeats and end markers. Loop thread only. */
#pragma once

#include "ops/sim/session.h"

/* NULL on failure. */
struct sim_line *sim_line_open(const struct sim_session *session, enum sim_part part, struct error *error);
void sim_line_close(struct sim_line *line);

/* Starts at the session's present, once the tape is full. */
void sim_line_start(struct sim_line *line);

/* Sends each packet whose messages have all happened. False if it must be called again before the session
 * moves on. */
bool sim_line_follow(struct sim_line *line, int64_t now_ns);

void sim_line_report(const struct sim_line *line);
