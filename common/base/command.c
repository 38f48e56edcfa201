#include "common/base/command.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/text.h"

enum { MAX_OPTIONS = 64, FIRST_LONG_CODE = 256 };

struct option_table {
    struct command_option entries[MAX_OPTIONS];
    int count;
};

int command_fail(int exit_code, const char *format, ...)
{
    char text[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_defuse(text);
    fprintf(stderr, "dfh: %s\n", text);
    return exit_code;
}

static void add_option(struct option_table *table, struct command_option option)
{
    REQUIRE(table->count < MAX_OPTIONS);
    table->entries[table->count++] = option;
}

static bool is_heading(const struct command_option *option)
{
    return option->name[0] == '\0';
}

static _Noreturn void print_help(const struct command *command, const struct option_table *table)
{
    printf("Usage: %s [OPTIONS]\n\n%s\n\nOptions:\n", command->usage, command->summary);
    for (int i = 0; i < table->count; i++) {
        const struct command_option *option = &table->entries[i];
        if (is_heading(option)) {
            printf("\n%s:\n", option->help);
            continue;
        }
        char letter[] = {'-', option->letter, ',', '\0'};
        char form[64];
        snprintf(form, sizeof form, "%3s --%s %s", option->letter != 0 ? letter : "", option->name,
                 option->value != NULL ? option->value : "");
        printf("  %-26s %s\n", form, option->help);
    }
    exit(EXIT_OK);
}

static _Noreturn void refuse(const struct command *command, const char *reason, const char *word)
{
    exit(command_fail(EXIT_USAGE, "%s%s (usage: %s; see --help)", reason, word, command->usage));
}

static int code_of(const struct option_table *table, int index)
{
    char letter = table->entries[index].letter;
    return letter != 0 ? letter : FIRST_LONG_CODE + index;
}

static void take_value(const struct command *command, const struct command_option *option)
{
    const char *value = option->value != NULL ? optarg : option->name;
    if (option->repeat_count != NULL) {
        option->result[(*option->repeat_count)++] = value;
    } else if (*option->result != NULL && option->value != NULL) {
        refuse(command, "given twice: --", option->name);
    } else {
        *option->result = value;
    }
}

static void read_options(const struct command *command, const struct option_table *table, int argc,
                         char **argv)
{
    struct option long_options[MAX_OPTIONS + 1] = {{0}};
    char letters[2 * MAX_OPTIONS + 2] = ":";
    int long_count = 0;
    for (int i = 0; i < table->count; i++) {
        const struct command_option *option = &table->entries[i];
        if (is_heading(option)) {
            continue;
        }
        bool has_value = option->value != NULL;
        long_options[long_count++] = (struct option){option->name, has_value, NULL, code_of(table, i)};
        if (option->letter != 0) {
            sprintf(letters + strlen(letters), "%c%s", option->letter, has_value ? ":" : "");
        }
    }
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
        if (code == ':' || code == '?') {
            refuse(command, code == ':' ? "a value must follow " : "unknown option ", argv[optind - 1]);
        }
        for (int i = 0; i < table->count; i++) {
            if (code_of(table, i) == code) {
                take_value(command, &table->entries[i]);
            }
        }
    }
}

struct command_line command_parse(const struct command *command, int argc, char **argv)
{
    struct command_line line = {0};
    const char *help = NULL;
    struct option_table table = {.count = 0};
    for (const struct command_option *option = command->options; option && option->name; option++) {
        add_option(&table, *option);
    }
    add_option(&table, (struct command_option){"config", 'c', "FILE",
                                               "else $DFH_CONFIG, ./dfh.conf or /etc/dfh/dfh.conf",
                                               &line.config, NULL});
    add_option(&table, (struct command_option){"help", 'h', NULL, "print this text", &help, NULL});

    read_options(command, &table, argc, argv);
    if (help != NULL) {
        print_help(command, &table);
    }
    line.operands = argv + optind;
    line.operand_count = argc - optind;
    if (line.operand_count < command->min_operands) {
        refuse(command, "an argument is missing", "");
    }
    if (line.operand_count > command->max_operands) {
        refuse(command, "unexpected argument ", line.operands[command->max_operands]);
    }
    return line;
}

uint64_t command_number(const char *option, const char *text, uint64_t least, uint64_t otherwise)
{
    uint64_t value = otherwise;
    if (text != NULL && (!text_to_u64(text, &value) || value < least)) {
        exit(command_fail(EXIT_USAGE, "%s takes a whole number from %" PRIu64 " up, not \"%s\"", option,
                          least, text));
    }
    return value;
}

int command_dispatch(const char *program, const struct subcommand *commands, int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    for (const struct subcommand *command = commands; command->name != NULL; command++) {
        if (strcmp(name, command->name) == 0) {
            return command->run(argc - 1, argv + 1);
        }
    }
    bool asks_for_help = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    if (!asks_for_help && argc > 1) {
        command_fail(EXIT_USAGE, "there is no command %s", name);
    }
    FILE *output = asks_for_help ? stdout : stderr;
    fprintf(output, "Usage: %s COMMAND [-c FILE] [OPTIONS]\n\nCommands, each with its own --help:\n",
            program);
    for (const struct subcommand *command = commands; command->name != NULL; command++) {
        fprintf(output, "  %-10s %s\n", command->name, command->summary);
    }
    return asks_for_help ? EXIT_OK : EXIT_USAGE;
}
