/* `dfh channel`: what is stored of each channel. */
#include <stdlib.h>

#include "common/base/command.h"
#include "common/config/layout.h"
#include "common/config/quantity.h"
#include "ops/channel_stock.h"
#include "ops/commands.h"
#include "ops/table.h"

struct request {
    struct command_line line;
    struct config *config;
    bool as_json;
};

/* Exits on wrong usage or configuration. */
static struct request read_request(struct command command, int argc, char **argv)
{
    const char *json = NULL;
    const struct command_option options[] = {{"json", 0, NULL, "print JSON", &json, NULL}, {0}};
    command.options = options;
    struct request request = {.line = command_parse(&command, argc, argv)};
    struct error error;
    request.as_json = json != NULL;
    request.config = config_find_and_load(request.line.config, &error);
    if (request.config == NULL) {
        exit(command_fail(EXIT_USAGE, "%s", error.text));
    }
    return request;
}

static const char *state_of(const struct stocked_session *stocked)
{
    if (!stocked->has_ended) {
        return "open";
    }
    return stocked->segment_count > 0 ? "ended" : "expired";
}

static void add_last_seq(struct table *table, const struct stocked_session *stocked)
{
    table_add_number(table, stocked->session.ordinal != 0 && stocked->end_seq != SEQ_LIMIT,
                     stocked->end_seq - 1);
}

static void add_session_row(struct table *table, const struct stocked_session *stocked)
{
    const struct session *session = &stocked->session;
    uint32_t date = session->day.date;
    table_add_text(table, true, session->name);
    table_add_text(table, date != 0,
                   path_format("%04u-%02u-%02u", date / 10000, date / 100 % 100, date % 100).text);
    table_add_text(table, true, state_of(stocked));
    table_add_text(table, true, session->schema);
    table_add_number(table, stocked->first_seq < stocked->end_seq, stocked->first_seq);
    add_last_seq(table, stocked);
    table_add_number(table, true, stocked->size);
    table_add_number(table, true, stocked->segment_count);
    table_add_number(table, true, stocked->compacted_count);
    table_add_text(table, stocked->segment_count > 0, calendar_print(stocked->written_ns).text);
}

static int print_sessions(const struct request *request, const char *channel)
{
    static const struct column columns[] = {
        {"name", "SESSION", COLUMN_TEXT},
        {"date", "DATE", COLUMN_TEXT},
        {"state", "STATE", COLUMN_TEXT},
        {"schema", "SCHEMA", COLUMN_TEXT},
        {"first_seq", "FIRST", COLUMN_NUMBER},
        {"last_seq", "LAST", COLUMN_NUMBER},
        {"bytes", "SIZE", COLUMN_BYTES},
        {"segments", "SEGMENTS", COLUMN_NUMBER},
        {"compacted_segments", "COMPACTED", COLUMN_NUMBER},
        {"written", "WRITTEN", COLUMN_TEXT},
        {0},
    };
    const struct channel_config *config = config_channel(request->config, channel);
    struct stock stock = {.count = 0};
    struct error error;
    if (config_name_is_valid(channel) &&
        !stock_take(&stock, layout_store(&request->config->site, channel).text, &error)) {
        return command_fail(EXIT_FAILED, "%s", error.text);
    }
    if (config == NULL && stock.count == 0) {
        return command_fail(EXIT_FAILED, "there is no channel %s", channel);
    }
    if (config != NULL && !config->store.persist) {
        command_fail(EXIT_OK, "channel %s has persist = off, so its sessions are not stored", channel);
    }
    struct table table = {.name = "sessions", .columns = columns};
    for (size_t i = 0; i < stock.count; i++) {
        add_session_row(&table, &stock.sessions[i]);
    }
    free(stock.sessions);
    return table_print(&table, request->as_json);
}

static int channel_sessions(int argc, char **argv)
{
    static const struct command command = {
        "dfh channel sessions CHANNEL",
        "Prints a channel's stored sessions, oldest first. The set need not be running.", NULL, 1, 1};
    struct request request = read_request(command, argc, argv);
    int exit_code = print_sessions(&request, request.line.operands[0]);
    config_free(request.config);
    return exit_code;
}

static void add_channel_row(struct table *table, const struct channel_config *channel,
                            const struct stock *stock)
{
    uint64_t size = 0;
    uint64_t kept_count = 0;
    for (size_t i = 0; i < stock->count; i++) {
        size += stock->sessions[i].size;
        kept_count += stock->sessions[i].segment_count > 0;
    }
    const struct store_config *store = &channel->store;
    struct stocked_session last = {.size = 0};
    const char *state = "waiting";
    if (!store->persist) {
        state = "transient";
    } else if (stock->count > 0) {
        last = stock->sessions[stock->count - 1];
        state = state_of(&last);
    }
    table_add_text(table, true, channel->name);
    table_add_text(table, true, channel->schema->name);
    table_add_text(table, last.session.ordinal != 0, last.session.name);
    table_add_text(table, true, state);
    add_last_seq(table, &last);
    table_add_number(table, true, kept_count);
    table_add_number(table, true, size);
    table_add_text(table, store->retain_ns != 0,
                   quantity_print((uint64_t)store->retain_ns, QUANTITY_DURATION).text);
    table_add_number(table, store->retain_size != 0, store->retain_size);
}

static int channel_list(int argc, char **argv)
{
    static const struct command command = {
        "dfh channel list",
        "Prints the configured channels, and what is stored of each. The set need not be running.", NULL, 0,
        0};
    static const struct column columns[] = {
        {"name", "CHANNEL", COLUMN_TEXT},
        {"schema", "SCHEMA", COLUMN_TEXT},
        {"session", "SESSION", COLUMN_TEXT},
        {"state", "STATE", COLUMN_TEXT},
        {"last_seq", "LAST", COLUMN_NUMBER},
        {"sessions", "SESSIONS", COLUMN_NUMBER},
        {"bytes", "SIZE", COLUMN_BYTES},
        {"retain", "RETAIN", COLUMN_TEXT},
        {"retain_size", "RETAIN_SIZE", COLUMN_BYTES},
        {0},
    };
    struct request request = read_request(command, argc, argv);
    const struct config *config = request.config;
    struct table table = {.name = "channels", .columns = columns};
    int exit_code = EXIT_OK;
    for (size_t i = 0; i < config->channel_count; i++) {
        struct stock stock;
        struct error error;
        if (stock_take(&stock, layout_store(&config->site, config->channels[i].name).text, &error)) {
            add_channel_row(&table, &config->channels[i], &stock);
            free(stock.sessions);
        } else {
            exit_code = command_fail(EXIT_FAILED, "%s", error.text);
        }
    }
    config_free(request.config);
    return table_print(&table, request.as_json) == EXIT_OK ? exit_code : EXIT_FAILED;
}

int command_channel(int argc, char **argv)
{
    static const struct subcommand commands[] = {
        {"list", "print the channels, and what is stored of each", channel_list},
        {"sessions", "print a channel's stored sessions", channel_sessions},
        {0},
    };
    return command_dispatch("dfh channel", commands, argc, argv);
}
