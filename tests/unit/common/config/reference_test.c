#include <glob.h>

#include "common/base/memory.h"
#include "common/config/settings.h"
#include "tests/unit/common/config/config_fixture.h"

static void every_example_loads(void **state)
{
    (void)state;
    glob_t examples;
    assert_int_equal(glob("conf/*.conf", 0, NULL, &examples), 0);
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        struct error error = {""};
        struct config *config = config_load(examples.gl_pathv[i], &error);
        assert_string_equal(error.text, "");
        assert_true(config_check_files(config, &error));
        assert_true(config->channel_count > 0);
        config_free(config);
    }
    globfree(&examples);
}

static void assert_documented(const struct setting *table, const char *page)
{
    struct error error;
    size_t size = 0;
    char *manual = document_read_file(page, &size, &error);
    assert_non_null(manual);
    for (const struct setting *setting = table; setting->key != NULL; setting++) {
        struct path row = path_format("| `%s` | %s", setting->key, setting->required ? "required" : "");
        if (setting->fallback != NULL) {
            row = path_format("%s`%s` |", row.text, setting->fallback);
        }
        if (strstr(manual, row.text) == NULL) {
            fail_msg("%s lacks the row %s", page, row.text);
        }
    }
    free(manual);
}

static void every_key_is_documented_on_its_page_with_its_default(void **state)
{
    (void)state;
    assert_documented(site_settings, "docs/configuration.md");
    assert_documented(channel_settings, "docs/channels.md");
    assert_documented(udp_settings, "docs/exchange-feeds.md");
    assert_documented(store_settings, "docs/store.md");
    assert_documented(customer_settings, "docs/customers.md");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_example_loads),
        cmocka_unit_test(every_key_is_documented_on_its_page_with_its_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
