/* Fetches again, from a channel's re-request servers, what its store has lost. See segment_loss.h. */
#pragma once

enum { REFILL_OPERANDS = 4 };

int refill_main(char *const operands[static REFILL_OPERANDS]);
