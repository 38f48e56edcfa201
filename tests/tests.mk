# docs/testing.md describes the suites.
.PHONY: test test-unit test-scenario unit-programs scenario-programs

# tests/unit/PART/.../NAME_test.c becomes $(BUILD)/tests/unit/PART/.../NAME_test.
UNIT_SOURCES := $(call sources_in,tests/unit)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(UNIT_SOURCES)))
$(BUILD)/obj/unit_support.a: $(call objects,$(filter-out %_test.c,$(UNIT_SOURCES)))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^
$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/unit_support.a \
                       $(BUILD)/obj/$$(firstword $$(subst /, ,$$*)).a $(COMMON)
	$(call link,-lcmocka -lz)

# These see only the public header and the library, as a user's program does.
CLIENTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/scenario/clients/*.c))
$(BUILD)/tests/scenario/clients/%: tests/scenario/clients/%.c $(LIBRARY)
	$(call link_as_user,$(BUILD)/lib/libdfh.a $(LIBRARY_LIBS))

STEPPED_CLOCK := $(BUILD)/tests/scenario/stepped_clock.so
$(STEPPED_CLOCK): tests/scenario/stepped_clock.c | packages
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC $< -o $@

NPM_PEER := $(BUILD)/interop/node_modules/.package-lock.json
$(NPM_PEER): tests/interop/package.json tests/interop/package-lock.json | packages
	@mkdir -p $(BUILD)/interop
	@cp $^ $(BUILD)/interop
	@cd $(BUILD)/interop && npm ci --prefer-offline --ignore-scripts --no-audit --no-fund --no-update-notifier

unit-programs: all $(UNIT_TESTS)
scenario-programs: all $(CLIENTS) $(STEPPED_CLOCK) $(NPM_PEER)

export DFH_BUILD := $(abspath $(BUILD))
RUN_UNIT = tests/run_unit.sh $(UNIT_TESTS)
RUN_SCENARIO = $(PYTHON) -m pytest tests/scenario tests/interop $(PYTEST_ARGS)

test-unit: unit-programs
	@$(RUN_UNIT)

test-scenario: scenario-programs
	@$(RUN_SCENARIO)

# One recipe, so that the suites neither overlap nor hide each other's failures.
test: unit-programs scenario-programs
	@$(RUN_UNIT); unit_status=$$?; $(RUN_SCENARIO) && exit $$unit_status
