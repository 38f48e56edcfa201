/* Reports when a channel's store has synced a number of messages. It costs next to nothing, where polling
 * `dfh status` would take one of the cores that are being timed. */
#include "common/base/clock.h"
#include "common/channel/readers.h"
#include "common/config/layout.h"
#include "tests/bench/harness/workload.h"

int main(int argc, char **argv)
{
    struct job job = job_parse("Waits until a channel's messages are stored.", argc, argv);
    int64_t start_ns = clock_monotonic_ns();
    struct error error;
    struct config *config = config_load(job.config, &error);
    if (config == NULL) {
        job_fail("%s", error.text);
    }
    struct path folder = layout_channel(&config->site, job.channel);
    struct ring ring;
    struct readers readers;
    if (!ring_open(&ring, folder.text, false, &error) ||
        !readers_open(&readers, folder.text, &ring, false, &error)) {
        job_fail("%s", error.text);
    }
    for (struct position synced = {0}; synced.seq <= job.count && synced.session <= 1;
         synced = readers_synced(&readers)) {
        clock_sleep_ns(NS_PER_MS);
    }
    consumer_finish(&job, start_ns, job.count, NULL);
}
