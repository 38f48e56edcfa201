/* Gives a document its meaning, by the tables of settings. */
#include "common/config/config.h"

#include <search.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/nearest.h"
#include "common/config/settings.h"
#include "common/config/site.h"
#include "common/config/storage.h"
#include "common/config/syntax.h"

struct loader {
    const struct document *document;
    struct config *config;
    FILE *saved;
    struct error *error;
};

/* Where a section's settings go. */
struct target {
    void *object;
    uint64_t *digest; /* NULL if it has none */
};

static struct target add_site(struct config *config, const char *name)
{
    (void)name;
    return (struct target){config, NULL};
}

static struct target add_channel(struct config *config, const char *name)
{
    struct channel_config *channel = &config->channels[config->channel_count++];
    text_copy(channel->name, sizeof channel->name, name);
    channel->user = "";
    return (struct target){channel, &channel->digest};
}

static struct target add_customer(struct config *config, const char *name)
{
    struct customer_config *customer = &config->customers[config->customer_count++];
    text_copy(customer->name, sizeof customer->name, name);
    return (struct target){customer, &customer->digest};
}

static const struct {
    const char *word;
    struct target (*add)(struct config *config, const char *name);
} kinds[SECTION_KIND_COUNT] = {
    [SECTION_SITE] = {SITE_SECTION, add_site},
    [SECTION_CHANNEL] = {"channel", add_channel},
    [SECTION_CUSTOMER] = {"customer", add_customer},
};

/* SECTION_KIND_COUNT for an unknown one. */
static enum section_kind kind_of(const struct section *section)
{
    enum section_kind kind = 0;
    while (kind < SECTION_KIND_COUNT && strcmp(kinds[kind].word, section->kind) != 0) {
        kind++;
    }
    return kind;
}

static bool check_heading(const struct document *document, const struct section *section, struct error *error)
{
    enum section_kind kind = kind_of(section);
    if (kind == SECTION_KIND_COUNT) {
        struct nearest nearest = {.to = section->kind};
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            nearest_offer(&nearest, kinds[i].word);
        }
        return error_set(error, "unknown section '%.64s'; the nearest known one is '%s'", section->kind,
                         nearest.word);
    }
    if (kind != SECTION_SITE) {
        return config_name_is_valid(section->name) ||
               error_set(error, "write [%s NAME], where NAME has " NAME_RULE, section->kind);
    }
    if (section->name[0] != '\0') {
        return error_set(error, "[" SITE_SECTION "] takes no name");
    }
    return strcmp(section->file.path, document->path.text) == 0 ||
           error_set(error, "[" SITE_SECTION "] belongs in the main file, %s", document->path.text);
}

static int compare_headings(const void *left, const void *right)
{
    const struct section *one = left;
    const struct section *other = right;
    int by_name = strcmp(one->name, other->name);
    return by_name != 0 ? by_name : strcmp(one->kind, other->kind);
}

static bool check_unique(const struct section *section, void **seen, struct error *error)
{
    const struct section **first = tsearch(section, seen, compare_headings);
    REQUIRE(first != NULL);
    return *first == section ||
           error_set(error, "this section is already defined at %s:%d", (*first)->file.path, (*first)->line);
}

static bool check_key(const struct section *section, const struct section_entry *entry, struct error *error)
{
    enum section_kind kind = kind_of(section);
    if (settings_find(kind, entry->key) != NULL) {
        const struct section_entry *first = section_entry(section, entry->key);
        return first == entry || error_set(error, "%s is already set on line %d", entry->key, first->line);
    }
    struct nearest nearest = {.to = entry->key};
    char elsewhere[64] = "";
    for (const struct setting *setting = NULL; (setting = settings_next(kind, setting)) != NULL;) {
        nearest_offer(&nearest, setting->key);
    }
    for (enum section_kind other = 0; other < SECTION_KIND_COUNT; other++) {
        if (settings_find(other, entry->key) != NULL) {
            snprintf(elsewhere, sizeof elsewhere, " (it belongs in a [%s] section)", kinds[other].word);
        }
    }
    return error_set(error, "unknown key '%.64s'%s; the nearest known key is '%s'", entry->key, elsewhere,
                     nearest.word);
}

static bool check_section(const struct document *document, const struct section *section, void **seen,
                          struct error *error)
{
    if (!check_heading(document, section, error) || !check_unique(section, seen, error)) {
        return section_blame(section, section->line, error);
    }
    for (size_t i = 0; i < section->entry_count; i++) {
        if (!check_key(section, &section->entries[i], error)) {
            return section_blame(section, section->entries[i].line, error);
        }
    }
    return true;
}

static void keep_node(void *section)
{
    (void)section;
}

/* Spelling comes first, since a misspelt key or heading is the likely cause of any that is missing. */
static bool check_spelling(const struct document *document, struct error *error)
{
    void *seen = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < document->section_count; i++) {
        ok = check_section(document, &document->sections[i], &seen, error);
    }
    tdestroy(seen, keep_node);
    return ok;
}

