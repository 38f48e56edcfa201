# `make bench BENCH_ARGS=--help` lists the cases and options.
BENCH_PROGRAMS := $(patsubst tests/bench/programs/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/programs/*.c))
BENCH_HARNESS := $(call objects,$(wildcard tests/bench/harness/*.c))

.PHONY: bench bench-programs
bench-programs: $(BENCH_PROGRAMS)

bench: all bench-programs
	@/usr/bin/python3 -B tests/bench/driver/bench.py --build $(BUILD) $(BENCH_ARGS)

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/programs/%.o $(BENCH_HARNESS) $(COMMON)
	$(link)

# The library comes first, so that what is timed is what users link. The harness needs the rest.
$(BUILD)/bench/libdfh_client: $(BUILD)/obj/tests/bench/programs/libdfh_client.o $(BENCH_HARNESS) \
                              $(BUILD)/lib/libdfh.a $(COMMON)
	$(link)
