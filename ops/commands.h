/* The commands of `dfh`. Each takes its own name as argv[0] and returns the exit code. */
#pragma once

int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_reload(int argc, char **argv);
int command_channel(int argc, char **argv);
int command_customer(int argc, char **argv);
int command_sub(int argc, char **argv);
int command_sim(int argc, char **argv);
