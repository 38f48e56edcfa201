#include "ops/customer_edit.h"

#include <stdio.h>

#include "common/base/memory.h"

struct editor {
    const char *old_text;
    size_t done; /* how much of it has been copied or dropped */
    const char *line_ending;
    FILE *out;
    char *new_text;
    size_t new_size;
};

static void editor_open(struct editor *editor, const char *text)
{
    *editor = (struct editor){.old_text = text, .line_ending = strstr(text, "\r\n") != NULL ? "\r\n" : "\n"};
    editor->out = open_memstream(&editor->new_text, &editor->new_size);
    REQUIRE(editor->out != NULL);
}

static void copy_until(struct editor *editor, size_t offset)
{
    fwrite(editor->old_text + editor->done, 1, offset - editor->done, editor->out);
    editor->done = offset;
}

static void drop(struct editor *editor, struct span span)
{
    copy_until(editor, span.start);
    editor->done = span.end;
}

static char *editor_close(struct editor *editor)
{
    copy_until(editor, strlen(editor->old_text));
    int closed = fclose(editor->out);
    REQUIRE(closed == 0);
    return editor->new_text;
}

/* The old text's last line may have no ending. */
static void start_line(struct editor *editor)
{
    fflush(editor->out);
    if (editor->new_size > 0 && strchr("\r\n", editor->new_text[editor->new_size - 1]) == NULL) {
        fputs(editor->line_ending, editor->out);
    }
}

static void add_line(struct editor *editor, const struct change *change)
{
    start_line(editor);
    fprintf(editor->out, "%s = %s%s", change->key, change->value, editor->line_ending);
}

static void replace_value(struct editor *editor, const struct section_entry *entry, const char *value)
{
    drop(editor, entry->value_span);
    char next = editor->old_text[editor->done];
    fprintf(editor->out, "%s%s", value, next == ';' || next == '#' ? " " : "");
}

static size_t end_of(const struct section *section)
{
    size_t count = section->entry_count;
    return count > 0 ? section->entries[count - 1].whole_line.end : section->heading.end;
}

const struct change *changes_find(const struct changes *changes, const char *key)
{
    for (size_t i = 0; i < changes->count; i++) {
        if (strcmp(changes->items[i].key, key) == 0) {
            return &changes->items[i];
        }
    }
    return NULL;
}

char *customer_edit_add(const char *text, const char *name, const struct changes *changes)
{
    struct editor editor;
    editor_open(&editor, text);
    copy_until(&editor, strlen(text));
    start_line(&editor);
    fprintf(editor.out, "[customer %s]%s", name, editor.line_ending);
    for (size_t i = 0; i < changes->count; i++) {
        add_line(&editor, &changes->items[i]);
    }
    return editor_close(&editor);
}

char *customer_edit_set(const struct section *section, const struct changes *changes)
{
    struct editor editor;
    editor_open(&editor, section->file.text);
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct section_entry *entry = &section->entries[i];
        const struct change *change = changes_find(changes, entry->key);
        if (change != NULL && change->value != NULL) {
            replace_value(&editor, entry, change->value);
        } else if (change != NULL) {
            drop(&editor, entry->whole_line);
        }
    }
    copy_until(&editor, end_of(section));
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        if (change->value != NULL && section_entry(section, change->key) == NULL) {
            add_line(&editor, change);
        }
    }
    return editor_close(&editor);
}

char *customer_edit_remove(const struct section *section)
{
    struct editor editor;
    editor_open(&editor, section->file.text);
    drop(&editor, (struct span){section->heading.start, end_of(section)});
    return editor_close(&editor);
}
