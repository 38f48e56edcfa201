/* Command lines: one table for each command gives both its parsing and its --help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct command_option {
    const char *name;  /* without the dashes */
    char letter;       /* its short form, or 0 */
    const char *value; /* what --help calls its value; NULL for a flag */
    const char *help;
    const char **result;  /* gets the value; for a flag, its name */
    size_t *repeat_count; /* if set, the option may be repeated and `result` has room for argc values */
};

/* An entry that only starts a group of options in --help. */
static inline struct command_option command_heading(const char *text)
{
    return (struct command_option){.name = "", .help = text};
}

struct command {
    const char *usage;                    /* "dfh sub CHANNEL" */
    const char *summary;                  /* a sentence or a short paragraph */
    const struct command_option *options; /* ends with an empty entry; may be NULL */
    int min_operands;
    int max_operands;
};

struct command_line {
    const char *config; /* -c FILE, which every command takes; NULL if not given */
    char **operands;
    int operand_count;
};

/* argv[0] is the command's name. Exits 0 after --help, and 2 with the reason after wrong usage. */
struct command_line command_parse(const struct command *command, int argc, char **argv);

/* An option's value as a number, or `otherwise` if it was not given. Exits 2 if it is no number, or too
 * small. */
uint64_t command_number(const char *option, const char *text, uint64_t least, uint64_t otherwise);

/* One of several commands of a program. */
struct subcommand {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv); /* gets the command's name as argv[0] */
};

/* Runs the one that argv[1] names, and returns its exit code. The table ends with an empty entry. */
int command_dispatch(const char *program, const struct subcommand *commands, int argc, char **argv);

/* Prints "dfh: ..." on standard error, with control characters defused, and returns `exit_code`. */
int command_fail(int exit_code, const char *format, ...) __attribute__((format(printf, 2, 3)));
