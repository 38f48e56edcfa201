/* What `dfh sim` has been asked to do, with every default filled in. Texts borrow from the command line. */
#pragma once

#include "common/feedfile/pace.h"
#include "common/wire/mold.h"
#include "common/wire/udp.h"
#include "ops/sim/day.h"
#include "ops/sim/faults.h"
#include "ops/sim/options.h"

/* Decades, and still safe to add to a time twice. */
#define SIM_FOREVER_NS (INT64_MAX / 4)
#define SIM_MESSAGE_COUNTS ((struct quantity_range){QUANTITY_COUNT, 1, SIM_MAX_MESSAGES})

struct sim_line_plan {
    bool is_wanted;
    union endpoint to;
    const char *interface; /* may be NULL */
    uint16_t per_packet;   /* 0 for a mix */
    enum sim_part mix_of;  /* the line whose mix that is */
};

struct sim_port_plan {
    bool is_wanted;
    union endpoint local;
};

struct sim_plan {
    struct sim_settings day; /* with an input, `messages` is only a limit */
    const char *input;       /* NULL for a simulated day */
    const struct schema *schema;
    char session[MOLD_SESSION_SIZE + 1];

    struct sim_line_plan lines[SIM_LINE_COUNT];
    int hops;
    struct sim_port_plan requests;
    struct sim_port_plan soup;
    const char *user; /* NULL for any, as is the password */
    const char *password;
    bool allows_remote;

    struct pace pace;
    uint64_t from_seq;
    int64_t from_time_ns; /* of day; 0 if from_seq counts */
    int64_t delay_ns;
    int64_t end_delay_ns;
    int64_t linger_ns;
    int64_t heartbeat_ns;

    struct sim_faults faults;
};

/* Looks host names up, and touches nothing else. */
bool sim_plan_read(const struct sim_options *options, struct sim_plan *plan, struct error *error);

/* A duration, or "forever". */
bool sim_parse_wait(const char *text, int64_t *wait_ns, struct error *error);
