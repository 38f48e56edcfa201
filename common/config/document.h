/* The configuration as it is written: files, sections and entries with their places, and no meaning yet.
 * A document owns all that it points to. Part of libdfh. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"
#include "common/base/files.h"

#define SITE_SECTION "dfh"

/* Byte offsets in a file's text. */
struct span {
    size_t start;
    size_t end;
};

struct document_file {
    char *path;
    char *text;
};

struct section_entry {
    char *key;   /* in lower case */
    char *value; /* without quotes or comment */
    int line;
    struct span whole_line; /* with its line ending */
    struct span value_span; /* with its quotes */
};

struct section {
    char *kind; /* in lower case */
    char *name; /* "" if the heading has none */
    struct document_file file;
    int line;
    struct span heading; /* with its line ending */
    struct section_entry *entries;
    size_t entry_count;
};

struct document {
    struct path path;   /* of the main file, with links resolved */
    struct path folder; /* which holds it */
    struct document_file *files;
    size_t file_count;
    struct section *sections;
    size_t section_count;
};

/* Reads the main file and conf.d. A `draft` stands in for the file at its path, which need not exist yet.
 * Call document_fini() whatever the result. */
bool document_read(struct document *document, const char *path, const struct document_file *draft,
                   struct error *error);

/* Reads the main file's [dfh] section, and overlooks mistakes in the others. */
bool document_read_site(struct document *document, const char *path, struct error *error);

void document_fini(struct document *document);

/* These give the first match, or NULL. */
const struct document_file *document_file_at(const struct document *document, const char *path);
const struct section *document_section(const struct document *document, const char *kind, const char *name);
const struct section_entry *section_entry(const struct section *section, const char *key);

/* Puts "FILE:LINE: " before the error's text, and is false. */
bool section_blame(const struct section *section, int line, struct error *error);

/* A small regular file's content with a NUL after it, for the caller to free. NULL on failure. */
char *document_read_file(const char *path, size_t *size, struct error *error);
