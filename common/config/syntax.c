/* inih splits the lines into keys and values. Headings are taken out before it sees them, because it cuts
 * them at 49 bytes and does not report an empty section. So are trailing comments, because it knows nothing
 * of quotes. */
#include "common/config/syntax.h"

#include <ctype.h>
#include <ini.h>
#include <pthread.h>

#include "common/base/memory.h"

#define BLANKS " \t"
#define COMMENT_MARKS ";#"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Room for the longest path with every byte escaped. */
enum { LINE_SIZE = 4 * PATH_MAX + 256 };

struct parser {
    struct document *document;
    struct document_file file;
    const char *only_kind;
    struct section *section; /* NULL before the first heading, and in a section that is skipped */
    int line;
    struct span whole_line;
    const char *buffer;  /* inih's copy of the line */
    size_t buffer_start; /* where in the file that copy begins */
    bool failed;
    struct error *error;
};

char *syntax_lower(char *text)
{
    for (char *at = text; *at != '\0'; at++) {
        if (*at >= 'A' && *at <= 'Z') {
            *at += 'a' - 'A';
        }
    }
    return text;
}

static bool is_one_of(char letter, const char *set)
{
    return letter != '\0' && strchr(set, letter) != NULL;
}

static bool is_control(char letter)
{
    return (unsigned char)letter < ' ' || letter == 0x7f;
}

static bool is_blank_or_comment(const char *text)
{
    text += strspn(text, BLANKS);
    return *text == '\0' || is_one_of(*text, COMMENT_MARKS);
}

/* Word processors and web pages put these in, and they pass for their ASCII twins on the screen. */
static bool check_lookalikes(const char *text, struct error *error)
{
    static const char *const lookalikes[][2] = {
        {"\u00a0", "no-break space"},
        {"\u200b", "zero-width space"},
        {"\u201c", "curly quote"},
        {"\u2018", "curly quote"},
    };
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        if (strstr(text, lookalikes[i][0]) != NULL) {
            return error_set(error, "there is a %s here; type the plain character", lookalikes[i][1]);
        }
    }
    return true;
}

static bool read_bare(const char *text, char *value, size_t *length, struct error *error)
{
    size_t end = 0;
    while (!is_blank_or_comment(text + end) || (end > 0 && is_one_of(text[end], COMMENT_MARKS))) {
        end++;
    }
    memcpy(value, text, end);
    *length = end;
    const char *mark = strpbrk(value, COMMENT_MARKS);
    if (mark != NULL && (mark[1] == '\0' || strpbrk(mark, BLANKS) != NULL)) {
        return error_set(error, "put a space before '%c' to start a comment, or quote the value to keep it",
                         *mark);
    }
    return check_lookalikes(value, error);
}

/* Returns how many bytes the escape takes, or 0 if it is not one. */
static size_t read_escape(const char *text, char *byte)
{
    if (is_one_of(text[1], "\\\"")) {
        *byte = text[1];
        return 2;
    }
    if (text[1] != 'x' || !isxdigit((unsigned char)text[2]) || !isxdigit((unsigned char)text[3])) {
        return 0;
    }
    *byte = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
    return *byte != '\0' ? 4 : 0;
}

static bool read_quoted(const char *text, char *value, size_t *length, struct error *error)
{
    char quote = text[0];
    size_t at = 1;
    while (text[at] != quote) {
        if (text[at] == '\0') {
            return error_set(error, "the closing %c is missing", quote);
        }
        *value = text[at];
        size_t taken = quote == '"' && text[at] == '\\' ? read_escape(text + at, value) : 1;
        if (taken == 0) {
            return error_set(error, "between double quotes a backslash must start \\\\, \\\" or \\xNN");
        }
        value++;
        at += taken;
    }
    *length = at + 1;
    return is_blank_or_comment(text + *length) || error_set(error, "text follows the closing %c", quote);
}

/* `length` gets how much of the text is the value. The caller frees the result; NULL on failure. */
static char *read_value(const char *text, size_t *length, struct error *error)
{
    char *value = memory_zeroed(strlen(text) + 1);
    if (!(is_one_of(text[0], "\"'") ? read_quoted : read_bare)(text, value, length, error)) {
        free(value);
        return NULL;
    }
    return value;
}

static bool add_entry(struct parser *parser, const char *key, const char *text)
{
    struct section *section = parser->section;
    size_t length = 0;
    char *value = check_lookalikes(key, parser->error) ? read_value(text, &length, parser->error) : NULL;
    if (value == NULL) {
        return false;
    }
    size_t start = parser->buffer_start + (size_t)(text - parser->buffer);
    section->entries =
        memory_resize(section->entries, section->entry_count + 1, sizeof(struct section_entry));
    section->entries[section->entry_count++] = (struct section_entry){
        syntax_lower(memory_copy_text(key)), value, parser->line, parser->whole_line, {start, start + length},
    };
    return true;
}

static int on_entry(void *context, const char *section, const char *key, const char *text)
{
    (void)section;
    struct parser *parser = context;
    parser->failed = !add_entry(parser, key, text);
    return !parser->failed;
}

