# Builds the driftline program and its unit tests. A relative BUILD starts at the repository's root.

BUILD ?= build
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

out := $(if $(filter /%,$(BUILD)),,../)$(BUILD)
version := $(shell sed -n 's/^  "version": "\(.*\)",$$/\1/p' ../META.json)

# The optional drivers, as NAME:MACRO:MODULE. Where pkg-config finds MODULE, drivers/NAME/ is built
# and MACRO is defined. WITHOUT="NAME ..." leaves drivers out.
optional_drivers += clickhouse:WITH_CLICKHOUSE:libcurl
optional_drivers += hive:WITH_HIVE:libcurl
optional_drivers += kafka:WITH_KAFKA:rdkafka
optional_drivers += mysql:WITH_MYSQL:libmariadb
optional_drivers += odbc:WITH_ODBC:odbc
optional_drivers += redis:WITH_REDIS:hiredis,libssl
optional_drivers += s3:WITH_S3:libcurl,zlib
optional_drivers += sqlite:WITH_SQLITE:sqlite3

field = $(word $(1),$(subst :, ,$(2)))
fields = $(foreach driver,$(2),$(call field,$(1),$(driver)))
available = $(shell $(PKG_CONFIG) --exists $(call field,3,$(1)) && echo $(1))
drivers := $(foreach driver,$(filter-out $(WITHOUT:=:%),$(optional_drivers)),$(call available,$(driver)))
left_out := $(foreach name,$(call fields,1,$(filter-out $(drivers),$(optional_drivers))),drivers/$(name)/%)
left_out += $(if $(findstring libcurl,$(drivers)),,drivers/http/%)

modules := libpq libpcre2-8 yaml-0.1 jansson talloc libcrypto lua5.4 libmicrohttpd liblz4 \
	$(call fields,3,$(drivers))
sources := $(filter-out $(left_out),$(sort $(shell find * -name '*.c')))
objects := $(sources:%.c=$(out)/applier/%.o)
unit_tests := $(patsubst ../test/unit/%.c,$(out)/unit/%,$(wildcard ../test/unit/test_*.c))

warnings := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wformat=2 -Wundef \
	-Wpointer-arith -Wvla -Wwrite-strings -Wimplicit-fallthrough -Wno-missing-field-initializers
language := -std=gnu11 -pthread -D_GNU_SOURCE -DDRIFTLINE_VERSION='"$(version)"' -I. \
	$(addprefix -D,$(call fields,2,$(drivers))) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(modules)))
libraries := $(shell $(PKG_CONFIG) --silence-errors --libs $(modules)) -lm

compile = $(CC) $(language) $(warnings) $(CPPFLAGS) $(CFLAGS)
link = $(CC) -pthread $(CFLAGS) $(LDFLAGS)

# V=1 shows the full commands, and make -s nothing.
show = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@echo '  $(1) $(patsubst $(out)/%,%,$@)';)

.PHONY: all unit-tests install uninstall clean print-flags FORCE
.DELETE_ON_ERROR:

all: $(out)/driftline

unit-tests: $(unit_tests)

$(out)/driftline: $(objects) $(out)/applier/settings
	$(call show,LINK) $(link) -o $@ $(objects) $(libraries) $(LDLIBS)

$(unit_tests): %: %.o $(filter-out %/cli/main.o,$(objects))
	$(call show,LINK) $(link) -o $@ $^ $(libraries) $$($(PKG_CONFIG) --libs cmocka) $(LDLIBS)

$(out)/applier/%.o: %.c $(out)/applier/settings
	@mkdir -p $(@D)
	$(call show,CC) $(compile) -MMD -MP -c -o $@ $<

# The compiler does not list what the assembler includes.
$(out)/applier/web/page.o: $(wildcard web/page/*)
$(foreach file,$(shell find * -name '*.sql'),$(eval $(out)/applier/$(file:.sql=.o): $(file)))
$(out)/applier/mirror/inventory.o: $(wildcard mirror/*.sql)

$(out)/unit/%.o: ../test/unit/%.c $(out)/applier/settings
	@mkdir -p $(@D)
	$(call show,CC) $(compile) -MMD -MP -c -o $@ $<

# Changes when the flags, the version or the set of drivers do, and so rebuilds everything.
$(out)/applier/settings: export settings = $(compile) $(link) $(libraries) $(LDLIBS)
$(out)/applier/settings: FORCE
	@$(PKG_CONFIG) --print-errors --exists $(modules)
	@mkdir -p $(@D)
	@echo "$$settings" | cmp -s - $@ || echo "$$settings" > $@

install: all
	install -D -m 755 $(out)/driftline '$(DESTDIR)$(PREFIX)/bin/driftline'

uninstall:
	rm -f '$(DESTDIR)$(PREFIX)/bin/driftline'

clean:
	rm -rf $(out)/applier $(out)/unit $(out)/driftline

# For tools that parse the sources as the compiler does.
print-flags:
	@printf '%s\n' $(language) $(warnings)

-include $(objects:.o=.d) $(unit_tests:=.d)
