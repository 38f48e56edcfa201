/* `dfh sim`: writes a seeded ITCH day, or serves a day as an exchange. It reads no configuration. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/command.h"
#include "common/base/files.h"
#include "ops/commands.h"
#include "ops/sim/exchange.h"
#include "ops/sim/options.h"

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
    struct sim_options options;
    sim_options_parse(&options, argc, argv);
    struct sim_plan plan;
    struct error error;
    bool is_valid = sim_plan_read(&options, &plan, &error);
    sim_options_fini(&options);
    if (!is_valid) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    if (plan.lines[SIM_LINE_A].is_wanted || plan.soup.is_wanted) {
        return sim_exchange_run(&plan);
    }
    const char *output = options.given[OPTION_OUTPUT];
    bool has_file = output != NULL && strcmp(output, "-") != 0;
    return has_file ? write_to_file(output, plan.day) : write_to_standard_output(plan.day);
}
