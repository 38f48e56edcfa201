/* The INI syntax: headings, `key = value` lines, comments and quotes. Part of libdfh. */
#pragma once

#include <stdio.h>

#include "common/config/document.h"

/* Adds the file's sections to the document; with `only_kind`, just those of that kind. */
bool syntax_parse(struct document *document, struct document_file file, const char *only_kind,
                  struct error *error);

/* Whether the value reads back unchanged when it is written without quotes. */
bool syntax_is_plain(const char *value);

/* Writes a line that reads back as exactly this value. */
void syntax_write(FILE *out, const char *key, const char *value);

/* Lowers ASCII letters in place, whatever the locale, and returns `text`. */
char *syntax_lower(char *text);
