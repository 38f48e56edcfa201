#include "fis/survey.h"

#include <unistd.h>

#include "common/base/memory.h"
#include "common/channel/readers.h"
#include "common/config/layout.h"

static void view_process(struct process_view *view, const struct site *site, const struct process *process)
{
    view->process = *process;
    monitor_read(site, process_id(process).text, &view->shown, &view->is_alive);
    view->state = !view->is_alive ? "down" : view->shown.state == PROCESS_STARTING ? "starting" : "running";
}

static void read_ring(struct channel_view *view, const struct ring *ring, struct position synced)
{
    struct tail tail = ring_tail(ring);
    struct session *session = &view->session;
    if (!ring_session(ring, &tail, tail_session(&tail), session)) {
        *session = (struct session){.ordinal = 0};
        return;
    }
    view->state = session->end_seq != 0 ? "ended" : atomic_load(&ring->header->stale) != 0 ? "stale" : "live";
    view->last_seq = (session->end_seq != 0 ? session->end_seq : tail.next.seq) - 1;
    if (ring->header->settings.persist && synced.session >= session->ordinal) {
        view->stored_seq = synced.session > session->ordinal ? view->last_seq : synced.seq - (synced.seq > 0);
    }
}

static void view_channel(struct channel_view *view, const struct site *site, const char *name)
{
    *view = (struct channel_view){.name = name, .state = "waiting"};
    struct path folder = layout_channel(site, name);
    struct ring ring;
    struct readers readers;
    struct error ignored;
    if (ring_open(&ring, folder.text, false, &ignored)) {
        if (readers_open(&readers, folder.text, &ring, false, &ignored)) {
            /* The store's position is read first, so that it is never shown ahead of the ring's. */
            read_ring(view, &ring, readers_synced(&readers));
            readers_close(&readers);
        }
        ring_close(&ring);
    }
}

bool survey_take(struct survey *survey, const struct site *site, struct error *error)
{
    size_t count;
    free(process_list_running(site, &count));
    if (count == 0 && access(layout_monitors(site).text, F_OK) != 0) {
        return error_set(error, "dfh is not running: cannot open %s: %m", layout_monitors(site).text);
    }
    struct config *config = config_load(layout_running_config(site).text, error);
    if (config == NULL) {
        return error_wrap(error, "cannot tell what is running");
    }
    struct process *processes = process_list(config, &count);
    *survey = (struct survey){
        .config = config,
        .processes = memory_zeroed((count + 1) * sizeof *survey->processes),
        .process_count = count + 1,
        .channels = memory_zeroed(config->channel_count * sizeof *survey->channels),
        .channel_count = config->channel_count,
    };
    view_process(&survey->processes[0], &config->site, &(struct process){.role = ROLE_SUPERVISOR});
    for (size_t i = 0; i < count; i++) {
        view_process(&survey->processes[i + 1], &config->site, &processes[i]);
    }
    free(processes);
    for (size_t i = 0; i < config->channel_count; i++) {
        view_channel(&survey->channels[i], &config->site, config->channels[i].name);
    }
    return true;
}

void survey_fini(struct survey *survey)
{
    free(survey->channels);
    free(survey->processes);
    config_free(survey->config);
}

uint64_t survey_counter(const struct process_view *view, const char *name)
{
    for (size_t i = 0; view->is_alive && i < view->shown.counter_count; i++) {
        if (strcmp(view->shown.labels[i].name, name) == 0) {
            return view->shown.counters[i];
        }
    }
    return 0;
}
