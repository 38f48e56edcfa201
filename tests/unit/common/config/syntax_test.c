#include <ini.h>
#include <stdio.h>

#include "common/base/memory.h"
#include "tests/unit/common/config/config_fixture.h"

static void files_read_alike_however_they_were_saved(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "[channel c]\nschema = itch50\nsource = file:my day#2.itch\nrate = 5\n",
        "\xef\xbb\xbf[channel c]\r\nschema = itch50\r\nsource = file:my day#2.itch\r\nrate = 5",
        "[channel c]\rschema=itch50\rsource=file:my day#2.itch\rrate=5\r",
        ("  [ Channel\tc ] # x\n\tSchema\t=\titch50  \n\n    source = file:my day#2.itch ; x\n  ; y\n  RATE: "
         "5\t# z\n"),
        "# caf\xe9\n[channel c]\nschema = 'itch50'\nsource = \"file:my\\x20day#2.itch\"; x\nrate = \"5\"\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct config *config = fixture_load(texts[i]);
        assert_string_equal(config->channels[0].name, "c");
        assert_string_equal(config->channels[0].source_path, fixture_path("my day#2.itch").text);
        assert_int_equal(config->channels[0].rate, 5);
        config_free(config);
    }
}

static void unclear_lines_are_refused(void **state)
{
    (void)state;
    fixture_refuses("[dfh]\r\n\r\nstate_dir = a\r\n  b\r\n", "dfh.conf:4: expected KEY = VALUE");
    fixture_refuses("[dfh]\nstate_dir = a; b", "dfh.conf:2: put a space before ';'");
    fixture_refuses("[dfh]\nstate_dir = \"a", "the closing \" is missing");
    fixture_refuses("[dfh]\nstate_dir = 'a' b", "text follows");
    fixture_refuses("[dfh]\nstate_dir = \"a\\x00\"", "a backslash must start");
    fixture_refuses("[dfh]\nstate_dir = \u201ca\u201d", "curly quote");
    fixture_refuses("[dfh]\nstate_dir =\u00a0a", "no-break space");
    fixture_refuses("[dfh]\nstate_dir = a\x1b", "byte 0x1b");
    fixture_refuses("[dfh", "dfh.conf:1: a heading is");
    fixture_refuses("[dfh] state_dir = a", "a heading is");
    fixture_refuses("[channel a b]", "a heading is");
}

static void utf16_is_refused_by_name(void **state)
{
    (void)state;
    FILE *file = fopen("dfh.conf", "w");
    fwrite("\xff\xfe[\0d\0", 1, 6, file);
    fclose(file);
    fixture_refuses(NULL, "UTF-16");
}

static void nothing_long_is_cut(void **state)
{
    (void)state;
    static char text[40000];
    sprintf(text, ";%020000d\n[channel %063d]\nschema = bytes\nsource = file:/%04000d", 0, 1, 2);
    struct config *config = fixture_load(text);
    assert_int_equal(strlen(config->channels[0].name), 63);
    assert_int_equal(strlen(config->channels[0].source_path), 4001);
    config_free(config);

    sprintf(text, "[channel %064d]", 0);
    fixture_refuses(text, "1 to 63");
    sprintf(text, "[channel c]\nschema = bytes\nsource = file:/%05000d", 0);
    fixture_refuses(text, "the path is longer");
    sprintf(text, "[dfh]\nstate_dir = %020000d", 0);
    fixture_refuses(text, "dfh.conf:2: the line is longer");
}

static void the_host_programs_inih_options_are_kept(void **state)
{
    (void)state;
    ini_max_line = 123;
    config_free(fixture_load(APP_CHANNEL));
    assert_int_equal(ini_max_line, 123);
    assert_true(ini_allow_inline_comments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(files_read_alike_however_they_were_saved),
        FIXTURE_TEST(unclear_lines_are_refused),
        FIXTURE_TEST(utf16_is_refused_by_name),
        FIXTURE_TEST(nothing_long_is_cut),
        FIXTURE_TEST(the_host_programs_inih_options_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
