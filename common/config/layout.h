/* Where each thing lies under run_dir and state_dir. */
#pragma once

#include "common/config/config.h"

static inline struct path layout_socket(const struct site *site, const char *role)
{
    return path_format("%s/%s.sock", site->run_dir.text, role);
}

static inline struct path layout_monitors(const struct site *site)
{
    return path_format("%s/monitors", site->run_dir.text);
}

static inline struct path layout_clock_anchor(const struct site *site)
{
    return path_format("%s/clock", site->run_dir.text);
}

static inline struct path layout_channels(const struct site *site)
{
    return path_format("%s/channels", site->run_dir.text);
}

/* Calls back with each channel that has a folder under run_dir, whatever the configuration says. */
void layout_visit_channels(const struct site *site, void (*visit)(void *context, const char *channel),
                           void *context);

/* Holds the ring, its readers' region and their doorbells. */
static inline struct path layout_channel(const struct site *site, const char *channel)
{
    return path_format("%s/channels/%s", site->run_dir.text, channel);
}

static inline struct path layout_locks(const struct site *site)
{
    return path_format("%s/locks", site->state_dir.text);
}

/* Holds the configuration that is in force, which is the one that daemons read. */
static inline struct path layout_running(const struct site *site)
{
    return path_format("%s/running", site->state_dir.text);
}

static inline struct path layout_running_config(const struct site *site)
{
    return path_format("%s/running/dfh.conf", site->state_dir.text);
}

static inline struct path layout_catalog(const struct site *site)
{
    return path_format("%s/catalog", site->state_dir.text);
}

static inline struct path layout_store(const struct site *site, const char *channel)
{
    return path_format("%s/store/%s", site->state_dir.text, channel);
}

static inline struct path layout_session_names(const struct site *site, const char *channel)
{
    return path_format("%s/sessions/%s", site->state_dir.text, channel);
}
