# The extension builds in plugin/ through PGXS, and the program in $(BUILD).
# docs/testing.md describes the targets from `demo` down.

export PG_CONFIG ?= pg_config
export BUILD ?= build
# Debian's Python packages are for this interpreter, whichever one is first on the PATH.
export PYTHON ?= /usr/bin/python3
PG_VERSIONS ?= 14 16 17 18
PG_ROOT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/driftline
MAKEFLAGS += --no-print-directory

c_files = $(shell find plugin applier test bench -name '*.[ch]')
lint_venv = $(BUILD)/lint-venv
version_tests = $(PG_VERSIONS:%=test-pg%)

# SANITIZE names one of these, and each has a build folder of its own.
sanitize_address = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize_thread = -O1 -g -fsanitize=thread
sanitizer = $(SANITIZE:1=address)
sanitize = $(or $(sanitize_$(sanitizer)),$(error SANITIZE must be address or thread))
sanitized = $(if $(SANITIZE),BUILD=$(BUILD)/sanitize-$(sanitizer) CFLAGS='$(sanitize)')
# ThreadSanitizer holds back the signal that stops an endless pattern, so a unit test would hang.
unit = $(if $(filter thread,$(SANITIZE)),,unit)

# The tests in which several threads have work to do.
THREAD_TESTS ?= e2e/copies e2e/monitoring e2e/commands/test_run.py e2e/rows/test_pgbench.py \
	$(patsubst %,e2e/failures/test_%.py,threads connections failed_targets frozen_targets)

.PHONY: dist deb servers test-build test-threads test-console test-packages test-warehouses test-hive
.PHONY: test-clickhouse test-kafka-cluster
.PHONY: all plugin applier packaging install uninstall installcheck clean bench demo fuzz lint format \
	test test-slow test-thorough conformance test-all test-versions $(version_tests) test-kafka test-mysql test-sanitizers

# The targets here share the package manager and the machine's cores; sub-makes still run in parallel.
.NOTPARALLEL:

all: plugin applier packaging

plugin applier packaging:
	$(MAKE) -C $@

install uninstall:
	$(MAKE) -C plugin $@
	$(MAKE) -C applier $@
	$(MAKE) -C packaging $@

# A PGXN archive and Debian packages, in $(BUILD).
dist deb: %: packages-%
	@$(MAKE) -C packaging $@

installcheck:
	$(MAKE) -C plugin $@

clean:
	$(MAKE) -C plugin $@
	$(MAKE) -C applier $@
	$(MAKE) -C packaging $@
	rm -rf $(addprefix $(BUILD)/,extension-* fuzz lint sanitize-* *-cache)

demo: packages-demo
	@PYTHONPATH=test $(PYTHON) -m demo

test: packages-test
	@$(sanitized) $(PYTHON) test/run.py regress $(unit) e2e --marked 'not slow and not thorough'

test-slow: packages-test
	@$(PYTHON) test/run.py e2e --marked 'slow and not thorough'

test-thorough: packages-test $(PG_ROOT)/pg14/bin/pg_config $(PG_ROOT)/pg18/bin/pg_config
	@$(PYTHON) test/run.py e2e --marked thorough
	@PG_CONFIG=$(PG_ROOT)/pg14/bin/pg_config TARGET_PG_CONFIG=$(PG_ROOT)/pg18/bin/pg_config \
		PATH="$(PG_ROOT)/pg18/bin:$$PATH" $(PYTHON) -m pytest --quiet --numprocesses=3 \
		test/e2e/schema -k 'in_step or application_moves or acknowledged'

# The tests build and fetch what they need. These two do it ahead of time.
test-build:
	@PYTHONPATH=test $(PYTHON) -m harness.build

servers: $(PG_VERSIONS:%=$(PG_ROOT)/pg%/bin/pg_config)

bench: packages-test packages-kafka packages-bench packages-clickhouse $(BUILD)/clickhouse-venv/installed
	@PYTHONPATH=test $(PYTHON) -m bench $(BENCH)

conformance: packages-test
	@$(PYTHON) test/conformance.py

test-all: test test-slow test-thorough test-versions test-kafka test-mysql test-warehouses test-hive \
	test-kafka-cluster test-clickhouse test-console test-packages test-sanitizers test-threads fuzz

test-versions: $(version_tests)

