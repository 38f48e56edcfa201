/* Faults as the command line writes them. */
#pragma once

#include "ops/sim/faults.h"

/* Adds a list such as 7,100-200,last. */
bool sim_parse_drops(const char *text, struct sim_faults *faults, struct error *error);

/* Adds WHAT,at=N,for=DURATION or WHAT,every=N,for=DURATION. `served` has a bit for each part that runs. */
bool sim_parse_outage(const char *text, unsigned served, struct sim_faults *faults, struct error *error);