static bool add_section(struct parser *parser, char *line)
{
    parser->section = NULL;
    char *close = strchr(line, ']');
    bool is_closed = close != NULL && is_blank_or_comment(close + 1);
    line[strcspn(line, "]")] = '\0';
    char *rest = NULL;
    char *kind = strtok_r(line + 1, BLANKS, &rest);
    if (parser->only_kind != NULL && (kind == NULL || strcmp(syntax_lower(kind), parser->only_kind) != 0)) {
        return true;
    }
    const char *name = strtok_r(NULL, BLANKS, &rest);
    if (!is_closed || kind == NULL || strtok_r(NULL, BLANKS, &rest) != NULL) {
        return error_set(parser->error, "a heading is [KIND] or [KIND NAME], on a line of its own");
    }
    struct document *document = parser->document;
    document->sections =
        memory_resize(document->sections, document->section_count + 1, sizeof(struct section));
    parser->section = &document->sections[document->section_count++];
    *parser->section = (struct section){
        .kind = syntax_lower(memory_copy_text(kind)),
        .name = memory_copy_text(name != NULL ? name : ""),
        .file = parser->file,
        .line = parser->line,
        .heading = parser->whole_line,
    };
    return check_lookalikes(kind, parser->error);
}

static bool check_line(const char *text, size_t length, size_t capacity, struct error *error)
{
    for (size_t i = 0; i < length; i++) {
        if (is_control(text[i]) && text[i] != '\t') {
            return error_set(error, "byte 0x%02x does not belong in a text file", (unsigned)text[i]);
        }
    }
    return length < capacity || error_set(error, "the line is longer than %zu bytes", capacity - 1);
}

/* Moves on by a line, and leaves in `buffer` what inih is to see of it. */
static bool take_line(struct parser *parser, char *buffer, size_t capacity)
{
    const char *text = parser->file.text;
    const char *start = text + parser->whole_line.end;
    const char *end = start + strcspn(start, "\r\n");
    const char *next = end + (*end == '\r');
    next += *next == '\n';
    start += strncmp(start, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    parser->whole_line = (struct span){(size_t)(start - text), (size_t)(next - text)};
    parser->line++;
    start += strspn(start, BLANKS);
    parser->buffer = buffer;
    parser->buffer_start = (size_t)(start - text);

    buffer[0] = '\0';
    bool is_skipped = parser->only_kind != NULL && parser->section == NULL && *start != '[';
    if (start == end || is_one_of(*start, COMMENT_MARKS) || is_skipped) {
        return true;
    }
    size_t length = (size_t)(end - start);
    if (!check_line(start, length, capacity, parser->error)) {
        return false;
    }
    memcpy(buffer, start, length);
    buffer[length] = '\0';
    if (*start == '[') {
        bool added = add_section(parser, buffer);
        buffer[0] = '\0';
        return added;
    }
    return parser->section != NULL || error_set(parser->error, "a [section] heading must come first");
}

static char *next_line(char *buffer, int capacity, void *context)
{
    struct parser *parser = context;
    if (parser->file.text[parser->whole_line.end] == '\0') {
        return NULL;
    }
    parser->failed = !take_line(parser, buffer, (size_t)capacity);
    return parser->failed ? NULL : buffer;
}

struct inih_options {
    int max_line;
    bool use_stack;
    bool allow_inline_comments;
    bool allow_no_value;
    bool stop_on_first_error;
};

static struct inih_options swap_inih_options(struct inih_options options)
{
    struct inih_options before = {ini_max_line, ini_use_stack, ini_allow_inline_comments, ini_allow_no_value,
                                  ini_stop_on_first_error};
    ini_max_line = options.max_line;
    ini_use_stack = options.use_stack;
    ini_allow_inline_comments = options.allow_inline_comments;
    ini_allow_no_value = options.allow_no_value;
    ini_stop_on_first_error = options.stop_on_first_error;
    return before;
}

bool syntax_parse(struct document *document, struct document_file file, const char *only_kind,
                  struct error *error)
{
    /* inih's options are globals, which a program that links libdfh may use too. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct parser parser = {.document = document, .file = file, .only_kind = only_kind, .error = error};
    pthread_mutex_lock(&lock);
    struct inih_options before = swap_inih_options(
        (struct inih_options){.max_line = LINE_SIZE, .use_stack = true, .stop_on_first_error = true});
    int bad_line = ini_parse_stream(next_line, &parser, on_entry, &parser);
    swap_inih_options(before);
    pthread_mutex_unlock(&lock);

    if (bad_line != 0 && !parser.failed) {
        error_format(error, "expected KEY = VALUE, a [section] heading, or a comment after ';' or '#'");
    }
    return (bad_line == 0 && !parser.failed) || error_wrap(error, "%s:%d", file.path, parser.line);
}

bool syntax_is_plain(const char *value)
{
    struct error ignored;
    size_t length = strlen(value);
    if (is_one_of(value[0], BLANKS) || !check_line(value, length, LINE_SIZE, &ignored)) {
        return false;
    }
    char *read_back = read_value(value, &length, &ignored);
    bool is_same = read_back != NULL && strcmp(read_back, value) == 0;
    free(read_back);
    return is_same;
}

void syntax_write(FILE *out, const char *key, const char *value)
{
    if (syntax_is_plain(value)) {
        fprintf(out, "%s = %s\n", key, value);
        return;
    }
    fprintf(out, "%s = \"", key);
    for (const char *at = value; *at != '\0'; at++) {
        if (is_control(*at) || is_one_of(*at, "\\\"")) {
            fprintf(out, "\\x%02x", (unsigned)*at);
        } else {
            fputc(*at, out);
        }
    }
    fputs("\"\n", out);
}
