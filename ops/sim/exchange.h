/* Serves one session: a single timeline, which the lines and the servers follow. */
#pragma once

#include "ops/sim/plan.h"

/* Runs until it has lingered, or until SIGTERM or SIGINT. Returns the exit code. */
int sim_exchange_run(struct sim_plan *plan);
