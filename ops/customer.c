/* `dfh customer`: turns a command line into a request to change one customer. */
#include <stdio.h>

#include "common/base/command.h"
#include "common/base/memory.h"
#include "common/config/config.h"
#include "common/config/credentials.h"
#include "common/config/syntax.h"
#include "ops/commands.h"
#include "ops/customer_apply.h"
#include "ops/customer_list.h"

static const struct action {
    const char *word;
    const char *done;
    struct command command;
} actions[] = {
    [CUSTOMER_ADD] =
        {"add",
         "added",
         {"dfh customer add NAME",
          "Writes conf.d/NAME.conf, and reloads if the set is running. For example:\n\n"
          "  dfh customer add acme --channel nasdaq --protocol soup --listen 127.0.0.1:9001 \\\n"
          "      --user acme --password-stdin --set symbols=all < password.txt\n"
          "  dfh customer add floor --channel nasdaq --protocol mold --send-to 10.1.0.7:26477 \\\n"
          "      --listen 10.1.0.2:26478 --set allow=10.1.0.7 --set symbols=all",
          NULL, 1, 1}},
    [CUSTOMER_SET] =
        {"set",
         "changed",
         {"dfh customer set NAME",
          "Changes a customer's keys in the file that defines it, and reloads if the set is running.", NULL,
          1, 1}},
    [CUSTOMER_REMOVE] =
        {"remove",
         "removed",
         {"dfh customer remove NAME",
          "Takes a customer out of the file that defines it, and reloads if the set is running.", NULL, 1,
          1}},
};

/* The keys that have an option of their own. */
static const char *const option_keys[] = {"channel", "protocol", "listen", "user", "send_to"};

struct arguments {
    const char *values[COUNT_OF(option_keys)];
    const char *password_stdin;
    const char **sets;
    size_t set_count;
    const char **unsets;
    size_t unset_count;
};

static struct command_line parse_arguments(enum customer_action action, int argc, char **argv,
                                           struct arguments *given)
{
    const struct command_option unset = {
        "unset", 0, "KEY", "take a key out; may be repeated", given->unsets, &given->unset_count};
    const struct command_option options[] = {
        {option_keys[0], 0, "CHANNEL", "the channel to deliver", &given->values[0], NULL},
        {option_keys[1], 0, "PROTOCOL", "soup or mold", &given->values[1], NULL},
        {option_keys[2], 0, "HOST:PORT", "where the customer connects, or sends Mold requests",
         &given->values[2], NULL},
        {option_keys[3], 0, "USER", "its login name", &given->values[3], NULL},
        {"send-to", 0, "HOST:PORT", "the receiver or multicast group, for Mold", &given->values[4], NULL},
        {"password-stdin", 0, NULL, "read its password from standard input", &given->password_stdin, NULL},
        {"set", 0, "KEY=VALUE", "any key of a [customer] section; may be repeated", given->sets,
         &given->set_count},
        action == CUSTOMER_SET ? unset : (struct command_option){0},
        {0},
    };
    struct command command = actions[action].command;
    command.options = action == CUSTOMER_REMOVE ? NULL : options;
    return command_parse(&command, argc, argv);
}

/* The key ends at the end of its text, a space or '='. `changes` gets a copy of it. */
static bool add_change(struct changes *changes, const char *key_text, const char *value, struct error *error)
{
    char *key = syntax_lower(memory_copy_text(key_text));
    key[strcspn(key, " =")] = '\0';
    bool is_repeated = changes_find(changes, key) != NULL;
    changes->items = memory_resize(changes->items, changes->count + 1, sizeof *changes->items);
    changes->items[changes->count++] = (struct change){key, value};
    if (key[0] == '\0' || key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_-")] != '\0') {
        return error_set(error, "'%s' is not a key", key);
    }
    if (value != NULL && !syntax_is_plain(value)) {
        return error_set(error,
                         "the value of %s holds a line break, a comment, a quote or a space at one end", key);
    }
    return !is_repeated || error_set(error, "%s is given twice", key);
}

static bool add_assignment(struct changes *changes, const char *text, struct error *error)
{
    const char *equals = text + strcspn(text, " =");
    equals += strspn(equals, " ");
    if (*equals != '=') {
        return error_set(error, "--set takes KEY=VALUE");
    }
    return add_change(changes, text, equals + 1 + strspn(equals + 1, " "), error);
}

