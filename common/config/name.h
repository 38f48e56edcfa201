/* The names of channels and customers, which become file names. */
#pragma once

#include <stdbool.h>

enum { NAME_SIZE = 64 }; /* with the NUL */

#define NAME_RULE "1 to 63 letters, digits, '_', '-' and '.', and starts with a letter or a digit"
bool config_name_is_valid(const char *name);
