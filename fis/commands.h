/* The monitors. They open and map everything read-only and ask no process, so nothing waits for them. */
#pragma once

int command_status(int argc, char **argv);
int command_tail(int argc, char **argv);
