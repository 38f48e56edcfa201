/* What people mistake for a feed file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

/* Adds "; it looks like ..." to `problem` if the first bytes of a file, at least one, tell. */
void guess_content(const uint8_t *head, size_t size, struct error *problem);
