# Everything is built under $(BUILD). The README lists the targets.
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
            -Wno-format-truncation
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -I. -Icommon/libdfh
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -fstack-protector-strong -MMD -MP \
          $(SANITIZE) $(CPPFLAGS) $(CFLAGS)
# With --as-needed each program loads only the libraries that it calls.
LINK = $(CC) $(SANITIZE) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)
LIBS := -luv -lcrypto -ldb -linih -lz -lisal -lzstd -lxxhash -lyajl -lm -pthread

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources_in = $(sort $(shell find $(1) -name '*.c' -not -path '*/node_modules/*'))

MAINS := $(wildcard */main.c rax/ra_main.c)
EXAMPLE := $(wildcard common/libdfh/example.c)
PARTS := slr sm fda fss rax fis ops
PROGRAMS := $(patsubst %/main.c,$(BUILD)/bin/dfh-%,$(filter-out ops/% rax/ra_main.c,$(MAINS))) \
            $(if $(wildcard ops/main.c),$(BUILD)/bin/dfh) $(if $(wildcard rax/ra_main.c),$(BUILD)/bin/dfh-ra)
COMMON := $(BUILD)/obj/common.a

.PHONY: all programs library clean
.SECONDARY:
.DELETE_ON_ERROR:

all: programs
programs: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "cc   $<"
	@$(COMPILE) -c $< -o $@

# One archive for each top-level folder, without its main, so that unit tests link what programs link.
.SECONDEXPANSION:
$(BUILD)/obj/%.a: $$(call objects,$$(filter-out $(MAINS) $(EXAMPLE),$$(call sources_in,$$*)))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

define link
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) $^ $(1) $(LIBS) -o $@
endef

$(BUILD)/bin/dfh: $(BUILD)/obj/ops/main.o $(BUILD)/obj/ops.a $(COMMON)
	$(link)
$(BUILD)/bin/dfh-ra: $(BUILD)/obj/rax/ra_main.o $(BUILD)/obj/rax.a $(COMMON)
	$(link)
$(BUILD)/bin/dfh-%: $(BUILD)/obj/%/main.o $(BUILD)/obj/%.a $(COMMON)
	$(link)

# tests/unit/PART/.../NAME_test.c becomes $(BUILD)/tests/unit/PART/.../NAME_test.
UNIT_SOURCES := $(call sources_in,tests/unit)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(UNIT_SOURCES)))
$(BUILD)/obj/unit_support.a: $(call objects,$(filter-out %_test.c,$(UNIT_SOURCES)))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^
$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/unit_support.a \
                       $(BUILD)/obj/$$(firstword $$(subst /, ,$$*)).a $(COMMON)
	$(call link,-lcmocka)

-include tests/bench/bench.mk

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
