#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/common/config/config_fixture.h"

static struct site site_of(const char *path)
{
    struct error error;
    struct site site;
    if (!config_load_site(path, &site, &error)) {
        fail_msg("%s", error.text);
    }
    return site;
}

static void every_way_to_a_state_dir_gives_one_run_dir(void **state)
{
    (void)state;
    fixture_write("etc/dfh.conf", "");
    fixture_write("other.conf", "[dfh]\nstate_dir = absent/../disk/deep/");
    assert_int_equal(symlink("../disk/deep", "etc/state"), 0);
    assert_int_equal(symlink("etc", "folder_link"), 0);
    assert_int_equal(symlink("etc/dfh.conf", "file_link"), 0);
    struct site before = site_of("etc/dfh.conf");
    assert_string_equal(before.state_dir.text, fixture_path("disk/deep").text);
    fixture_assert_contains(before.run_dir.text, path_format("/dev/shm/dfh-%u-", geteuid()).text);

    fixture_write("disk/deep/file", "");
    assert_string_equal(site_of("etc/../etc/dfh.conf").run_dir.text, before.run_dir.text);
    assert_string_equal(site_of("folder_link/dfh.conf").run_dir.text, before.run_dir.text);
    assert_string_equal(site_of("file_link").run_dir.text, before.run_dir.text);
    assert_string_equal(site_of("other.conf").run_dir.text, before.run_dir.text);

    fixture_write("dfh.conf", "");
    assert_string_not_equal(site_of("dfh.conf").run_dir.text, before.run_dir.text);
}

static void the_site_loads_while_other_sections_are_broken(void **state)
{
    (void)state;
    fixture_write("dfh.conf", "[channel\nhalf a line\n[DFH]\nrun_dir = run\n[customer u]\nstate_dir = \"x");
    fixture_write("conf.d/a.conf", "junk");
    struct site site = site_of("dfh.conf");
    assert_string_equal(site.run_dir.text, fixture_path("run").text);
    assert_string_equal(site.state_dir.text, fixture_path("state").text);
}

static void unusable_folders_are_refused(void **state)
{
    (void)state;
    fixture_refuses(path_format("[dfh]\nrun_dir = /%03000d", 0).text,
                    "dfh.conf:2: run_dir: the path is longer than 3000");
    fixture_refuses("[dfh]\nstate_dir = ~/state", "not expanded");
    assert_int_equal(symlink("state", "state"), 0);
    fixture_refuses("", "leads in a circle");
}

static struct path found(const char *given)
{
    struct error error;
    struct path path;
    assert_true(config_find(given, &path, &error));
    return path;
}

static void the_option_beats_the_environment_which_beats_the_folder(void **state)
{
    (void)state;
    fixture_write("dfh.conf", "");
    fixture_write("environment", "");
    fixture_write("option", "");
    assert_string_equal(found(NULL).text, fixture_path("dfh.conf").text);
    setenv("DFH_CONFIG", "environment", 1);
    assert_string_equal(found(NULL).text, fixture_path("environment").text);
    assert_string_equal(found("option").text, fixture_path("option").text);

    struct error error;
    struct path path;
    assert_false(config_find("absent", &path, &error));
    fixture_assert_contains(error.text, "absent: No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_way_to_a_state_dir_gives_one_run_dir),
        FIXTURE_TEST(the_site_loads_while_other_sections_are_broken),
        FIXTURE_TEST(unusable_folders_are_refused),
        FIXTURE_TEST(the_option_beats_the_environment_which_beats_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
