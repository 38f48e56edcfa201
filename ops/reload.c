/* `dfh reload`. */
#include "ops/reload.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/config/layout.h"
#include "common/control/control.h"
#include "common/daemon/process.h"
#include "ops/commands.h"

enum { ATTEMPTS = 200, PAUSE_NS = 10 * NS_PER_MS };

static enum reload_outcome explain_absence(const struct site *site, struct error *error)
{
    size_t count;
    free(process_list_running(site, &count));
    error_format(error, count > 0 ? "the set is running without its supervisor; dfh run adopts it"
                                  : "dfh is not running");
    return count > 0 ? RELOAD_FAILED : RELOAD_NOT_RUNNING;
}

enum reload_outcome reload_request(const struct site *site, struct error *error)
{
    const struct process supervisor = {.role = ROLE_SUPERVISOR};
    struct control_message request = control_request(CONTROL_RELOAD, "");
    /* A supervisor that has only just started, or whose socket was deleted, listens in a moment. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (process_holder(site, &supervisor) == 0) {
            return explain_absence(site, error);
        }
        struct control_message reply = control_call(site, role_name(ROLE_SUPERVISOR), &request, -1);
        *error = reply.text;
        if (reply.type != CONTROL_LATER) {
            return reply.type == CONTROL_DONE      ? RELOAD_APPLIED
                   : reply.type == CONTROL_REFUSED ? RELOAD_INVALID
                                                   : RELOAD_FAILED;
        }
        clock_sleep_ns(PAUSE_NS);
    }
    error_format(error, "the supervisor does not listen in %s; run_dir cannot change while the set runs",
                 site->run_dir.text);
    return RELOAD_FAILED;
}

int command_reload(int argc, char **argv)
{
    static const struct command command = {
        .usage = "dfh reload",
        .summary = "Applies the configuration, touching only what changed, and returns when it is in force.",
    };
    struct command_line line = command_parse(&command, argc, argv);
    struct error error;
    struct config *config = config_find_and_load(line.config, &error);
    if (config == NULL) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    enum reload_outcome outcome = reload_request(&config->site, &error);
    config_free(config);
    if (outcome == RELOAD_APPLIED && error.text[0] == '\0') {
        return EXIT_OK;
    }
    return command_fail(outcome == RELOAD_INVALID ? EXIT_USAGE : EXIT_FAILED, "%s", error.text);
}
