# Everything is built under $(BUILD). The README lists the targets.
BUILD ?= build
CFLAGS ?= -O2 -g
# Debian's own, since only it sees the python3-* packages.
PYTHON := /usr/bin/python3 -B

MAKEFLAGS += -j$(shell nproc)
# Beside another goal, these would delete its files or share its cores.
ifneq ($(and $(filter clean bench,$(MAKECMDGOALS)),$(word 2,$(MAKECMDGOALS))),)
.NOTPARALLEL:
endif

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
            -Wno-format-truncation
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -I. -Icommon/libdfh
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -fstack-protector-strong -MMD -MP \
          $(SANITIZE) $(CPPFLAGS) $(CFLAGS)
# With --as-needed each program loads only the libraries that it calls.
LINK = $(CC) $(SANITIZE) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)
LIBS := -luv -lcrypto -ldb -linih -lpcap -lisal -lzstd -lxxhash -lyajl -lm -pthread

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources_in = $(sort $(shell find $(1) -name '*.c' -not -path '*/node_modules/*'))

PARTS := slr sm fda fss rax fis ops
MAINS := $(PARTS:%=%/main.c) rax/ra_main.c
EXAMPLE := common/libdfh/example.c
PROGRAMS := $(BUILD)/bin/dfh $(patsubst %,$(BUILD)/bin/dfh-%,$(filter-out ops,$(PARTS)) ra)
COMMON := $(BUILD)/obj/common.a

.PHONY: all programs library demo clean
.SECONDARY:
.DELETE_ON_ERROR:

all: programs library
programs: $(PROGRAMS)

demo: programs
	@$(PYTHON) ops/demo/demo.py --build $(BUILD) $(DEMO_ARGS)

$(BUILD)/obj/%.o: %.c | packages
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

include ops/packages.mk ops/library.mk ops/lint.mk tests/tests.mk tests/bench/bench.mk

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