$(version_tests): test-pg%: packages-test $(PG_ROOT)/pg%/bin/pg_config
	@PG_CONFIG=$(PG_ROOT)/pg$*/bin/pg_config $(sanitized) \
		$(PYTHON) test/run.py regress $(if $(SANITIZE),$(unit)) e2e

# The TiDB and SequoiaDB dialects run on MySQL too.
test-mysql: export MYSQLD = $(PG_ROOT)/mysql/bin/mysqld
test-mysql: export DRIFTLINE_ENGINES ?= mysql tidb sequoiadb
test-mysql: packages-test $(PG_ROOT)/mysql/bin/mysqld
	@$(PYTHON) -m pytest --quiet --numprocesses=2 test/e2e -m 'every_engine or mysql_family'

# One process, since each would start a broker of its own.
test-kafka: packages-test packages-kafka
	@DRIFTLINE_ENGINES=kafka $(PYTHON) -m pytest --quiet test/e2e -k kafka -m 'not thorough'

# Three brokers, and a transaction of a gigabyte.
test-kafka-cluster: packages-test packages-kafka
	@DRIFTLINE_ENGINES=kafka $(PYTHON) -m pytest --quiet test/e2e/buffer -m thorough

test-warehouses: export DRIFTLINE_ENGINES ?= greenplum opengauss redshift redshift_s3 sqlserver oracle
test-warehouses: export MINIO = $(PG_ROOT)/minio/bin/minio
test-warehouses: export SQLFLUFF = $(abspath $(BUILD))/grammars-venv/bin/sqlfluff
test-warehouses: packages-test packages-warehouses $(BUILD)/grammars-venv/installed $(PG_ROOT)/minio/bin/minio
	@$(PYTHON) -m pytest --quiet --numprocesses=3 test/e2e -k 'every_engine or grammars or test_s3'

# The Inceptor dialect runs on Hive too.
test-hive: export DRIFTLINE_ENGINES ?= hive inceptor
test-hive: packages-test packages-hive
	@$(PYTHON) -m pytest --quiet test/e2e -k 'every_engine or test_hive'

test-clickhouse: export DRIFTLINE_ENGINES = clickhouse
test-clickhouse: packages-test packages-clickhouse $(BUILD)/clickhouse-venv/installed
	@$(PYTHON) -m pytest --quiet --numprocesses=2 test/e2e -k clickhouse

test-console: packages-test packages-console packages-kafka
	@$(PYTHON) -m pytest --quiet test/e2e/console

test-packages: packages-test packages-deb packages-chroot
	@$(PYTHON) -m pytest --quiet test/e2e/packages

test-sanitizers: override SANITIZE = address
test-sanitizers: packages-test
	@$(sanitized) $(PYTHON) test/run.py unit e2e

test-threads: override SANITIZE = thread
test-threads: packages-test
	@$(sanitized) PYTEST_ADDOPTS="$(THREAD_TESTS) $$PYTEST_ADDOPTS" $(PYTHON) test/run.py e2e

fuzz: packages-fuzz
	@$(MAKE) -C applier -f Makefile -f ../test/fuzz/fuzz.mk fuzz BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(sanitize_address) -fsanitize=fuzzer-no-link'

lint: packages-lint $(lint_venv)/installed
	@test/tools/lint $(CHECKS)

format: packages-lint $(lint_venv)/installed
	clang-format -i $(c_files)
	$(lint_venv)/bin/ruff format .

packages-%:
	@test/tools/install-packages $*

$(BUILD)/%-venv/installed: test/tools/%-requirements.txt
	@rm -rf $(@D)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@touch $@

# $(call from_conda,FOLDER,PACKAGE)
define from_conda
@command -v micromamba >/dev/null || { \
	echo "$(2) comes from conda-forge: put micromamba on the PATH, and try again." >&2; \
	exit 1; }
micromamba create --yes --quiet --prefix $(PG_ROOT)/$(1) --override-channels --channel conda-forge '$(2)'
endef

$(PG_ROOT)/pg%/bin/pg_config:
	$(call from_conda,pg$*,postgresql=$*)

$(PG_ROOT)/mysql/bin/mysqld:
	$(call from_conda,mysql,mysql-server=9)

$(PG_ROOT)/minio/bin/minio:
	$(call from_conda,minio,minio-server)
