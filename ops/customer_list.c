#include "ops/customer_list.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <yajl/yajl_gen.h>

#include "common/base/command.h"
#include "common/config/address.h"
#include "common/config/settings.h"

enum { COLUMN_COUNT = 6 };

static const char *const json_keys[COLUMN_COUNT] = {"name",   "channel", "protocol",
                                                    "listen", "user",    "send_to"};
static const char *const headings[COLUMN_COUNT] = {"NAME",   "CHANNEL", "PROTOCOL",
                                                   "LISTEN", "USER",    "SEND_TO"};

/* The loader lets only printable ASCII into these. */
struct row {
    const char *cells[COLUMN_COUNT]; /* NULL where there is no value */
    struct address_text listen;
    struct address_text send_to;
};

/* NULL for an address that is not set. */
static const char *address_cell(const struct address *address, struct address_text *printed)
{
    *printed = address_print(address);
    return address->port != 0 ? printed->text : NULL;
}

static void fill_row(struct row *row, const struct customer_config *customer)
{
    const char *protocol = settings_find(SECTION_CUSTOMER, "protocol")->choices[customer->protocol];
    const char *listen = address_cell(&customer->listen, &row->listen);
    const char *send_to = address_cell(&customer->mold.send_to, &row->send_to);
    const char *cells[] = {customer->name, customer->channel->name, protocol,
                           listen,         customer->user,          send_to};
    memcpy(row->cells, cells, sizeof row->cells);
}

static void print_cells(const char *const *cells, const int *widths)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        printf("%-*s", i + 1 < COLUMN_COUNT ? widths[i] + 2 : 0, cells[i] != NULL ? cells[i] : "-");
    }
    putchar('\n');
}

static void widen(int *widths, const char *const *cells)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        widths[i] = MAX(widths[i], cells[i] != NULL ? (int)strlen(cells[i]) : 1);
    }
}

static void print_table(const struct config *config)
{
    struct row row;
    int widths[COLUMN_COUNT] = {0};
    widen(widths, headings);
    for (size_t i = 0; i < config->customer_count; i++) {
        fill_row(&row, &config->customers[i]);
        widen(widths, row.cells);
    }
    print_cells(headings, widths);
    for (size_t i = 0; i < config->customer_count; i++) {
        fill_row(&row, &config->customers[i]);
        print_cells(row.cells, widths);
    }
}

static void add_json_text(yajl_gen json, const char *text)
{
    if (text != NULL) {
        yajl_gen_string(json, (const unsigned char *)text, strlen(text));
    } else {
        yajl_gen_null(json);
    }
}

static void print_json(const struct config *config)
{
    yajl_gen json = yajl_gen_alloc(NULL);
    REQUIRE(json != NULL);
    yajl_gen_map_open(json);
    add_json_text(json, "customers");
    yajl_gen_array_open(json);
    for (size_t i = 0; i < config->customer_count; i++) {
        struct row row;
        fill_row(&row, &config->customers[i]);
        yajl_gen_map_open(json);
        for (int k = 0; k < COLUMN_COUNT; k++) {
            add_json_text(json, json_keys[k]);
            add_json_text(json, row.cells[k]);
        }
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    const unsigned char *text = NULL;
    size_t size = 0;
    yajl_gen_get_buf(json, &text, &size);
    printf("%.*s\n", (int)size, text);
    yajl_gen_free(json);
}

int customer_list(int argc, char **argv)
{
    const char *as_json = NULL;
    const struct command_option options[] = {{"json", 0, NULL, "print JSON", &as_json, NULL}, {0}};
    const struct command command = {"dfh customer list", "Prints the configured customers.", options, 0, 0};
    struct command_line line = command_parse(&command, argc, argv);
    struct error error;
    struct path path;
    struct config *config = config_find(line.config, &path, &error) ? config_load(path.text, &error) : NULL;
    if (config == NULL) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    (as_json != NULL ? print_json : print_table)(config);
    config_free(config);
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    return written ? EXIT_OK : command_fail(EXIT_FAILED, "cannot write the list: %m");
}
