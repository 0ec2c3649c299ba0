# Builds and runs the libFuzzer targets. `make fuzz` reads this after applier/Makefile, in applier/.

FUZZ_SECONDS ?= 20
FUZZERS ?= $(notdir $(wildcard ../test/fuzz/seeds/*))
PG_CONFIG ?= pg_config

here := ../test/fuzz
runs := $(FUZZERS:%=run-%)

# uthash marks its fall-throughs with comments, which clang does not read.
warnings += -Wno-implicit-fallthrough

.PHONY: fuzz $(runs)
.SECONDARY:

fuzz: $(runs)

# New inputs collect in the first folder. One that fails is saved as NAME-crash-HASH or the like.
$(runs): run-%: $(out)/%
	@mkdir -p $(out)/corpus/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(out)/$*- \
		$(out)/corpus/$* $(here)/seeds/$* >$(out)/$*.log 2>&1 || { tail -n 60 $(out)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(out)/$*.log)"

$(out)/config: LDLIBS += -Wl,--wrap=fopen

# These have stand-ins for what would talk to a server.
wrap = $(addprefix -Wl$(comma)--wrap=,$(1))
comma := ,
$(out)/thrift: LDLIBS += $(call wrap,hive_link_send hive_link_read hive_link_garbled)
$(out)/pgoutput: LDLIBS += $(call wrap,stream_open pq_run_with pq_run)
$(out)/wal2json: LDLIBS += $(call wrap,stream_open pq_run_with pq_run wal2json_resolve)

$(out)/%: $(here)/fuzz_%.c $(wildcard $(here)/*.h) $(filter-out %/cli/main.o,$(objects))
	$(call show,LINK) $(compile) -fsanitize=fuzzer -o $@ $(filter-out %.h,$^) $(libraries) $(LDLIBS)

# hint_emit shares the parser's file and is never called, so what it needs may stay unresolved.
$(out)/hint: $(here)/plugin_hint.c ../plugin/capture/hint.c ../plugin/capture/hint.h $(here)/fuzz.h
	@mkdir -p $(@D)
	$(call show,LINK) $(link) -fsanitize=fuzzer -D_GNU_SOURCE -I../plugin \
		-isystem "$$($(PG_CONFIG) --includedir-server)" -o $@ $(filter %.c,$^) \
		-no-pie -Wl,--unresolved-symbols=ignore-in-object-files
