/* One look at a whole process set, taken from its rings and counters. */
#pragma once

#include "common/channel/block.h"
#include "common/daemon/process.h"
#include "common/monitor/monitor.h"

struct process_view {
    struct process process;
    bool is_alive;
    const char *state;           /* "running", "starting" or "down" */
    struct monitor_region shown; /* what it showed last, if it is down; else zeros */
};

struct channel_view {
    const char *name;
    const char *state;      /* "waiting", "live", "stale" or "ended" */
    struct session session; /* ordinal 0 while it is waiting */
    uint64_t last_seq;
    uint64_t stored_seq;
};

struct survey {
    struct config *config;
    struct process_view *processes; /* the supervisor first */
    size_t process_count;
    struct channel_view *channels;
    size_t channel_count;
};

/* Fails if no set runs there, nor has left anything behind. */
bool survey_take(struct survey *survey, const struct site *site, struct error *error);
void survey_fini(struct survey *survey);

/* 0 for a process that is down, or has no such counter. */
uint64_t survey_counter(const struct process_view *view, const char *name);
