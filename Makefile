# A front for CMake. Targets: all, demo, test, test-long, lint, format, install, deb, wheel,
# test-wheel, package, clean.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
MAKEFLAGS += --no-print-directory

.PHONY: all deps demo test test-long lint format install deb wheel test-wheel package clean
.NOTPARALLEL:

all:
	@scripts/packages --check build
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS) --target quern quern_shared

deps:
	@scripts/packages build run

demo: deps all
	rm -rf $(BUILD)/demo
	cp -r examples/demo $(BUILD)/demo
	$(BUILD)/quern run --dir $(BUILD)/demo
	@echo "The result lines for PrimeNet are in $(BUILD)/demo/results.txt."
	cd $(BUILD)/demo && ../quern mock 20000 --region 0:30,0:30 --seed 1 -o data.txt
	cd $(BUILD)/demo && ../quern mock 100000 --region 0:30,0:30 --seed 2 -o random.txt
	cd $(BUILD)/demo && ../quern pairs data.txt random.txt --bins log:0.02:2:10 --jackknife 16 \
	    --plot w.svg
	@echo "Uniform points do not cluster, so w is 0 within its errors: see $(BUILD)/demo/w.svg."

test: deps all
	@scripts/packages python
	scripts/lint-python $(BUILD)
	cmake --build $(BUILD) -j $(JOBS)
	JOBS=$(JOBS) scripts/run-tests $(BUILD) --label-regex quick

test-long:
	@scripts/packages build run python package long
	JOBS=$(JOBS) scripts/test-long $(BUILD)

lint:
	@scripts/packages build lint
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	JOBS=$(JOBS) scripts/lint $(BUILD)

format:
	find src tests packaging -name '*.[ch]' -o -name '*.cl' | xargs clang-format -i

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

deb:
	@scripts/packages build package
	$(MAKE) all
	cd $(BUILD) && cpack

wheel:
	@scripts/packages wheel
	JOBS=$(JOBS) scripts/build-portable $(BUILD)

test-wheel: wheel
	tests/system/test_portable.sh $(BUILD)

package: deb wheel

clean:
	rm -rf $(BUILD)
