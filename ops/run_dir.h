/* The supervisor's care of run_dir. */
#pragma once

#include "common/config/config.h"

/* Fails if a process of another set runs there. Call while holding the supervisor's lock. */
bool run_dir_check_unshared(const struct site *site, struct error *error);

/* Fails if the rings that `config` would add or replace do not fit. A ring's readers hold on to it until the
 * next is there, so both need room. */
bool run_dir_check_room(const struct config *config, struct error *error);

/* After a clean stop: removes all but the rings that have a writer, or that hold more than the store. */
void run_dir_clear(const struct site *site);
