# make                 build/ladle and its link build/sqoop
# make demo            install what is needed, then import a small SQLite shop
# make test [T=word]   all tests, or those with the word in their name
# make lint [F=files]  check formatting and static analysis; `make format` repairs the former
# make bench [B=args]  time Ladle beside its floors and peers; B=--help lists the suites
# make install [PREFIX=/usr/local]
# make install-sqoop   the same, and the links sqoop, sqoop-import and so on
# make deb             build/ladle_VERSION_ARCH.deb
# make bundle          build/ladle.tar, which runs on any Linux of this processor

PREFIX ?= /usr/local
# Not every shell expands the tilde in PREFIX=~/.local.
INSTALL_PREFIX = $(patsubst ~/%,$(HOME)/%,$(PREFIX))
LADLE_CACHE ?= $(HOME)/.cache/ladle
export LADLE_CACHE
PYTHON = $(LADLE_CACHE)/venv/bin/python
CMAKE = cmake -S . -G Ninja --log-level=WARNING

.PHONY: all demo test lint format bench install install-sqoop deb bundle clean unit-programs

all: build/build.ninja
	@cmake --build build

build/build.ninja:
	@setup/install build
	@$(CMAKE) -B build

build/sanitize/build.ninja:
	@$(CMAKE) -B build/sanitize -DLADLE_SANITIZE=ON

unit-programs: build/sanitize/build.ninja
	@cmake --build build/sanitize

demo:
	@setup/install build demo
	@$(MAKE) --no-print-directory all
	@examples/demo build/ladle build/demo

test:
	@setup/install build demo test
	@$(MAKE) --no-print-directory all unit-programs
	$(PYTHON) -m pytest $(if $(T),-k '$(T)',-n 3 --dist loadgroup)

lint format:
	@setup/install build test
	@$(MAKE) --no-print-directory all build/sanitize/build.ninja
	@cmake --build build/sanitize --target build.ninja
	@$(PYTHON) setup/lint.py $(if $(filter format,$@),--repair) $(F)

bench:
	@setup/install build test bench
	@$(MAKE) --no-print-directory all
	@cmake --build build --target bench_programs
	$(PYTHON) bench/run.py $(B)

install: all
	cmake --install build --prefix '$(INSTALL_PREFIX)'

install-sqoop: install
	setup/sqoop-links '$(DESTDIR)$(INSTALL_PREFIX)/bin'

deb: all
	setup/make-deb build build

bundle: all
	build/ladle bundle > build/ladle.tar

clean:
	rm -rf build

# make fuzz [S=seconds] [T=parsers]   libFuzzer on each parser, under ASan and UBSan
# make races [T=word]                 the threaded tests under ThreadSanitizer
# make starve [T=word]                fail each allocation of some small runs in turn
.PHONY: fuzz races starve

fuzz:
	@setup/install build fuzz
	@CC=clang CXX=clang++ $(CMAKE) -B build/fuzz -DLADLE_CHECK=fuzz
	@cmake --build build/fuzz --target fuzzer
	tests/fuzz/run $(or $(S),60) $(T)

races:
	@setup/install build test
	@$(CMAKE) -B build/threads -DLADLE_CHECK=threads
	@cmake --build build/threads --target ladle
	tests/limits/races $(if $(T),-k '$(T)')

starve: all
	@setup/install test
	LADLE_STARVE=all $(PYTHON) -m pytest -s tests/limits/test_allocations.py $(if $(T),-k '$(T)')
