#include "fis/status_json.h"

#include <stdio.h>
#include <yajl/yajl_gen.h>

#include "common/schema/put.h"

static void put_key(yajl_gen json, const char *key)
{
    yajl_gen_string(json, (const unsigned char *)key, strlen(key));
}

/* Alarms quote paths and peers, which need not be UTF-8, so the text goes in ready quoted. NULL is null. */
static void put_string(yajl_gen json, const char *key, const char *text)
{
    put_key(json, key);
    if (text == NULL) {
        yajl_gen_null(json);
        return;
    }
    char quoted[8 * ERROR_TEXT_SIZE];
    const char *end = put_quoted_utf8(quoted, (const uint8_t *)text, strnlen(text, ERROR_TEXT_SIZE));
    yajl_gen_number(json, quoted, (size_t)(end - quoted));
}

static void put_count(yajl_gen json, const char *key, uint64_t count)
{
    put_key(json, key);
    yajl_gen_integer(json, (long long)count);
}

static void open_list(yajl_gen json, const char *key)
{
    put_key(json, key);
    yajl_gen_array_open(json);
}

static void put_liveness(yajl_gen json, const struct process_view *view)
{
    if (view->is_alive) {
        put_count(json, "pid", (uint64_t)view->shown.pid);
    } else {
        put_string(json, "pid", NULL);
    }
    put_string(json, "state", view->state);
}

static void put_process(yajl_gen json, const struct process_view *view)
{
    const char *role = role_name(view->process.role);
    yajl_gen_map_open(json);
    put_string(json, "role", role);
    put_string(json, "name", view->process.name[0] != '\0' ? view->process.name : role);
    put_liveness(json, view);
    put_count(json, "restarts", view->shown.restarts);
    put_key(json, "counters");
    yajl_gen_map_open(json);
    for (size_t i = 0; view->is_alive && i < view->shown.counter_count; i++) {
        put_count(json, view->shown.labels[i].name, view->shown.counters[i]);
    }
    yajl_gen_map_close(json);
    yajl_gen_map_close(json);
}

static void put_channel(yajl_gen json, const struct channel_view *view)
{
    yajl_gen_map_open(json);
    put_string(json, "name", view->name);
    put_string(json, "session", view->session.ordinal != 0 ? view->session.name : NULL);
    put_string(json, "state", view->state);
    put_count(json, "last_seq", view->last_seq);
    put_count(json, "stored_seq", view->stored_seq);
    yajl_gen_map_close(json);
}

static void put_customer(yajl_gen json, const struct process_view *view)
{
    if (view->process.role == ROLE_FDA) {
        yajl_gen_map_open(json);
        put_string(json, "name", view->process.name);
        put_count(json, "connections", survey_counter(view, "connections"));
        put_count(json, "lag", survey_counter(view, "lag"));
        yajl_gen_map_close(json);
    }
}

static void put_alarms(yajl_gen json, const struct process_view *view)
{
    for (size_t i = 0; view->is_alive && i < MONITOR_ALARMS; i++) {
        const struct alarm *alarm = &view->shown.alarms[i];
        if (alarm->name[0] != '\0') {
            yajl_gen_map_open(json);
            put_string(json, "name", alarm->name);
            put_string(json, "subject", alarm->subject);
            put_string(json, "since", calendar_print(alarm->since_ns).text);
            put_string(json, "text", alarm->text);
            yajl_gen_map_close(json);
        }
    }
}

static void put_for_each_process(yajl_gen json, const char *key, const struct survey *survey, size_t first,
                                 void (*put)(yajl_gen, const struct process_view *))
{
    open_list(json, key);
    for (size_t i = first; i < survey->process_count; i++) {
        put(json, &survey->processes[i]);
    }
    yajl_gen_array_close(json);
}

static void write_out(void *output, const char *text, size_t size)
{
    fwrite(text, 1, size, output);
}

void status_print_json(const struct survey *survey)
{
    yajl_gen json = yajl_gen_alloc(NULL);
    REQUIRE(json != NULL);
    yajl_gen_config(json, yajl_gen_print_callback, write_out, stdout);
    yajl_gen_map_open(json);
    put_key(json, "supervisor");
    yajl_gen_map_open(json);
    put_liveness(json, &survey->processes[0]);
    yajl_gen_map_close(json);
    put_for_each_process(json, "processes", survey, 1, put_process);
    open_list(json, "channels");
    for (size_t i = 0; i < survey->channel_count; i++) {
        put_channel(json, &survey->channels[i]);
    }
    yajl_gen_array_close(json);
    put_for_each_process(json, "customers", survey, 1, put_customer);
    put_for_each_process(json, "alarms", survey, 0, put_alarms);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
    putchar('\n');
}
