/* Fills the tape from the simulated market or from a file. */
#pragma once

#include "ops/sim/plan.h"
#include "ops/sim/tape.h"

/* A file that is cut short gives a warning and the messages before the cut. */
bool sim_load(const struct sim_plan *plan, struct sim_tape *tape, struct error *error);
