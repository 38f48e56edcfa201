/* Rows that a command prints either as aligned columns or as JSON. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct column {
    const char *key; /* in JSON */
    const char *heading;
    enum { COLUMN_TEXT, COLUMN_NUMBER, COLUMN_BYTES } kind;
};

struct table {
    const char *name;             /* of the list in JSON */
    const struct column *columns; /* ends with an empty entry */
    struct cell *cells;
    size_t cell_count;
};

/* Cells are added row by row. One that is not `is_known` prints as a dash, or as null. */
void table_add_text(struct table *table, bool is_known, const char *text);
void table_add_number(struct table *table, bool is_known, uint64_t number);

/* Frees the cells, and returns the exit code. */
int table_print(struct table *table, bool as_json);
