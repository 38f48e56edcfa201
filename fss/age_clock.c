#include "fss/age_clock.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/identity.h"
#include "common/config/layout.h"

struct anchor {
    struct identity boot;
    int64_t lead_ns;
};

int64_t age_clock_anchor(const struct site *site, int64_t lead_ns)
{
    struct path path = layout_clock_anchor(site);
    struct anchor present = {identity_of_this_boot(), lead_ns};
    struct anchor first;
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    bool is_anchored =
        file_read_at(fd, &first, sizeof first, 0) == sizeof first && identity_equal(first.boot, present.boot);
    file_close(&fd);
    if (is_anchored) {
        return MIN(first.lead_ns, lead_ns);
    }
    struct error ignored;
    file_replace(path.text, &present, sizeof present, &ignored);
    return lead_ns;
}

void age_clock_release(const struct site *site)
{
    unlink(layout_clock_anchor(site).text);
}
