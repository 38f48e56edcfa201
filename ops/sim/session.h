/* How far the day has got. exchange.c moves it on; the lines and the servers follow it. */
#pragma once

#include "common/base/clock.h"
#include "ops/sim/neighbours.h"
#include "ops/sim/plan.h"
#include "ops/sim/tape.h"

struct sim_session {
    const struct sim_plan *plan;
    struct sim_tape tape;
    struct sim_reader present; /* the messages before it have happened */
    bool has_ended;
    int64_t down_until_ns[SIM_PART_COUNT];
    struct allow_list neighbours;
};

static inline bool sim_session_is_down(const struct sim_session *session, enum sim_part part, int64_t now_ns)
{
    return now_ns < session->down_until_ns[part];
}

static inline bool sim_session_admits(const struct sim_session *session, const union endpoint *peer)
{
    return session->plan->allows_remote || allow_admits(&session->neighbours, &peer->any);
}

/* The time of day, or SCHEMA_NO_TIME. */
static inline int64_t sim_time_of(const struct schema *schema, const uint8_t *frame)
{
    if (schema->time_of == NULL) {
        return SCHEMA_NO_TIME;
    }
    return schema->time_of(frame_message(frame), frame_message_size(frame), 0);
}
