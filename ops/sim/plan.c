#include "ops/sim/plan.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/base/text.h"
#include "common/config/credentials.h"
#include "common/schema/itch50.h"
#include "ops/sim/fault_syntax.h"
#include "ops/sim/symbols.h"

enum {
    DEFAULT_MESSAGES = 1000000,
    MESSAGES_PER_SYMBOL = 1000,
    FEW_SYMBOLS = 16,
    REAL_DAY_SYMBOLS = 8900,
    DEFAULT_RATE = 10000, /* a receiver in any language keeps up with this */
    MAX_RATE = 1000000000,
    DEFAULT_LINGER_S = 10,
};

#define LONGEST_WAIT_NS (NS_PER_S * 86400 * 365)

struct reading {
    const struct sim_options *options;
    const char *const *given;
    struct sim_plan *plan;
    struct error *error;
};

static bool is_given_as(const struct reading *reading, enum sim_option option, const char *word)
{
    return reading->given[option] != NULL && strcmp(reading->given[option], word) == 0;
}

static bool read_count(const struct reading *reading, enum sim_option option, uint64_t max, uint64_t *value)
{
    struct quantity_range range = {QUANTITY_COUNT, 1, max};
    return sim_option_quantity(reading->options, option, range, value, reading->error);
}

static bool read_symbols(const struct reading *reading)
{
    struct sim_settings *day = &reading->plan->day;
    uint64_t symbols = MIN(day->messages / MESSAGES_PER_SYMBOL, REAL_DAY_SYMBOLS);
    symbols = MAX(symbols, FEW_SYMBOLS);
    if (!read_count(reading, OPTION_SYMBOLS, SIM_MAX_SYMBOLS, &symbols)) {
        return false;
    }
    uint32_t room = sim_day_max_symbols(day->messages);
    if (symbols > room && reading->given[OPTION_SYMBOLS] != NULL) {
        command_fail(EXIT_OK, "warning: %" PRIu64 " messages can list only %u of the %" PRIu64 " symbols",
                     day->messages, room, symbols);
    }
    day->symbols = (uint32_t)MIN(symbols, room);
    return true;
}

static bool read_day(const struct reading *reading)
{
    struct sim_plan *plan = reading->plan;
    const char *seed = reading->given[OPTION_SEED];
    const char *schema = reading->given[OPTION_SCHEMA];
    plan->input = reading->given[OPTION_INPUT];
    plan->day.messages = plan->input != NULL ? SIM_MAX_MESSAGES : DEFAULT_MESSAGES;
    plan->day.seed = 1;
    plan->schema = schema != NULL ? schema_find(schema) : &itch50_schema;
    if (seed != NULL && !text_to_u64(seed, &plan->day.seed)) {
        return error_set(reading->error, "--seed: '%s' is not a whole number below 2^64", seed);
    }
    if (plan->schema == NULL) {
        return error_set(reading->error, "--schema: '%s' is not one of %s", schema, schema_names());
    }
    return read_count(reading, OPTION_MESSAGES, SIM_MAX_MESSAGES, &plan->day.messages) &&
           read_symbols(reading);
}

static void name_session_after_input(struct sim_plan *plan)
{
    size_t length = 0;
    for (const char *at = basename(plan->input); *at != '\0' && *at != '.'; at++) {
        if (isalnum((unsigned char)*at) && length < MOLD_SESSION_SIZE) {
            plan->session[length++] = *at;
        }
    }
}

static void name_session(struct sim_plan *plan)
{
    uint32_t date = plan->input != NULL ? calendar_date_in_file_name(plan->input) : 0;
    if (plan->input != NULL && date == 0) {
        name_session_after_input(plan);
    }
    if (plan->session[0] == '\0') {
        date = date != 0 ? date : calendar_date_at(clock_wall_ns(), plan->schema->zone);
        snprintf(plan->session, sizeof plan->session, "%" PRIu32, date);
    }
}

/* Both protocols pad their texts with spaces. */
static bool check_field(const struct reading *reading, enum sim_option option, size_t width)
{
    const char *text = reading->given[option];
    if (text == NULL) {
        return true;
    }
    size_t length = 0;
    while (isgraph((unsigned char)text[length])) {
        length++;
    }
    if (length == 0 || length > width || text[length] != '\0') {
        error_format(reading->error, "it must have 1 to %zu ASCII characters, and no spaces", width);
        return sim_option_blame(option, reading->error);
    }
    return true;
}

static bool read_names(const struct reading *reading)
{
    struct sim_plan *plan = reading->plan;
    plan->user = reading->given[OPTION_USER];
    plan->password = reading->given[OPTION_PASSWORD];
    if (reading->given[OPTION_SESSION] != NULL) {
        text_copy(plan->session, sizeof plan->session, reading->given[OPTION_SESSION]);
    } else {
        name_session(plan);
    }
    return check_field(reading, OPTION_SESSION, MOLD_SESSION_SIZE) &&
           check_field(reading, OPTION_USER, CREDENTIALS_USER_LENGTH) &&
           check_field(reading, OPTION_PASSWORD, CREDENTIALS_PASSWORD_LENGTH);
}

