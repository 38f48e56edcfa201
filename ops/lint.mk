# `make lint` runs every checker; `make format` rewrites the C files as lint-format wants them.
files_named = $(sort $(shell find common $(PARTS) tests -name '$(1)'))

.PHONY: lint lint-format lint-tidy lint-shell lint-python format
lint: lint-format lint-shell lint-python lint-tidy

lint-format: | packages
	@clang-format --dry-run --Werror $(call files_named,*.[ch])

format: | packages
	@clang-format -i $(call files_named,*.[ch])

lint-shell: | packages
	@shellcheck .ci/run $(call files_named,*.sh)

lint-python: | packages
	@$(PYTHON) -m flake8 $(call files_named,*.py)
	@$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/lint/mypy ops/demo tests/bench/driver

# Depending on the object file has a source checked again when one of its headers changes.
lint-tidy: $(patsubst %.c,$(BUILD)/lint/%.tidy,$(call files_named,*.c))
$(BUILD)/lint/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "tidy $<"
	@clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics
	@touch $@
