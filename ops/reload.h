/* Asks the running supervisor to read its configuration again. */
#pragma once

#include "common/config/config.h"

enum reload_outcome {
    RELOAD_APPLIED,     /* it is in force */
    RELOAD_NOT_RUNNING, /* no process of the set is running */
    RELOAD_INVALID,     /* it was refused, and nothing changed */
    RELOAD_FAILED,      /* a process that it changed could not start, or the set runs without a supervisor */
};

/* Returns once the outcome is known, with the reason in `error`. After RELOAD_APPLIED that is blank, unless a
 * process that the change left alone is failing. */
enum reload_outcome reload_request(const struct site *site, struct error *error);