static bool hash_password_from_stdin(struct password_hash *hash, struct error *error)
{
    char line[128];
    size_t size = 0;
    for (int byte; size < sizeof line - 1 && (byte = getchar()) != EOF && byte != '\n';) {
        line[size++] = (char)byte;
    }
    bool usable = credentials_take_password(line, size, error) &&
                  (line[0] != '\0' || error_set(error, "there is no password on standard input"));
    if (usable) {
        *hash = password_hash_create(line, true);
    }
    explicit_bzero(line, sizeof line);
    return usable;
}

/* `hash` must outlive `changes`. */
static bool collect_changes(const struct arguments *given, struct password_hash *hash,
                            struct changes *changes, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(option_keys); i++) {
        ok = given->values[i] == NULL || add_change(changes, option_keys[i], given->values[i], error);
    }
    if (ok && given->password_stdin != NULL) {
        ok = hash_password_from_stdin(hash, error) && add_change(changes, "password_hash", hash->text, error);
    }
    for (size_t i = 0; ok && i < given->set_count; i++) {
        ok = add_assignment(changes, given->sets[i], error);
    }
    for (size_t i = 0; ok && i < given->unset_count; i++) {
        ok = strpbrk(given->unsets[i], " =") == NULL ? add_change(changes, given->unsets[i], NULL, error)
                                                     : error_set(error, "--unset takes one KEY");
    }
    return ok;
}

static bool check_request(const struct customer_request *request, struct error *error)
{
    if (request->action == CUSTOMER_ADD && !config_name_is_valid(request->name)) {
        return error_set(error, "a name has " NAME_RULE);
    }
    return request->action != CUSTOMER_SET || request->changes.count > 0 ||
           error_set(error, "no option says what to change (see --help)");
}

static int change_customer(enum customer_action action, int argc, char **argv)
{
    struct arguments given = {
        .sets = memory_zeroed((size_t)argc * sizeof *given.sets),
        .unsets = memory_zeroed((size_t)argc * sizeof *given.unsets),
    };
    struct command_line line = parse_arguments(action, argc, argv, &given);
    struct customer_request request = {.action = action, .name = line.operands[0]};
    struct password_hash hash;
    struct path path;
    struct error error;
    bool is_sound = config_find(line.config, &path, &error) &&
                    collect_changes(&given, &hash, &request.changes, &error) &&
                    check_request(&request, &error);
    int exit_code = is_sound ? customer_apply(path.text, &request, &error) : EXIT_USAGE;
    for (size_t i = 0; i < request.changes.count; i++) {
        free((char *)request.changes.items[i].key);
    }
    free(request.changes.items);
    free(given.sets);
    free(given.unsets);
    if (exit_code != EXIT_OK) {
        command_fail(exit_code, "customer %s was not %s: %s", request.name, actions[action].done, error.text);
    }
    return exit_code;
}

/* Moves the action's word to argv[1], ahead of a -c FILE. */
static void bring_action_forward(int argc, char **argv)
{
    int at = 1;
    while (at < argc && argv[at][0] == '-') {
        at += strcmp(argv[at], "-c") == 0 || strcmp(argv[at], "--config") == 0 ? 2 : 1;
    }
    if (at < argc) {
        char *word = argv[at];
        memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
        argv[1] = word;
    }
}

int command_customer(int argc, char **argv)
{
    bring_action_forward(argc, argv);
    const char *word = argc > 1 ? argv[1] : "";
    if (strcmp(word, "list") == 0) {
        return customer_list(argc - 1, argv + 1);
    }
    for (enum customer_action action = 0; action < COUNT_OF(actions); action++) {
        if (strcmp(word, actions[action].word) == 0) {
            return change_customer(action, argc - 1, argv + 1);
        }
    }
    if (word[0] != '\0' && word[0] != '-') {
        return command_fail(EXIT_USAGE, "customer has no action '%s'; it has add, set, remove and list",
                            word);
    }
    static const struct command command = {
        "dfh customer add|set|remove|list",
        "Adds, changes, removes or lists customers. Each action has its own --help.", NULL, 0, 0};
    command_parse(&command, argc, argv);
    return command_fail(EXIT_USAGE, "an action is missing (usage: %s; see --help)", command.usage);
}
