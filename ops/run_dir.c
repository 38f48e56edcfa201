#include "ops/run_dir.h"

#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/channel/readers.h"
#include "common/channel/ring_record.h"
#include "common/config/layout.h"
#include "common/daemon/process.h"
#include "common/monitor/monitor.h"

bool run_dir_check_unshared(const struct site *site, struct error *error)
{
    static struct monitor_region shown;
    for (struct process process = {ROLE_RAX, ""}; process.role <= ROLE_SUPERVISOR; process.role++) {
        bool is_alive;
        pid_t holder = process.role == ROLE_SUPERVISOR ? 0 : process_holder(site, &process);
        if (monitor_read(site, process_id(&process).text, &shown, &is_alive) && is_alive && holder == 0 &&
            (process.role == ROLE_SUPERVISOR || process_holder(site, &process) == 0)) {
            return error_set(error,
                             "run_dir %s is in use by process %" PRId64 ", which has another state_dir",
                             site->run_dir.text, shown.pid);
        }
    }
    return true;
}

bool run_dir_check_room(const struct config *config, struct error *error)
{
    uint64_t needed = 0;
    for (size_t i = 0; i < config->channel_count; i++) {
        const struct channel_config *channel = &config->channels[i];
        struct ring ring;
        if (!ring_open(&ring, layout_channel(&config->site, channel->name).text, false, error) ||
            !ring_suits(&ring, channel)) {
            needed += RING_HEADER_SIZE + channel->ring_size + sizeof(struct readers_region);
        }
        ring_close(&ring);
    }
    /* A tmpfs without a limit reports no blocks at all. */
    struct statvfs space;
    if (statvfs(config->site.run_dir.text, &space) != 0 || space.f_blocks == 0 ||
        needed <= space.f_bavail * space.f_frsize) {
        return true;
    }
    return error_set(error,
                     "the new rings need %" PRIu64 " bytes in %s beside the present ones, and it has %" PRIu64
                     " free",
                     needed, config->site.run_dir.text, (uint64_t)(space.f_bavail * space.f_frsize));
}

static void clear_channel(void *context, const char *channel)
{
    const struct site *site = context;
    struct path folder = layout_channel(site, channel);
    struct ring ring;
    struct error ignored;
    bool is_needed = ring_open(&ring, folder.text, false, &ignored) &&
                     (ring_has_writer(&ring) ||
                      (ring.header->settings.persist && ring_record_names(site, channel, &ring)));
    ring_close(&ring);
    if (!is_needed) {
        folder_remove(folder.text);
    }
}

void run_dir_clear(const struct site *site)
{
    layout_visit_channels(site, clear_channel, (void *)site);
    rmdir(layout_channels(site).text);
    folder_remove(layout_monitors(site).text);
    for (enum role role = 0; role <= ROLE_SUPERVISOR; role++) {
        unlink(layout_socket(site, role_name(role)).text);
    }
}
