# Short names for the usual tasks. The build itself is CMake's: see CMakePresets.json.

PREFIX ?= /usr/local
SEED ?= 1
PYTHON := /usr/bin/python3
BUILD := build/release
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: all configure deps test test-cluster test-guest test-arm test-old-linux soak demo bench bench-quick acceptance for-users install package dist lint format clean
# Targets share their build trees, and Ninja runs its own jobs in parallel.
.NOTPARALLEL:

all: configure
	cmake --build --preset release --target ductile_libraries ductile_commands

configure:
	cmake --preset release

deps:
	tools/install_packages.sh build

test: deps configure
	cmake --build --preset release
	ctest --preset release

test-cluster: deps configure
	cmake --build --preset release --target cluster_tests
	$(AS_ROOT) $(PYTHON) -B -m tests.cluster --prefix $(BUILD)

test-guest: deps configure
	cmake --build --preset release --target guest_tests
	$(PYTHON) -B -m tests.guest --prefix $(BUILD) $(if $(SHORT),--short)

test-arm: deps
	tools/install_packages.sh cross
	$(PYTHON) -B -m tests.guest.arm

test-old-linux: deps
	$(PYTHON) -B -m tools.release test

soak: deps configure
	cmake --build --preset release --target ductile_commands system_solver system_spawn system_file_churn \
	  unit_control cluster_tests
	DUCTILE_SEEDS=10000 $(BUILD)/tests/unit/unit_control --gtest_brief=1
	$(PYTHON) -B -m tests.soak --prefix $(BUILD)
	$(PYTHON) -B -m tests.soak.files --prefix $(BUILD) --seed $(SEED)
	cd tests/system && DUCTILE_BUILD=../../$(BUILD) PYTHONPATH=../launcher SPAWN_ROUNDS=1000 \
	  $(PYTHON) -B -m unittest test_spawn
	cd tests/system && DUCTILE_BUILD=../../$(BUILD) PYTHONPATH=../launcher CHECKPOINT_ROUNDS=1000 \
	  $(PYTHON) -B -m unittest test_increments.Increments.test_the_directory_stays_bounded
	$(AS_ROOT) env DUCTILE_CHAOS_SEED=$(SEED) DUCTILE_CHAOS_SECONDS=1800 $(PYTHON) -B -m tests.cluster --prefix $(BUILD) chaos

demo: deps configure
	cmake --build --preset release --target ductile_standard ductile_commands
	examples/demo.sh $(BUILD) build/demo.html

bench: deps all
	tools/install_packages.sh bench
	$(PYTHON) -m bench --prefix $(BUILD)

bench-quick: deps all
	tools/install_packages.sh bench
	$(PYTHON) -m bench --prefix $(BUILD) --quick

acceptance: deps all
	$(PYTHON) -m tests.acceptance --prefix $(BUILD)
	cd tests/launcher && DUCTILE_BUILD=../../$(BUILD) $(PYTHON) -B -m unittest test_delivery.Clone test_delivery.Tarball

for-users:
	cmake --preset install
	cmake --build build/install

install: for-users
	cmake --install build/install --prefix "$(PREFIX:~/%=$(HOME)/%)"

package: deps for-users
	cpack --config build/install/CPackConfig.cmake -B build

dist: deps
	$(PYTHON) -B -m tools.release pack

lint: deps configure
	tools/install_packages.sh lint
	cmake --build --preset release --target ductile_bindings
	tools/lint.sh $(BUILD)

format:
	tools/install_packages.sh lint
	tools/format.sh

clean:
	rm -rf build
