/* `dfh sim`: writes a seeded ITCH day. It reads no configuration. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/command.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/config/quantity.h"
#include "ops/commands.h"
#include "ops/sim/day.h"
#include "ops/sim/symbols.h"

enum { DEFAULT_MESSAGES = 1000000, MESSAGES_PER_SYMBOL = 1000, FEW_SYMBOLS = 16, REAL_DAY_SYMBOLS = 8900 };

struct sim_options {
    const char *messages;
    const char *symbols;
    const char *seed;
    const char *output;
};

/* Leaves `value` as it is if the option was not given. */
static bool read_count(const char *name, const char *text, uint64_t max, uint64_t *value, struct error *error)
{
    struct quantity_range range = {QUANTITY_COUNT, 1, max};
    return text == NULL || quantity_parse(text, range, value, error) || error_wrap(error, "--%s", name);
}

static bool read_settings(const struct sim_options *options, struct sim_settings *settings,
                          struct error *error)
{
    *settings = (struct sim_settings){.messages = DEFAULT_MESSAGES, .seed = 1};
    if (options->seed != NULL && !text_to_u64(options->seed, &settings->seed)) {
        return error_set(error, "--seed: '%s' is not a whole number below 2^64", options->seed);
    }
    if (!read_count("messages", options->messages, SIM_MAX_MESSAGES, &settings->messages, error)) {
        return false;
    }
    uint64_t symbols = MIN(settings->messages / MESSAGES_PER_SYMBOL, REAL_DAY_SYMBOLS);
    symbols = MAX(symbols, FEW_SYMBOLS);
    if (!read_count("symbols", options->symbols, SIM_MAX_SYMBOLS, &symbols, error)) {
        return false;
    }
    uint32_t room = sim_day_max_symbols(settings->messages);
    if (symbols > room && options->symbols != NULL) {
        command_fail(EXIT_OK, "warning: %" PRIu64 " messages can list only %u of the %" PRIu64 " symbols",
                     settings->messages, room, symbols);
    }
    settings->symbols = (uint32_t)MIN(symbols, room);
    return true;
}

static int write_to_file(const char *path, struct sim_settings settings)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE);
    if (fd < 0) {
        return command_fail(EXIT_FAILED, "cannot create %s: %m", path);
    }
    bool is_written = sim_day_write(fd, settings);
    if (close(fd) != 0 || !is_written) {
        return command_fail(EXIT_FAILED, "cannot write %s, which is left incomplete: %m", path);
    }
    return EXIT_OK;
}

static int write_to_standard_output(struct sim_settings settings)
{
    if (isatty(STDOUT_FILENO)) {
        return command_fail(EXIT_USAGE, "ITCH is binary and standard output is a terminal: give -o FILE");
    }
    if (!sim_day_write(STDOUT_FILENO, settings)) {
        return command_fail(EXIT_FAILED, "cannot write to standard output: %m");
    }
    return EXIT_OK;
}

int command_sim(int argc, char **argv)
{
    struct sim_options given = {0};
    const struct command_option options[] = {
        {"messages", 0, "N", "exactly this many, such as 30M (default 1M)", &given.messages, NULL},
        {"symbols", 0, "N", "default: one for 1,000 messages, from 16 to 8,900", &given.symbols, NULL},
        {"seed", 0, "N", "the same seed gives the same bytes (default 1)", &given.seed, NULL},
        {"output", 'o', "FILE", "default, or -: standard output", &given.output, NULL},
        {0},
    };
    const struct command command = {
        .usage = "dfh sim",
        .summary = "Writes a simulated day of Nasdaq ITCH 5.0 as a BinaryFILE. Needs no configuration.",
        .options = options,
    };
    command_parse(&command, argc, argv);
    struct sim_settings settings;
    struct error error;
    if (!read_settings(&given, &settings, &error)) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    bool has_file = given.output != NULL && strcmp(given.output, "-") != 0;
    return has_file ? write_to_file(given.output, settings) : write_to_standard_output(settings);
}
