# What is installed beside the program, and the packages. A relative BUILD starts at the repository's root.

BUILD ?= build
PREFIX ?= /usr/local
PG_CONFIG ?= pg_config
SCDOC ?= scdoc
UNIT_DIR ?= $(PREFIX)/lib/systemd/system

out := $(if $(filter /%,$(BUILD)),,../)$(BUILD)
version := $(shell sed -n 's/^  "version": "\(.*\)",$$/\1/p' ../META.json)
archive := $(out)/driftline-$(version).zip

# As driftline.1, and where that goes.
pages := $(basename $(notdir $(wildcard ../docs/man/*.scd)))
page_path = '$(DESTDIR)$(PREFIX)/share/man/man$(subst .,,$(suffix $(1)))/$(1)'
built_pages := $(if $(shell command -v $(SCDOC)),$(pages))

completion := '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/driftline'
unit := '$(DESTDIR)$(UNIT_DIR)/driftline@.service'
manual := '$(DESTDIR)$(PREFIX)/share/doc/driftline'
documents := $(patsubst ../%,%,$(wildcard ../README.md ../CHANGELOG.md ../LICENSE ../docs/*.* \
	../docs/guides/* ../docs/targets/*))

.PHONY: all install uninstall clean dist deb
.DELETE_ON_ERROR:

all: $(built_pages:%=$(out)/man/%)
	@$(if $(built_pages),,echo 'The man pages are left out: they need scdoc.' >&2)

$(out)/man/%: ../docs/man/%.scd
	@mkdir -p $(@D)
	$(SCDOC) < $< > $@

install: all
	$(foreach page,$(built_pages),install -D -m 644 $(out)/man/$(page) $(call page_path,$(page)) &&) true
	install -D -m 644 ../applier/driftline.bash $(completion)
	install -D -m 644 driftline@.service $(unit)
	sed -i 's|/usr/local|$(PREFIX)|' $(unit)
	@for file in $(documents); do install -D -m 644 ../$$file $(manual)/$$file || exit; done

uninstall:
	rm -f $(foreach page,$(pages),$(call page_path,$(page))) $(completion) $(unit)
	rm -rf $(manual)

clean:
	rm -rf $(out)/man $(out)/driftline-*.zip $(out)/*.deb

dist:
	@./make-archive $(archive)

deb: dist
	@PG_CONFIG='$(PG_CONFIG)' ./make-debs $(archive) $(version)
