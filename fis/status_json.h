#pragma once

#include "fis/survey.h"

/* One line, on standard output. */
void status_print_json(const struct survey *survey);
