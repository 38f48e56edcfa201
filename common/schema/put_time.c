#include "common/schema/put_time.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/calendar.h"

void printed_second_set_instant(struct printed_second *second, int64_t time_ns)
{
    struct time_text printed = calendar_print(time_ns);
    second->label.size = strcspn(printed.text, ".") + 1;
    memcpy(second->label.text, printed.text, second->label.size);
    second->start_ns = (uint64_t)time_ns - (uint64_t)((time_ns % NS_PER_S + NS_PER_S) % NS_PER_S);
}

void printed_second_set_time_of_day(struct printed_second *second, uint64_t time_ns)
{
    uint64_t seconds = time_ns / NS_PER_S;
    second->start_ns = seconds * NS_PER_S;
    second->label.size =
        (size_t)snprintf(second->label.text, LABEL_SIZE, "%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64 ".",
                         seconds / 3600, seconds / 60 % 60, seconds % 60);
}
