/* The command line of `dfh sim`, as text. plan.h says what it means. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"
#include "common/config/quantity.h"

enum sim_option {
    OPTION_NONE,
    OPTION_MESSAGES,
    OPTION_SYMBOLS,
    OPTION_SEED,
    OPTION_OUTPUT,
    OPTION_INPUT,
    OPTION_SCHEMA,
    OPTION_MOLD,
    OPTION_MOLD_B,
    OPTION_REQUESTS,
    OPTION_INTERFACE,
    OPTION_INTERFACE_B,
    OPTION_HOPS,
    OPTION_PER_PACKET,
    OPTION_PER_PACKET_B,
    OPTION_SOUP,
    OPTION_USER,
    OPTION_PASSWORD,
    OPTION_SESSION,
    OPTION_ALLOW_REMOTE,
    OPTION_RATE,
    OPTION_SPEED,
    OPTION_FROM,
    OPTION_DELAY,
    OPTION_END_DELAY,
    OPTION_LINGER,
    OPTION_HEARTBEAT,
    OPTION_LOSS,
    OPTION_LOSS_B,
    OPTION_ANSWER_LOSS,
    OPTION_DUPLICATE,
    OPTION_REORDER,
    OPTION_DROP,
    OPTION_OUTAGE,
    OPTION_COUNT,
};

struct sim_repeats {
    const char **values;
    size_t count;
};

struct sim_options {
    const char *given[OPTION_COUNT]; /* NULL if absent; of a repeated option, the first */
    struct sim_repeats drops;
    struct sim_repeats outages;
};

/* Exits as command_parse() does. `given` borrows from argv, and outlives sim_options_fini(). */
void sim_options_parse(struct sim_options *options, int argc, char **argv);
void sim_options_fini(struct sim_options *options);

/* Refuses an option that would have no effect, and two that contradict each other. */
bool sim_options_check(const struct sim_options *options, struct error *error);

/* Puts the option's name before the error, and returns false. */
bool sim_option_blame(enum sim_option option, struct error *error);

/* Leaves `value` as it is if the option was not given. */
bool sim_option_quantity(const struct sim_options *options, enum sim_option option,
                         struct quantity_range range, uint64_t *value, struct error *error);
