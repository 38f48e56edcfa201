/* `dfh`, the operator's command. */
#include <unistd.h>

#include "common/base/command.h"
#include "common/base/files.h"
#include "ops/commands.h"

/* Monitors are a program of their own, which maps everything read-only. */
static int run_monitor(int argc, char **argv)
{
    (void)argc;
    struct path program = path_of_sibling("dfh-fis");
    execv(program.text, argv - 1);
    return command_fail(EXIT_FAILED, "cannot start %s: %m", program.text);
}

int main(int argc, char **argv)
{
    static const struct subcommand commands[] = {
        {"run", "start and supervise the process set", command_run},
        {"check", "validate the configuration", command_check},
        {"reload", "apply a changed configuration", command_reload},
        {"status", "show processes, channels, customers and alarms", run_monitor},
        {"channel", "list channels, or the stored sessions of one", command_channel},
        {"customer", "add, set, remove or list customers", command_customer},
        {"sub", "print a channel's messages, past or live", command_sub},
        {"tail", "watch a channel read-only", run_monitor},
        {"sim", "write a simulated ITCH day, or serve one as an exchange", command_sim},
        {0},
    };
    return command_dispatch("dfh", commands, argc, argv);
}
