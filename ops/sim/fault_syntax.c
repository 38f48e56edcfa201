#include "ops/sim/fault_syntax.h"

#include "common/base/memory.h"
#include "common/config/quantity.h"
#include "ops/sim/plan.h"

static bool parse_seq(const char *text, uint64_t *seq, struct error *error)
{
    *seq = SIM_LAST_SEQ;
    return strcmp(text, "last") == 0 || quantity_parse(text, SIM_MESSAGE_COUNTS, seq, error);
}

static bool add_drop(char *item, struct sim_faults *faults, struct error *error)
{
    if (faults->drop_count == SIM_MAX_DROPS) {
        return error_set(error, "at most %d numbers and ranges can be given", SIM_MAX_DROPS);
    }
    struct sim_range *drop = &faults->drops[faults->drop_count++];
    const char *first = strsep(&item, "-");
    const char *last = item != NULL ? item : first;
    if (!parse_seq(first, &drop->first_seq, error) || !parse_seq(last, &drop->last_seq, error)) {
        return false;
    }
    return drop->first_seq <= drop->last_seq || error_set(error, "%s-%s runs backwards", first, last);
}

bool sim_parse_drops(const char *text, struct sim_faults *faults, struct error *error)
{
    char *copy = memory_copy_text(text);
    bool is_valid = true;
    for (char *rest = copy; is_valid && rest != NULL;) {
        is_valid = add_drop(strsep(&rest, ","), faults, error);
    }
    free(copy);
    return is_valid;
}

static bool parse_parts(const char *name, unsigned served, unsigned *parts, struct error *error)
{
    static const struct {
        const char *name;
        unsigned parts;
        const char *need;
    } choices[] = {
        {"a", 1U << SIM_LINE_A, "--mold"},
        {"b", 1U << SIM_LINE_B, "--mold-b"},
        {"lines", 1U << SIM_LINE_A | 1U << SIM_LINE_B, "--mold"},
        {"requests", 1U << SIM_REQUESTS, "--requests"},
        {"soup", 1U << SIM_SOUP, "--soup"},
        {"all", ~0U, "--mold or --soup"},
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (strcasecmp(name, choices[i].name) == 0) {
            *parts = choices[i].parts & served;
            return *parts != 0 || error_set(error, "%s has no effect without %s", name, choices[i].need);
        }
    }
    return error_set(error, "'%.64s' is not a, b, lines, requests, soup or all, as in a,at=5000,for=2s",
                     name);
}

static bool parse_term(char *term, struct sim_outage *outage, struct error *error)
{
    const char *key = strsep(&term, "=");
    bool has_start = outage->at_seq != 0 || outage->every != 0;
    if (term != NULL && strcmp(key, "at") == 0 && !has_start) {
        return parse_seq(term, &outage->at_seq, error);
    }
    if (term != NULL && strcmp(key, "every") == 0 && !has_start) {
        return quantity_parse(term, SIM_MESSAGE_COUNTS, &outage->every, error);
    }
    if (term != NULL && strcmp(key, "for") == 0 && outage->length_ns < 0) {
        return sim_parse_wait(term, &outage->length_ns, error);
    }
    return error_set(error, "unexpected '%.64s': give either at=N or every=N, and for=DURATION", key);
}

static bool parse_outage(char *rest, unsigned served, struct sim_outage *outage, struct error *error)
{
    *outage = (struct sim_outage){.length_ns = -1};
    if (!parse_parts(strsep(&rest, ","), served, &outage->parts, error)) {
        return false;
    }
    while (rest != NULL) {
        if (!parse_term(strsep(&rest, ","), outage, error)) {
            return false;
        }
    }
    if (outage->at_seq == 0 && outage->every == 0) {
        return error_set(error, "say at which message it begins, with at=N or every=N");
    }
    return outage->length_ns >= 0 || error_set(error, "say how long it lasts, such as for=2s");
}

bool sim_parse_outage(const char *text, unsigned served, struct sim_faults *faults, struct error *error)
{
    if (faults->outage_count == SIM_MAX_OUTAGES) {
        return error_set(error, "at most %d can be given", SIM_MAX_OUTAGES);
    }
    char *copy = memory_copy_text(text);
    bool is_valid = parse_outage(copy, served, &faults->outages[faults->outage_count++], error);
    free(copy);
    return is_valid;
}
