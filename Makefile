# Each target first installs whatever it is missing; see docs/building.md.
PRESET ?= release
# These tests mostly wait, so there are more workers than a small machine has cores.
WORKERS ?= 3
BUILD := build/$(PRESET)
ENV := scripts/env

export GAMAY_BINARY := $(CURDIR)/$(BUILD)/gamay

.PHONY: all configure run test chaos differential conformance docs lint clean
.PHONY: tpch tpcds bench bench-ssb bench-tpch bench-indexes bench-load bench-scale bench-upsert
.PHONY: bench-isolation bench-ingestion bench-freshness bench-live-serving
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

test: configure
	$(ENV) cmake --build --preset $(PRESET) --target all unit_tests
	$(ENV) ctest --preset $(PRESET) --parallel
	$(ENV) pytest --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder $(ARGS)

chaos: all
	GAMAY_CHAOS_FAULTS=$(or $(FAULTS),200) GAMAY_CHAOS_SEED=$(or $(SEED),$$(date +%s)) \
	  $(ENV) pytest --capture=no tests/chaos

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
	$(ENV) --file bench/environment.yml python -m bench.tpch --spill $(ARGS)
	$(ENV) --file bench/environment.yml python -m bench.tpch --spill --servers=3 $(ARGS)

tpcds: all
	$(ENV) --file bench/environment.yml python -m bench.tpcds $(ARGS)

bench: bench-ssb bench-tpch

bench-ssb: all
	$(ENV) --file bench/environment.yml python -m bench.ssb $(ARGS)

bench-tpch: all
	$(ENV) --file bench/environment.yml python -m bench.tpch --time --permute $(ARGS)

bench-indexes: all
	$(ENV) --file bench/environment.yml python -m bench.indexes $(ARGS)

bench-load: all
	$(ENV) --file bench/environment.yml python -m bench.load $(ARGS)

bench-scale: configure
	$(ENV) cmake --build --preset $(PRESET) --target gamay gamay_seed_segments
	$(ENV) python -m bench.scale $(ARGS)

bench-isolation: all
	$(ENV) python -m bench.isolation $(ARGS)

bench-ingestion bench-freshness bench-live-serving: bench-%: configure
	$(ENV) cmake --build --preset $(PRESET) --target gamay gamay_stream_driver gamay_load_generator
	$(ENV) --file bench/environment.yml python -m bench.$(subst -,_,$*) $(ARGS)

bench-upsert: all
	$(ENV) python -m bench.upsert $(ARGS)

clean:
	rm -rf build
