#include "ops/customer_apply.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/config/settings.h"
#include "ops/reload.h"

/* One file, before and after. */
struct revision {
    struct path path;
    const char *old_text; /* NULL if it did not exist */
    char *new_text;
    bool deletes_file;
};

static struct path folder_of(const char *path)
{
    struct path copy = path_format("%s", path);
    return path_format("%s", dirname(copy.text));
}

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static bool is_alone_in_file(const struct document *document, const struct section *section)
{
    size_t count = 0;
    for (size_t i = 0; i < document->section_count; i++) {
        count += document->sections[i].file.path == section->file.path;
    }
    return count == 1;
}

/* The loader never sees a key that is taken out, so it cannot object to a misspelt one. */
static bool check_unset_keys(const struct section *section, const struct changes *changes,
                             struct error *error)
{
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        if (change->value == NULL && section_entry(section, change->key) == NULL &&
            settings_find(SECTION_CUSTOMER, change->key) == NULL) {
            return error_set(error, "--unset %s: a customer has no such key", change->key);
        }
    }
    return true;
}

static bool plan(const struct document *document, const struct customer_request *request,
                 struct revision *revision, struct error *error)
{
    const struct section *section = document_section(document, "customer", request->name);
    struct path own_file = path_format("%s/conf.d/%s.conf", document->folder.text, request->name);
    if (request->action == CUSTOMER_ADD) {
        if (section != NULL) {
            return error_set(error, "it already exists, at %s:%d", section->file.path, section->line);
        }
        const struct document_file *file = document_file_at(document, own_file.text);
        *revision = (struct revision){.path = own_file, .old_text = file != NULL ? file->text : NULL};
        revision->new_text =
            customer_edit_add(file != NULL ? file->text : "", request->name, &request->changes);
        return true;
    }
    if (section == NULL) {
        return error_set(error, "there is no such customer in %s or its conf.d", document->path.text);
    }
    *revision =
        (struct revision){.path = path_format("%s", section->file.path), .old_text = section->file.text};
    if (request->action == CUSTOMER_SET) {
        revision->new_text = customer_edit_set(section, &request->changes);
        return check_unset_keys(section, &request->changes, error);
    }
    revision->new_text = customer_edit_remove(section);
    revision->deletes_file = strcmp(section->file.path, own_file.text) == 0 &&
                             is_alone_in_file(document, section) && !is_link(own_file.text);
    return true;
}

/* A NULL text deletes the file. With `like` it keeps that owner and mode, since other users' monitors and
 * clients may have to read the main file. */
static bool put_file(const char *path, const char *text, const struct stat *like, struct error *error)
{
    struct path folder = folder_of(path);
    if (text == NULL) {
        return (unlink(path) == 0 || error_set(error, "cannot delete %s: %m", path)) &&
               folder_sync(folder.text, error);
    }
    if (!folder_create(folder.text, error) || !file_replace(path, text, strlen(text), error)) {
        return false;
    }
    if (like == NULL) {
        return true;
    }
    /* Where the owner cannot be kept, nor can the group's rights: they would pass to another group. */
    bool same_group =
        chown(path, like->st_uid, like->st_gid) == 0 || chown(path, (uid_t)-1, like->st_gid) == 0;
    mode_t mode = like->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO);
    return chmod(path, mode) == 0 || error_set(error, "cannot set the mode of %s: %m", path);
}

static bool reload(const struct site *site, struct error *error)
{
    enum reload_outcome outcome = reload_request(site, error);
    return outcome == RELOAD_APPLIED || outcome == RELOAD_NOT_RUNNING;
}

static bool commit(const struct revision *revision, const struct site *site, struct error *error)
{
    struct path target;
    struct stat status;
    bool exists = realpath(revision->path.text, target.text) != NULL && stat(target.text, &status) == 0;
    const char *path = exists ? target.text : revision->path.text;
    const struct stat *like = exists ? &status : NULL;
    if (!put_file(path, revision->deletes_file ? NULL : revision->new_text, like, error)) {
        return false;
    }
    struct error cause;
    if (reload(site, &cause)) {
        return true;
    }
    struct error undoing;
    if (!put_file(path, revision->old_text, like, &undoing)) {
        return error_set(error, "%s; the change is still in the file: %s", cause.text, undoing.text);
    }
    if (!reload(site, &undoing) && strcmp(undoing.text, cause.text) != 0) {
        return error_set(error, "%s; the file is as it was, but reloading it failed: %s", cause.text,
                         undoing.text);
    }
    return error_set(error, "%s", cause.text);
}

static int apply_locked(const char *config_path, const struct customer_request *request, struct error *error)
{
    struct document document;
    struct revision revision = {.new_text = NULL};
    struct config *config = NULL;
    if (document_read(&document, config_path, NULL, error) && plan(&document, request, &revision, error)) {
        config = config_load_draft(config_path, revision.path.text, revision.new_text, error);
    }
    int exit_code = EXIT_USAGE;
    if (config != NULL) {
        exit_code = commit(&revision, &config->site, error) ? EXIT_OK : EXIT_FAILED;
    }
    config_free(config);
    free(revision.new_text);
    document_fini(&document);
    return exit_code;
}

int customer_apply(const char *config_path, const struct customer_request *request, struct error *error)
{
    /* Held until the reload has answered, so that undoing this change cannot undo another's. */
    struct path folder = folder_of(config_path);
    int lock = open(folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int exit_code = EXIT_FAILED;
    if (lock >= 0 && flock(lock, LOCK_EX) == 0) {
        exit_code = apply_locked(config_path, request, error);
    } else {
        error_format(error, "cannot lock %s: %m", folder.text);
    }
    file_close(&lock);
    return exit_code;
}
