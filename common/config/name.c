#include "common/config/name.h"

#include <string.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool config_name_is_valid(const char *name)
{
    size_t length = strlen(name);
    return length < NAME_SIZE && strspn(name, LETTERS_AND_DIGITS) > 0 &&
           strspn(name, LETTERS_AND_DIGITS "_-.") == length;
}