static bool read_endpoint(const struct reading *reading, enum sim_option option, union endpoint *endpoint)
{
    struct address address;
    return (address_parse(reading->given[option], &address, reading->error) &&
            endpoint_resolve(&address, endpoint, reading->error)) ||
           sim_option_blame(option, reading->error);
}

static bool read_port(const struct reading *reading, enum sim_option option, struct sim_port_plan *port)
{
    port->is_wanted = reading->given[option] != NULL;
    if (port->is_wanted && !read_endpoint(reading, option, &port->local)) {
        return false;
    }
    if (port->is_wanted && endpoint_is_multicast(&port->local)) {
        error_format(reading->error, "it takes an address of this machine, not a multicast group");
        return sim_option_blame(option, reading->error);
    }
    return true;
}

static bool read_packing(const struct reading *reading, enum sim_option option, enum sim_part part)
{
    struct sim_line_plan *line = &reading->plan->lines[part];
    uint64_t count = 0;
    if (!is_given_as(reading, option, "mix") && !read_count(reading, option, MOLD_MAX_COUNT, &count)) {
        return false;
    }
    if (reading->given[option] != NULL) {
        line->per_packet = (uint16_t)count;
        line->mix_of = part;
    }
    return true;
}

/* Line B is as line A, but for what its own options say. */
static bool read_lines(const struct reading *reading)
{
    static const struct {
        enum sim_option to;
        enum sim_option interface;
        enum sim_option per_packet;
    } names[SIM_LINE_COUNT] = {
        {OPTION_MOLD, OPTION_INTERFACE, OPTION_PER_PACKET},
        {OPTION_MOLD_B, OPTION_INTERFACE_B, OPTION_PER_PACKET_B},
    };
    struct sim_line_plan *lines = reading->plan->lines;
    for (enum sim_part i = SIM_LINE_A; i <= SIM_LINE_B && reading->given[names[i].to] != NULL; i++) {
        const char *interface = reading->given[names[i].interface];
        lines[i] = lines[SIM_LINE_A];
        lines[i].is_wanted = true;
        lines[i].interface = interface != NULL ? interface : lines[i].interface;
        if (!read_endpoint(reading, names[i].to, &lines[i].to) ||
            !read_packing(reading, names[i].per_packet, i)) {
            return false;
        }
    }
    return true;
}

static bool check_multicast_only(const struct reading *reading, enum sim_option option, bool is_multicast)
{
    if (reading->given[option] != NULL && !is_multicast) {
        error_format(reading->error, "it has no effect on a line that is not sent to a multicast group");
        return sim_option_blame(option, reading->error);
    }
    return true;
}

static bool read_multicast(const struct reading *reading)
{
    const struct sim_line_plan *lines = reading->plan->lines;
    bool b_is_multicast = endpoint_is_multicast(&lines[SIM_LINE_B].to);
    bool any_is_multicast = endpoint_is_multicast(&lines[SIM_LINE_A].to) || b_is_multicast;
    uint64_t hops = 1;
    struct quantity_range range = {QUANTITY_COUNT, 0, UINT8_MAX};
    bool is_valid = sim_option_quantity(reading->options, OPTION_HOPS, range, &hops, reading->error);
    reading->plan->hops = (int)hops;
    return is_valid && check_multicast_only(reading, OPTION_HOPS, any_is_multicast) &&
           check_multicast_only(reading, OPTION_INTERFACE, any_is_multicast) &&
           check_multicast_only(reading, OPTION_INTERFACE_B, b_is_multicast);
}

static bool read_addresses(const struct reading *reading)
{
    struct sim_plan *plan = reading->plan;
    plan->allows_remote = reading->given[OPTION_ALLOW_REMOTE] != NULL;
    return read_lines(reading) && read_multicast(reading) &&
           read_port(reading, OPTION_REQUESTS, &plan->requests) &&
           read_port(reading, OPTION_SOUP, &plan->soup);
}

static bool check_has_times(const struct reading *reading, enum sim_option option)
{
    const struct schema *schema = reading->plan->schema;
    if (schema->time_of == NULL) {
        error_format(reading->error, "messages of the schema %s carry no time", schema->name);
        return sim_option_blame(option, reading->error);
    }
    return true;
}

