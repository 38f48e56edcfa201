#include "ops/sim/faults.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/config/quantity.h"

/* Each has its own random numbers, so that adding one fault moves no other. */
enum purpose { FOR_FATE, FOR_PACKING, FOR_OUTAGE, FOR_SIGNALS };

static struct random dice(uint64_t seed, unsigned purpose, uint64_t subject, uint64_t number)
{
    return random_for(random_for((struct random){seed}, (uint64_t)purpose << 32 | subject), number);
}

static bool happens(struct random *random, uint64_t share)
{
    return random_below(random, FACTOR_ONE) < share;
}

static uint64_t seeded_start_after(const struct sim_faults *faults, size_t outage, uint64_t seq)
{
    struct random random = dice(faults->seed, FOR_OUTAGE, outage, seq);
    return seq + 1 + random_next(&random) % (2 * faults->outages[outage].every - 1);
}

static bool fit_number(uint64_t *seq, struct sim_range sent, struct error *error)
{
    *seq = *seq == SIM_LAST_SEQ ? sent.last_seq : *seq;
    return (*seq >= sent.first_seq && *seq <= sent.last_seq) ||
           error_set(error, "message %" PRIu64 " is not among those to be sent, %" PRIu64 " to %" PRIu64,
                     *seq, sent.first_seq, sent.last_seq);
}

bool sim_faults_fit(struct sim_faults *faults, struct sim_range sent, struct error *error)
{
    for (struct sim_range *drop = faults->drops; drop < faults->drops + faults->drop_count; drop++) {
        if (!fit_number(&drop->first_seq, sent, error) || !fit_number(&drop->last_seq, sent, error)) {
            return error_wrap(error, "--drop");
        }
    }
    for (size_t i = 0; i < faults->outage_count; i++) {
        struct sim_outage *outage = &faults->outages[i];
        if (outage->every != 0) {
            outage->at_seq = seeded_start_after(faults, i, sent.first_seq - 1);
        } else if (!fit_number(&outage->at_seq, sent, error)) {
            return error_wrap(error, "--outage");
        }
    }
    return true;
}

struct sim_fate sim_faults_fate(const struct sim_faults *faults, enum sim_part line, struct sim_range packet)
{
    for (const struct sim_range *drop = faults->drops; drop < faults->drops + faults->drop_count; drop++) {
        if (drop->first_seq <= packet.last_seq && packet.first_seq <= drop->last_seq) {
            return (struct sim_fate){.kind = FATE_DROPPED};
        }
    }
    struct random random = dice(faults->seed, FOR_FATE, line, packet.first_seq);
    if (happens(&random, faults->loss[line])) {
        return (struct sim_fate){.kind = FATE_LOST};
    }
    struct sim_fate fate = {.kind = FATE_SENT, .is_duplicated = happens(&random, faults->duplication)};
    if (happens(&random, faults->reordering)) {
        fate.lateness = 1 + random_below(&random, SIM_MAX_LATENESS);
    }
    return fate;
}

bool sim_faults_lose(const struct sim_faults *faults, enum sim_part part, enum sim_signal signal,
                     uint64_t ordinal)
{
    struct random random = dice(faults->seed, FOR_SIGNALS + signal, part, ordinal);
    return happens(&random, faults->loss[part]);
}

uint64_t sim_faults_next_outage(const struct sim_faults *faults)
{
    uint64_t seq = UINT64_MAX;
    for (size_t i = 0; i < faults->outage_count; i++) {
        if (faults->outages[i].at_seq != 0) {
            seq = MIN(seq, faults->outages[i].at_seq);
        }
    }
    return seq;
}

bool sim_faults_take_outage(struct sim_faults *faults, uint64_t seq, struct sim_outage *outage)
{
    for (size_t i = 0; i < faults->outage_count; i++) {
        struct sim_outage *planned = &faults->outages[i];
        if (planned->at_seq != 0 && planned->at_seq <= seq) {
            *outage = *planned;
            planned->at_seq = planned->every != 0 ? seeded_start_after(faults, i, planned->at_seq) : 0;
            return true;
        }
    }
    return false;
}

uint16_t sim_mixed_count(uint64_t seed, enum sim_part line, uint64_t seq)
{
    /* The mean is 2.8. Nasdaq's is 2.7 at the open, with a rare packet of nearly 40. */
    static const struct band {
        unsigned percent_so_far;
        unsigned least;
        unsigned most;
    } bands[] = {{55, 1, 1}, {75, 2, 2}, {90, 3, 5}, {98, 6, 12}, {100, 13, 40}};
    struct random random = dice(seed, FOR_PACKING, line, seq);
    unsigned percent = random_below(&random, 100);
    const struct band *band = bands;
    while (percent >= band->percent_so_far) {
        band++;
    }
    return (uint16_t)(band->least + random_below(&random, band->most - band->least + 1));
}
