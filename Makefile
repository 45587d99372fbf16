# Each target first installs whatever it is missing; see docs/building.md.
PRESET ?= release
# These tests mostly wait, so there are more workers than a small machine has cores.
WORKERS ?= 3
PREFIX ?= /usr/local
BUILD := build/$(PRESET)
ENV := scripts/env
PYTEST := pytest --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder
BENCH := $(ENV) --file bench/environment.yml python -m bench
MODULE_BENCHES := $(addprefix bench-,serving growth ingestion freshness live-serving indexes load views advisor)

export GAMAY_BINARY := $(CURDIR)/$(BUILD)/gamay

# A sanitizer's report goes to a file, since a test may kill the process.
REPORTS := $(CURDIR)/$(BUILD)/reports
ifneq ($(filter asan tsan,$(PRESET)),)
  REPORTING := log_path=$(REPORTS)/report:external_symbolizer_path=$(CURDIR)/scripts/llvm-symbolizer-quiet
  export UBSAN_OPTIONS := $(REPORTING):print_stacktrace=1
  # The libraries are not instrumented, and Arrow's own allocator would hide its reuse of memory.
  export ASAN_OPTIONS := $(REPORTING):detect_container_overflow=0
  export TSAN_OPTIONS := $(REPORTING):suppressions=$(CURDIR)/tests/tsan_suppressions.txt
  export ARROW_DEFAULT_MEMORY_POOL := system
endif

.PHONY: all configure run install package test integration chaos differential conformance docs lint clean
.PHONY: lake lake-jvm bench-lake fuzz soak sanitize
.PHONY: tpch tpcds bench bench-tools bench-ssb bench-events bench-tpch bench-kernels bench-scale
.PHONY: bench-planning bench-isolation bench-upsert $(MODULE_BENCHES)
.NOTPARALLEL:

all: configure
	$(ENV) cmake --build --preset $(PRESET)

# A build folder remembers its toolchain, so it starts afresh when the environment changes.
configure:
	@prefix=$$($(ENV) --prefix) && { \
	  grep -qsF "$$prefix/bin/clang++" $(BUILD)/CMakeFiles/rules.ninja || \
	  $(ENV) cmake --preset $(PRESET) --fresh --log-level=WARNING; }

run: all
	exec $(BUILD)/gamay quickstart $(ARGS)

install: all
	$(ENV) cmake --install $(BUILD) --prefix "$(abspath $(PREFIX))" >/dev/null

package: all
	name=$$($(BUILD)/gamay --version | tr ' ' -)-linux-x86_64 && rm -rf $(BUILD)/package && \
	  $(ENV) cmake --install $(BUILD) --prefix "$(CURDIR)/$(BUILD)/package/$$name" >/dev/null && \
	  tar --create --gzip --owner=0 --group=0 --directory $(BUILD)/package --file "build/$$name.tar.gz" "$$name" && \
	  echo "build/$$name.tar.gz"

test: configure
	$(ENV) cmake --build --preset $(PRESET) --target all unit_tests
	@rm -rf $(REPORTS) && mkdir $(REPORTS)
	$(ENV) ctest --preset $(PRESET) --parallel
	$(ENV) $(PYTEST) $(ARGS)
	@! grep -r SUMMARY $(REPORTS)

sanitize:
	$(MAKE) test PRESET=asan
	$(MAKE) test PRESET=tsan

integration: all
	$(ENV) --file tests/integration/environment.yml $(PYTEST) tests/integration $(ARGS)

lake: all
	$(ENV) --file tests/lake/environment.yml $(PYTEST) tests/lake --ignore=tests/lake/jvm $(ARGS)

lake-jvm: all
	$(ENV) --file tests/lake/environment.yml pytest tests/lake/jvm $(ARGS)

bench-lake: all
	$(ENV) --file bench/lake-environment.yml python -m bench.lake $(ARGS)

chaos: all
	GAMAY_CHAOS_FAULTS=$(or $(FAULTS),200) GAMAY_CHAOS_SEED=$(or $(SEED),$$(date +%s)) \
	  $(ENV) pytest --capture=no tests/chaos

soak: all
	$(ENV) python -m tests.soak $(ARGS)

fuzz:
	$(MAKE) configure PRESET=asan
	$(ENV) cmake --build --preset asan --target gamay_fuzzer
	$(ENV) python -m tests.fuzz $(ARGS)

differential: all
	$(ENV) --file bench/environment.yml python -m tests.differential $(ARGS)

conformance: all
	$(ENV) python -m tests.harness.conformance $(ARGS)

docs: configure
	$(ENV) cmake --build --preset $(PRESET) --target gamay_planner_test
	GAMAY_WRITE_DOCS=1 $(BUILD)/gamay_planner_test --gtest_brief=1 --gtest_filter='FunctionReference.*'

lint: configure
	scripts/lint

tpch: all
	$(BENCH).tpch --spill $(ARGS)
	$(BENCH).tpch --spill --servers=3 $(ARGS)

tpcds: all
	$(BENCH).tpcds $(ARGS)

bench-tools: configure
	$(ENV) cmake --build --preset $(PRESET) --target gamay gamay_load_generator gamay_stream_driver

bench: bench-tools
	$(BENCH).suite $(ARGS)

bench-ssb bench-events: bench-%: all
	$(BENCH).scans $* $(ARGS)

bench-tpch: all
	$(BENCH).tpch --time --permute $(ARGS)

$(MODULE_BENCHES): bench-%: bench-tools
	$(BENCH).$(subst -,_,$*) $(ARGS)

bench-kernels: configure
	$(ENV) cmake --preset $(PRESET) --log-level=WARNING -DGAMAY_KERNEL_BENCHMARK=1
	$(ENV) cmake --build --preset $(PRESET) --target gamay_kernels
	$(BUILD)/gamay_kernels --benchmark_counters_tabular=true --benchmark_min_time=0.1s $(ARGS)

bench-planning: configure
	$(ENV) cmake --build --preset $(PRESET) --target gamay_planning
	$(BUILD)/gamay_planning

bench-scale: configure
	$(ENV) cmake --build --preset $(PRESET) --target gamay gamay_seed_segments
	$(ENV) python -m bench.scale $(ARGS)

bench-isolation bench-upsert: bench-%: all
	$(ENV) python -m bench.$* $(ARGS)

clean:
	rm -rf build
