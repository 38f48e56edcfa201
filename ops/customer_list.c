#include "ops/customer_list.h"

#include "common/base/command.h"
#include "common/config/settings.h"
#include "ops/table.h"

static const struct column columns[] = {
    {"name", "NAME", COLUMN_TEXT},
    {"channel", "CHANNEL", COLUMN_TEXT},
    {"protocol", "PROTOCOL", COLUMN_TEXT},
    {"listen", "LISTEN", COLUMN_TEXT},
    {"user", "USER", COLUMN_TEXT},
    {"send_to", "SEND_TO", COLUMN_TEXT},
    {0},
};

static void add_address(struct table *table, const struct address *address)
{
    table_add_text(table, address->port != 0, address_print(address).text);
}

static void add_row(struct table *table, const struct customer_config *customer)
{
    table_add_text(table, true, customer->name);
    table_add_text(table, true, customer->channel->name);
    table_add_text(table, true, settings_find(SECTION_CUSTOMER, "protocol")->choices[customer->protocol]);
    add_address(table, &customer->listen);
    table_add_text(table, customer->user != NULL, customer->user != NULL ? customer->user : "");
    add_address(table, &customer->mold.send_to);
}

int customer_list(int argc, char **argv)
{
    const char *as_json = NULL;
    const struct command_option options[] = {{"json", 0, NULL, "print JSON", &as_json, NULL}, {0}};
    const struct command command = {"dfh customer list", "Prints the configured customers.", options, 0, 0};
    struct command_line line = command_parse(&command, argc, argv);
    struct error error;
    struct config *config = config_find_and_load(line.config, &error);
    if (config == NULL) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    struct table table = {.name = "customers", .columns = columns};
    for (size_t i = 0; i < config->customer_count; i++) {
        add_row(&table, &config->customers[i]);
    }
    config_free(config);
    return table_print(&table, as_json != NULL);
}
