#include "common/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void text_copy(char *to, size_t capacity, const char *from)
{
    size_t length = strnlen(from, capacity - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

void text_defuse(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at != '\0'; at++) {
        bool is_utf8_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (is_utf8_c1_control) {
            at[1] = '?';
        }
        if (*at < ' ' || *at == 0x7f || is_utf8_c1_control) {
            *at = '?';
        }
    }
}

bool text_to_u64(const char *text, uint64_t *value)
{
    if (text[0] == '\0' || text[strspn(text, "0123456789")] != '\0') {
        return false;
    }
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return errno == 0;
}
