#include "ops/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <yajl/yajl_gen.h>

#include "common/base/command.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/schema/put.h"

enum { CELL_SIZE = 272 /* any HOST:PORT fits */, MOST_COLUMNS = 16 };

struct cell {
    bool is_known;
    uint64_t number;
    char text[CELL_SIZE];
};

static struct cell *add_cell(struct table *table, bool is_known)
{
    table->cells = memory_resize(table->cells, table->cell_count + 1, sizeof *table->cells);
    table->cells[table->cell_count] = (struct cell){.is_known = is_known};
    return &table->cells[table->cell_count++];
}

void table_add_text(struct table *table, bool is_known, const char *text)
{
    text_copy(add_cell(table, is_known)->text, CELL_SIZE, text);
}

void table_add_number(struct table *table, bool is_known, uint64_t number)
{
    add_cell(table, is_known)->number = number;
}

static size_t column_count(const struct table *table)
{
    size_t count = 0;
    while (table->columns[count].key != NULL) {
        count++;
    }
    return count;
}

static void spell_size(struct cell *cell)
{
    double size = (double)cell->number / 1024;
    const char *unit = "KMGT";
    for (; size >= 1024 && unit[1] != '\0'; unit++) {
        size /= 1024;
    }
    snprintf(cell->text, sizeof cell->text, "%.1f%c", size, *unit);
}

static void spell(struct cell *cell, const struct column *column)
{
    if (!cell->is_known) {
        text_copy(cell->text, sizeof cell->text, "-");
    } else if (column->kind == COLUMN_TEXT) {
        text_defuse(cell->text);
    } else if (column->kind == COLUMN_BYTES && cell->number > 0) {
        spell_size(cell);
    } else {
        snprintf(cell->text, sizeof cell->text, "%" PRIu64, cell->number);
    }
}

static void print_columns(struct table *table)
{
    size_t count = column_count(table);
    REQUIRE(count > 0 && count <= MOST_COLUMNS);
    int widths[MOST_COLUMNS];
    for (size_t i = 0; i < count; i++) {
        widths[i] = (int)strlen(table->columns[i].heading);
    }
    for (size_t i = 0; i < table->cell_count; i++) {
        spell(&table->cells[i], &table->columns[i % count]);
        widths[i % count] = MAX(widths[i % count], (int)strlen(table->cells[i].text));
    }
    for (size_t i = 0; i < count + table->cell_count; i++) {
        const struct column *column = &table->columns[i % count];
        bool is_last = i % count == count - 1;
        int width = column->kind != COLUMN_TEXT ? widths[i % count] : is_last ? 0 : -widths[i % count];
        printf("%*s%s", width, i < count ? column->heading : table->cells[i - count].text,
               is_last ? "\n" : "  ");
    }
}

/* A session's name need not be UTF-8, so text goes in ready quoted. */
static void put_json_cell(yajl_gen json, const struct cell *cell, const struct column *column)
{
    yajl_gen_string(json, (const unsigned char *)column->key, strlen(column->key));
    if (!cell->is_known) {
        yajl_gen_null(json);
    } else if (column->kind == COLUMN_TEXT) {
        char quoted[8 * CELL_SIZE];
        const char *end = put_quoted_utf8(quoted, (const uint8_t *)cell->text, strlen(cell->text));
        yajl_gen_number(json, quoted, (size_t)(end - quoted));
    } else {
        yajl_gen_integer(json, (long long)cell->number);
    }
}

static void print_json(const struct table *table)
{
    size_t count = column_count(table);
    yajl_gen json = yajl_gen_alloc(NULL);
    REQUIRE(json != NULL);
    yajl_gen_map_open(json);
    yajl_gen_string(json, (const unsigned char *)table->name, strlen(table->name));
    yajl_gen_array_open(json);
    for (size_t row = 0; row < table->cell_count; row += count) {
        yajl_gen_map_open(json);
        for (size_t i = 0; i < count; i++) {
            put_json_cell(json, &table->cells[row + i], &table->columns[i]);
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

int table_print(struct table *table, bool as_json)
{
    if (as_json) {
        print_json(table);
    } else {
        print_columns(table);
    }
    free(table->cells);
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    return written ? EXIT_OK : command_fail(EXIT_FAILED, "cannot write the list: %m");
}
