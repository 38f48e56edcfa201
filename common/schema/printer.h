/* Writes a channel's messages and notices to a descriptor as text, JSON lines or BinaryFILE.
 * Output is buffered until printer_flush(). One thread. */
#pragma once

#include "common/base/calendar.h"
#include "common/schema/schema.h"

enum print_format { PRINT_TEXT, PRINT_JSONL, PRINT_RAW };

bool printer_parse_format(const char *name, enum print_format *format, struct error *error);

struct printer *printer_open(int fd, const struct schema *schema, enum print_format format);
void printer_close(struct printer *printer);

/* Call before each session's first message. */
void printer_start_session(struct printer *printer, struct trading_day day);

/* Prints a run of whole frames (common/channel/frame.h), the first numbered first_seq. */
void printer_messages(struct printer *printer, uint64_t first_seq, int64_t recv_ns, const uint8_t *frames,
                      size_t size);

/* Notices. BinaryFILE cannot carry them, so there they print nothing. `note` may be empty. */
void printer_hole(struct printer *printer, uint64_t from_seq, uint64_t to_seq, const char *reason);
void printer_staleness(struct printer *printer, bool is_stale);
void printer_end_of_session(struct printer *printer, const char *note);

/* False, with errno set, if this or any earlier write failed. */
bool printer_flush(struct printer *printer);

/* Whether a write has failed, so that a caller can stop early. */
bool printer_failed(const struct printer *printer);
