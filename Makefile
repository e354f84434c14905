# make                 build/ladle and its link build/sqoop
# make demo            install what is needed, then import a small SQLite shop
# make test [T=word]   all tests, or those with the word in their name
# make lint [F=files]  check formatting and static analysis; `make format` repairs the former
# make bench [B=args]  time Ladle beside its floors and peers; B=--help lists the suites
# make install [PREFIX=/usr/local]

PREFIX ?= /usr/local
LADLE_CACHE ?= $(HOME)/.cache/ladle
export LADLE_CACHE
PYTHON = $(LADLE_CACHE)/venv/bin/python
CMAKE = cmake -S . -G Ninja --log-level=WARNING

.PHONY: all demo test lint format bench install clean unit-programs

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
	@$(PYTHON) examples/demo.py

test:
	@setup/install build test
	@$(MAKE) --no-print-directory all unit-programs
	$(PYTHON) -m pytest $(if $(T),-k '$(T)',-n 2 --dist loadgroup)

lint format:
	@setup/install build test
	@$(MAKE) --no-print-directory all build/sanitize/build.ninja
	@$(PYTHON) setup/lint.py $(if $(filter format,$@),--repair) $(F)

bench:
	@setup/install build test bench
	@$(MAKE) --no-print-directory all
	@cmake --build build --target bench_programs
	$(PYTHON) bench/run.py $(B)

install: all
	cmake --install build --prefix '$(PREFIX)'

clean:
	rm -rf build
