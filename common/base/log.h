/* A daemon's log: one line for each event, on standard error. Any thread, after log_open(). */
#pragma once

void log_open(const char *process_title);
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
