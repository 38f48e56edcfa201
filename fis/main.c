/* Instrumentation. `dfh` hands its monitoring commands to this program. */
#include "common/base/command.h"
#include "fis/commands.h"

int main(int argc, char **argv)
{
    static const struct subcommand commands[] = {
        {"status", "show processes, channels, customers and alarms", command_status},
        {"tail", "watch a channel read-only", command_tail},
        {0},
    };
    return command_dispatch("dfh-fis", commands, argc, argv);
}
