#include "common/feedfile/guess.h"

#include <ctype.h>

#include "common/base/memory.h"

enum { TEXT_SAMPLE_SIZE = 256 };

/* NULL if there is no telling. */
static const char *content_of(const uint8_t *head, size_t head_size)
{
    static const struct {
        size_t offset;
        const char *magic;
        const char *content;
    } signs[] = {
        {0, "\xd4\xc3\xb2\xa1", "a packet capture"},
        {0, "\xa1\xb2\xc3\xd4", "a packet capture"},
        {0, "\x4d\x3c\xb2\xa1", "a packet capture"},
        {0, "\xa1\xb2\x3c\x4d", "a packet capture"},
        {0, "\n\r\r\n", "a packet capture"},
        {0, "PK\x03\x04", "a zip archive, which must be unpacked first"},
        {257, "ustar", "a tar archive, which must be unpacked first"},
        {0, "\3757zXZ", "an xz file, which must be unpacked first"},
        {0, "BZh", "a bzip2 file, which must be unpacked first"},
        {0, "\x1f\x8b\x08", "a file that was compressed twice"},
        {0, "\x28\xb5\x2f\xfd", "a file that was compressed twice"},
        {0, "version https://git-lfs", "a Git LFS pointer"},
        {0, "<", "an HTML or XML page"},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        size_t size = strlen(signs[i].magic);
        if (head_size >= signs[i].offset + size &&
            memcmp(head + signs[i].offset, signs[i].magic, size) == 0) {
            return signs[i].content;
        }
    }
    bool is_text = true;
    bool is_zeros = true;
    for (size_t i = 0; i < head_size && i < TEXT_SAMPLE_SIZE; i++) {
        is_text = is_text && (head[i] >= ' ' || isspace(head[i]));
        is_zeros = is_zeros && head[i] == 0;
    }
    if (is_zeros) {
        return "nothing but zeros";
    }
    return is_text ? "text" : NULL;
}

void guess_content(const uint8_t *head, size_t size, struct error *problem)
{
    const char *content = content_of(head, size);
    if (content != NULL) {
        struct error verdict = *problem;
        error_format(problem, "%s; it looks like %s", verdict.text, content);
    }
}
