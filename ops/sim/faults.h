/* What goes wrong, and when. Each decision follows from the seed and a message number or a count, never from
 * a clock, so a run can be repeated at any pace. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"
#include "common/base/random.h"

/* The parts of the exchange that can fail. */
enum sim_part { SIM_LINE_A, SIM_LINE_B, SIM_REQUESTS, SIM_SOUP, SIM_PART_COUNT };

enum { SIM_LINE_COUNT = 2, SIM_MAX_DROPS = 1024, SIM_MAX_OUTAGES = 64, SIM_MAX_LATENESS = 4 };

/* Stands for the day's last message until sim_faults_fit(). */
#define SIM_LAST_SEQ UINT64_MAX

struct sim_range {
    uint64_t first_seq;
    uint64_t last_seq;
};

struct sim_outage {
    unsigned parts;  /* a bit for each sim_part */
    uint64_t at_seq; /* where it next begins; 0 when it never does again */
    uint64_t every;  /* the mean distance between seeded ones; 0 for a single one */
    int64_t length_ns;
};

/* Shares are in millionths. */
struct sim_faults {
    uint64_t seed;
    uint64_t loss[SIM_PART_COUNT];
    uint64_t duplication;
    uint64_t reordering;
    size_t drop_count;
    struct sim_range drops[SIM_MAX_DROPS];
    size_t outage_count;
    struct sim_outage outages[SIM_MAX_OUTAGES];
};

/* Settles the numbers once it is known which messages will be sent. Fails if a fault lies outside them. */
bool sim_faults_fit(struct sim_faults *faults, struct sim_range sent, struct error *error);

struct sim_fate {
    enum { FATE_SENT, FATE_LOST, FATE_DROPPED } kind;
    bool is_duplicated;
    unsigned lateness; /* how many later packets go first */
};

struct sim_fate sim_faults_fate(const struct sim_faults *faults, enum sim_part line, struct sim_range packet);

/* For packets that no message number tells apart. `ordinal` counts those of the kind. */
enum sim_signal { SIM_HEARTBEAT, SIM_END_MARKER, SIM_ANSWER };
bool sim_faults_lose(const struct sim_faults *faults, enum sim_part part, enum sim_signal signal,
                     uint64_t ordinal);

/* The message at which the next outage begins, or UINT64_MAX. */
uint64_t sim_faults_next_outage(const struct sim_faults *faults);

/* Takes one outage that begins at or before `seq`. False if there is none. */
bool sim_faults_take_outage(struct sim_faults *faults, uint64_t seq, struct sim_outage *outage);

/* How many messages go into the packet that starts at `seq`, in the mix of that line. */
uint16_t sim_mixed_count(uint64_t seed, enum sim_part line, uint64_t seq);
