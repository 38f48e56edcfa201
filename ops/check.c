/* `dfh check`: reads the configuration with the daemons' own code, and touches nothing. */
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/command.h"
#include "common/config/config.h"
#include "ops/commands.h"

/* Only a warning, since the file may arrive later. It is not opened: it could be a pipe. */
static void warn_of_unreadable_source(const struct channel_config *channel)
{
    struct stat status;
    if (eaccess(channel->source_path, R_OK) != 0) {
        command_fail(EXIT_OK, "warning: channel %s: cannot read %s: %m", channel->name, channel->source_path);
    } else if (stat(channel->source_path, &status) == 0 && S_ISDIR(status.st_mode)) {
        command_fail(EXIT_OK, "warning: channel %s: %s is a folder", channel->name, channel->source_path);
    }
}

int command_check(int argc, char **argv)
{
    static const struct command command = {
        .usage = "dfh check",
        .summary = "Validates the configuration and changes nothing. Exits 0 if it is valid, else 2.",
    };
    struct command_line line = command_parse(&command, argc, argv);
    struct error error;
    struct config *config = config_find_and_load(line.config, &error);
    if (config == NULL || !config_check_files(config, &error)) {
        config_free(config);
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    for (size_t i = 0; i < config->channel_count; i++) {
        if (config->channels[i].source_path != NULL) {
            warn_of_unreadable_source(&config->channels[i]);
        }
    }
    command_fail(EXIT_OK, "%s is valid (channels: %zu, customers: %zu)", config->path.text,
                 config->channel_count, config->customer_count);
    config_free(config);
    return EXIT_OK;
}
