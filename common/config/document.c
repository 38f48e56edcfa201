#include "common/config/document.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/base/memory.h"
#include "common/config/syntax.h"

enum { MAX_FILE_SIZE = 16 << 20 };

static char *read_open_file(int fd, size_t *size, struct error *error)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        error_format(error, "%m");
        return NULL;
    }
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE) {
        error_format(error, "it is %s", S_ISREG(status.st_mode) ? "larger than 16M" : "not a regular file");
        return NULL;
    }
    char *text = memory_zeroed((size_t)status.st_size + 1);
    ssize_t got = file_read_at(fd, text, (size_t)status.st_size, 0);
    if (got < 0) {
        error_format(error, "%m");
        free(text);
        return NULL;
    }
    *size = (size_t)got;
    return text;
}

char *document_read_file(const char *path, size_t *size, struct error *error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char *text = read_open_file(fd, size, error);
    file_close(&fd);
    if (text == NULL) {
        error_prepend(error, "cannot read %s", path);
    }
    return text;
}

static bool add_file(struct document *document, const char *path, const struct document_file *draft,
                     const char *only_kind, struct error *error)
{
    bool is_draft = draft != NULL && strcmp(draft->path, path) == 0;
    size_t size = is_draft ? strlen(draft->text) : 0;
    char *text = is_draft ? memory_copy_text(draft->text) : document_read_file(path, &size, error);
    if (text == NULL) {
        return false;
    }
    struct document_file file = {memory_copy_text(path), text};
    document->files = memory_resize(document->files, document->file_count + 1, sizeof file);
    document->files[document->file_count++] = file;
    if (strlen(text) != size) {
        return error_set(error, "%s is UTF-16 or binary; save it as UTF-8 text", path);
    }
    return syntax_parse(document, file, only_kind, error);
}

static bool add_main_file(struct document *document, const char *path, const struct document_file *draft,
                          const char *only_kind, struct error *error)
{
    *document = (struct document){0};
    if (realpath(path, document->path.text) == NULL) {
        return error_set(error, "cannot read %s: %m", path);
    }
    struct path copy = document->path;
    document->folder = path_format("%s", dirname(copy.text));
    return add_file(document, document->path.text, draft, only_kind, error);
}

static int is_conf_file(const struct dirent *file)
{
    return fnmatch("*.conf", file->d_name, FNM_PERIOD) == 0;
}

/* Not alphasort(), whose order depends on the locale. */
static int by_name(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static bool add_conf_d(struct document *document, const struct document_file *draft, struct error *error)
{
    struct path folder = path_format("%s/conf.d", document->folder.text);
    struct dirent **names = NULL;
    int count = scandir(folder.text, &names, is_conf_file, by_name);
    bool ok = count >= 0 || errno == ENOENT || error_set(error, "cannot read %s: %m", folder.text);
    for (int i = 0; i < count; i++) {
        struct path path = path_format("%s/%s", folder.text, names[i]->d_name);
        ok = ok && add_file(document, path.text, draft, NULL, error);
        free(names[i]);
    }
    free(names);
    return ok;
}

bool document_read(struct document *document, const char *path, const struct document_file *draft,
                   struct error *error)
{
    if (!add_main_file(document, path, draft, NULL, error) || !add_conf_d(document, draft, error)) {
        return false;
    }
    bool is_new_file = draft != NULL && document_file_at(document, draft->path) == NULL;
    return !is_new_file || add_file(document, draft->path, draft, NULL, error);
}

bool document_read_site(struct document *document, const char *path, struct error *error)
{
    return add_main_file(document, path, NULL, SITE_SECTION, error);
}

void document_fini(struct document *document)
{
    for (size_t i = 0; i < document->section_count; i++) {
        struct section *section = &document->sections[i];
        for (size_t k = 0; k < section->entry_count; k++) {
            free(section->entries[k].key);
            free(section->entries[k].value);
        }
        free(section->entries);
        free(section->kind);
        free(section->name);
    }
    for (size_t i = 0; i < document->file_count; i++) {
        free(document->files[i].path);
        free(document->files[i].text);
    }
    free(document->sections);
    free(document->files);
}

const struct document_file *document_file_at(const struct document *document, const char *path)
{
    for (size_t i = 0; i < document->file_count; i++) {
        if (strcmp(document->files[i].path, path) == 0) {
            return &document->files[i];
        }
    }
    return NULL;
}

const struct section *document_section(const struct document *document, const char *kind, const char *name)
{
    for (size_t i = 0; i < document->section_count; i++) {
        const struct section *section = &document->sections[i];
        if (strcmp(section->kind, kind) == 0 && strcmp(section->name, name) == 0) {
            return section;
        }
    }
    return NULL;
}

const struct section_entry *section_entry(const struct section *section, const char *key)
{
    for (size_t i = 0; i < section->entry_count; i++) {
        if (strcmp(section->entries[i].key, key) == 0) {
            return &section->entries[i];
        }
    }
    return NULL;
}

bool section_blame(const struct section *section, int line, struct error *error)
{
    return error_wrap(error, "%s:%d", section->file.path, line);
}
