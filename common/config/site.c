#include "common/config/site.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_FOLDER_LENGTH = 3000, MAX_LINKS = 40 };

/* Walks `text` from the folder in `path`, where "" is the root. With `links_left` it resolves links and "..",
 * as realpath() does, but also through parts that do not exist yet. */
static bool walk(struct path *path, const char *text, int *links_left, struct error *error)
{
    if (text[0] == '/') {
        path->text[0] = '\0';
    }
    for (size_t size = 0; *text != '\0'; text += size + (text[size] == '/')) {
        size = strcspn(text, "/");
        size_t length = strlen(path->text);
        if (size == 0 || (size == 1 && text[0] == '.')) {
            continue;
        }
        if (links_left != NULL && size == 2 && strncmp(text, "..", 2) == 0) {
            *(length > 0 ? strrchr(path->text, '/') : path->text) = '\0';
            continue;
        }
        if (length + 1 + size >= sizeof path->text) {
            return error_set(error, "the path is longer than %zu bytes", sizeof path->text - 1);
        }
        snprintf(path->text + length, sizeof path->text - length, "/%.*s", (int)size, text);
        struct path target = {{0}};
        if (links_left == NULL || readlink(path->text, target.text, sizeof target.text - 1) < 0) {
            continue;
        }
        if (--*links_left < 0) {
            return error_set(error, "the link %s leads in a circle", path->text);
        }
        path->text[length] = '\0';
        if (!walk(path, target.text, links_left, error)) {
            return false;
        }
    }
    return true;
}

static bool make_absolute(const char *folder, const char *text, int *links_left, struct path *path,
                          struct error *error)
{
    if (text[0] == '\0') {
        return error_set(error, "the path is empty");
    }
    if (text[0] == '~' || text[0] == '$') {
        return error_set(error, "'%c' is not expanded here; write the path in full", text[0]);
    }
    *path = path_format("%s", strcmp(folder, "/") == 0 ? "" : folder);
    if (!walk(path, text, links_left, error)) {
        return false;
    }
    if (path->text[0] == '\0') {
        *path = path_format("/");
    }
    return true;
}

bool site_path(const char *folder, const char *text, struct path *path, struct error *error)
{
    return make_absolute(folder, text, NULL, path, error);
}

static bool read_folder(const struct document *document, const char *key, const char *fallback,
                        int *links_left, struct path *folder, struct error *error)
{
    const struct section *section = document_section(document, SITE_SECTION, "");
    const struct section_entry *entry = section != NULL ? section_entry(section, key) : NULL;
    if (make_absolute(document->folder.text, entry != NULL ? entry->value : fallback, links_left, folder,
                      error)) {
        if (strlen(folder->text) <= MAX_FOLDER_LENGTH) {
            return true;
        }
        error_format(error, "the path is longer than %d bytes", MAX_FOLDER_LENGTH);
    }
    error_prepend(error, "%s", key);
    return entry != NULL && section_blame(section, entry->line, error);
}

bool site_read(const struct document *document, struct site *site, struct error *error)
{
    int links_left = MAX_LINKS;
    if (!read_folder(document, "state_dir", DEFAULT_STATE_DIR, &links_left, &site->state_dir, error)) {
        return false;
    }
    uint64_t hash = XXH3_64bits(site->state_dir.text, strlen(site->state_dir.text));
    struct path on_tmpfs = path_format("/dev/shm/dfh-%u-%016" PRIx64, geteuid(), hash);
    /* Links in run_dir are left for its users to see, since anyone can plant one in /dev/shm. */
    return read_folder(document, "run_dir", on_tmpfs.text, NULL, &site->run_dir, error);
}

bool config_load_site(const char *path, struct site *site, struct error *error)
{
    struct document document;
    bool loaded = document_read_site(&document, path, error) && site_read(&document, site, error);
    document_fini(&document);
    return loaded;
}

bool config_find(const char *given, struct path *path, struct error *error)
{
    const char *from_environment = getenv("DFH_CONFIG");
    if (given == NULL && from_environment != NULL && from_environment[0] != '\0') {
        given = from_environment;
    }
    const char *name = given;
    if (name == NULL) {
        name = access("dfh.conf", F_OK) == 0 ? "dfh.conf" : "/etc/dfh/dfh.conf";
    }
    if (realpath(name, path->text) != NULL) {
        return true;
    }
    if (given != NULL) {
        return error_set(error, "cannot read the configuration %s: %m", given);
    }
    return error_set(error, "there is no ./dfh.conf, and %s: %m; name a file with -c or $DFH_CONFIG", name);
}

bool config_find_site(const char *given, struct site *site, struct error *error)
{
    struct path path;
    return config_find(given, &path, error) && config_load_site(path.text, site, error);
}