/* `entry` is NULL where the section leaves the key out. */
static bool read_setting(struct reading *reading, const struct section_entry *entry, FILE *saved)
{
    const struct setting *setting = reading->setting;
    const char *why_idle = setting->why_idle != NULL ? setting->why_idle(reading) : NULL;
    if (why_idle != NULL) {
        return entry == NULL ||
               error_set(reading->error, "%s has no effect here: %s", setting->key, why_idle);
    }
    const char *own_fallback = setting->own_fallback != NULL ? setting->own_fallback(reading) : NULL;
    reading->text = entry != NULL ? entry->value : own_fallback != NULL ? own_fallback : setting->fallback;
    if (reading->text == NULL) {
        return !setting->required ||
               error_set(reading->error, "[%s %s] needs the key %s: %s", reading->section->kind,
                         reading->section->name, setting->key, setting->help);
    }
    if (reading->text[0] == '\0') {
        return error_set(reading->error, "%s has no value; it is %s", setting->key, setting->help);
    }
    reading->normal = reading->text;
    if (!setting->parse(reading)) {
        return error_wrap(reading->error, "%s", setting->key);
    }
    syntax_write(saved, setting->key, reading->normal);
    return true;
}

static size_t saved_size(const struct loader *loader)
{
    int flushed = fflush(loader->saved);
    REQUIRE(flushed == 0);
    return loader->config->storage->saved_size;
}

static bool read_section(const struct loader *loader, const struct section *section)
{
    enum section_kind kind = kind_of(section);
    struct target target = kinds[kind].add(loader->config, section->name);
    struct reading reading = {
        .config = loader->config,
        .folder = loader->document->folder.text,
        .section = section,
        .object = target.object,
        .error = loader->error,
    };
    fprintf(loader->saved, "\n[%s%s%s]\n", section->kind, section->name[0] != '\0' ? " " : "", section->name);
    size_t start = saved_size(loader);
    while ((reading.setting = settings_next(kind, reading.setting)) != NULL) {
        const struct section_entry *entry = section_entry(section, reading.setting->key);
        if (!read_setting(&reading, entry, loader->saved)) {
            return section_blame(section, entry != NULL ? entry->line : section->line, loader->error);
        }
    }
    size_t size = saved_size(loader) - start;
    if (target.digest != NULL) {
        *target.digest = XXH3_64bits(loader->config->storage->saved + start, size);
    }
    return true;
}

static bool read_sections(const struct loader *loader)
{
    const struct document *document = loader->document;
    const struct section all_defaults = {.kind = SITE_SECTION, .name = "", .file = document->files[0]};
    bool ok = document_section(document, SITE_SECTION, "") != NULL || read_section(loader, &all_defaults);
    for (enum section_kind kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        for (size_t i = 0; ok && i < document->section_count; i++) {
            ok = kind_of(&document->sections[i]) != kind || read_section(loader, &document->sections[i]);
        }
    }
    return ok;
}

static struct config *read_document(const struct document *document, struct error *error)
{
    struct config *config = memory_zeroed(sizeof *config);
    config->path = document->path;
    config->channels = memory_zeroed(document->section_count * sizeof *config->channels);
    config->customers = memory_zeroed(document->section_count * sizeof *config->customers);
    config->storage = memory_zeroed(sizeof *config->storage);
    FILE *saved = open_memstream(&config->storage->saved, &config->storage->saved_size);
    REQUIRE(saved != NULL);
    fputs("; Written by dfh, with every default filled in. Edit the original instead.\n", saved);

    struct loader loader = {document, config, saved, error};
    bool ok = check_spelling(document, error) && site_read(document, &config->site, error) &&
              read_sections(&loader);
    fclose(saved);
    if (!ok) {
        config_free(config);
        return NULL;
    }
    return config;
}

struct config *config_load_draft(const char *path, const char *draft_path, const char *draft_text,
                                 struct error *error)
{
    struct document document;
    struct document_file draft = {(char *)draft_path, (char *)draft_text};
    bool is_read = document_read(&document, path, draft_path != NULL ? &draft : NULL, error);
    struct config *config = is_read ? read_document(&document, error) : NULL;
    document_fini(&document);
    return config;
}

struct config *config_load(const char *path, struct error *error)
{
    return config_load_draft(path, NULL, NULL, error);
}

void config_free(struct config *config)
{
    if (config != NULL) {
        storage_free(config->storage);
        free(config->channels);
        free(config->customers);
        free(config);
    }
}

bool config_save(const struct config *config, const char *path, struct error *error)
{
    return file_replace(path, config->storage->saved, config->storage->saved_size, error);
}

const struct channel_config *config_channel(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->channel_count; i++) {
        if (strcmp(config->channels[i].name, name) == 0) {
            return &config->channels[i];
        }
    }
    return NULL;
}

const struct customer_config *config_customer(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->customer_count; i++) {
        if (strcmp(config->customers[i].name, name) == 0) {
            return &config->customers[i];
        }
    }
    return NULL;
}

struct config *config_find_and_load(const char *given, struct error *error)
{
    struct path path;
    return config_find(given, &path, error) ? config_load(path.text, error) : NULL;
}