static bool read_pace(const struct reading *reading)
{
    struct pace *pace = &reading->plan->pace;
    if (reading->given[OPTION_SPEED] == NULL) {
        bool is_flat_out = is_given_as(reading, OPTION_RATE, "max");
        pace->rate = is_flat_out ? 0 : DEFAULT_RATE;
        return is_flat_out || read_count(reading, OPTION_RATE, MAX_RATE, &pace->rate);
    }
    uint64_t speed = 0;
    struct quantity_range range = {QUANTITY_FACTOR, 1, (uint64_t)FACTOR_ONE * FACTOR_ONE};
    bool is_valid = sim_option_quantity(reading->options, OPTION_SPEED, range, &speed, reading->error);
    pace->speed = (double)speed / FACTOR_ONE;
    return is_valid && check_has_times(reading, OPTION_SPEED);
}

static bool read_start(const struct reading *reading)
{
    struct sim_plan *plan = reading->plan;
    const char *text = reading->given[OPTION_FROM];
    plan->from_seq = 1;
    if (text == NULL || strchr(text, ':') == NULL) {
        return read_count(reading, OPTION_FROM, SIM_MAX_MESSAGES, &plan->from_seq);
    }
    return check_has_times(reading, OPTION_FROM) &&
           (calendar_parse_time(text, 0, plan->schema->zone, 0, &plan->from_time_ns, reading->error) ||
            sim_option_blame(OPTION_FROM, reading->error));
}

bool sim_parse_wait(const char *text, int64_t *wait_ns, struct error *error)
{
    uint64_t value = SIM_FOREVER_NS;
    struct quantity_range range = {QUANTITY_DURATION, 0, LONGEST_WAIT_NS};
    bool is_valid = strcmp(text, "forever") == 0 || quantity_parse(text, range, &value, error);
    *wait_ns = (int64_t)value;
    return is_valid;
}

static bool read_wait(const struct reading *reading, enum sim_option option, int64_t *wait_ns)
{
    const char *text = reading->given[option];
    return text == NULL || sim_parse_wait(text, wait_ns, reading->error) ||
           sim_option_blame(option, reading->error);
}

static bool read_waits(const struct reading *reading)
{
    struct sim_plan *plan = reading->plan;
    uint64_t heartbeat_ns = NS_PER_S;
    struct quantity_range range = {QUANTITY_DURATION, NS_PER_MS, LONGEST_WAIT_NS};
    bool is_valid =
        sim_option_quantity(reading->options, OPTION_HEARTBEAT, range, &heartbeat_ns, reading->error);
    plan->heartbeat_ns = (int64_t)heartbeat_ns;
    plan->linger_ns = DEFAULT_LINGER_S * NS_PER_S;
    return is_valid && read_wait(reading, OPTION_DELAY, &plan->delay_ns) &&
           read_wait(reading, OPTION_END_DELAY, &plan->end_delay_ns) &&
           read_wait(reading, OPTION_LINGER, &plan->linger_ns);
}

static bool read_share(const struct reading *reading, enum sim_option option, uint64_t *share)
{
    struct quantity_range range = {QUANTITY_SHARE, 0, FACTOR_ONE};
    return sim_option_quantity(reading->options, option, range, share, reading->error);
}

static unsigned served_parts(const struct sim_plan *plan)
{
    return (unsigned)(plan->lines[SIM_LINE_A].is_wanted << SIM_LINE_A |
                      plan->lines[SIM_LINE_B].is_wanted << SIM_LINE_B |
                      plan->requests.is_wanted << SIM_REQUESTS | plan->soup.is_wanted << SIM_SOUP);
}

static bool read_faults(const struct reading *reading)
{
    const struct sim_options *options = reading->options;
    struct sim_faults *faults = &reading->plan->faults;
    faults->seed = reading->plan->day.seed;
    for (size_t i = 0; i < options->drops.count; i++) {
        if (!sim_parse_drops(options->drops.values[i], faults, reading->error)) {
            return sim_option_blame(OPTION_DROP, reading->error);
        }
    }
    for (size_t i = 0; i < options->outages.count; i++) {
        if (!sim_parse_outage(options->outages.values[i], served_parts(reading->plan), faults,
                              reading->error)) {
            return error_wrap(reading->error, "--outage %.64s", options->outages.values[i]);
        }
    }
    return read_share(reading, OPTION_LOSS, &faults->loss[SIM_LINE_A]) &&
           read_share(reading, OPTION_LOSS, &faults->loss[SIM_LINE_B]) &&
           read_share(reading, OPTION_LOSS_B, &faults->loss[SIM_LINE_B]) &&
           read_share(reading, OPTION_ANSWER_LOSS, &faults->loss[SIM_REQUESTS]) &&
           read_share(reading, OPTION_DUPLICATE, &faults->duplication) &&
           read_share(reading, OPTION_REORDER, &faults->reordering);
}

bool sim_plan_read(const struct sim_options *options, struct sim_plan *plan, struct error *error)
{
    memset(plan, 0, sizeof *plan);
    const struct reading reading = {options, options->given, plan, error};
    return sim_options_check(options, error) && read_day(&reading) && read_names(&reading) &&
           read_addresses(&reading) && read_pace(&reading) && read_start(&reading) && read_waits(&reading) &&
           read_faults(&reading);
}
