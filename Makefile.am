# SPDX-License-Identifier: GPL-2.0-or-later
ACLOCAL_AMFLAGS = -I m4

# FRR's config.h has its own PACKAGE_NAME and the like, so ours stay off the command line.
AUTOMAKE_OPTIONS = nostdinc -Wno-override
DEFS = -D_GNU_SOURCE -DWEFT_VERSION='"$(PACKAGE_VERSION)"'
AM_CPPFLAGS = -I$(builddir) -I$(srcdir) -I$(builddir)/lib -I$(srcdir)/lib $(PROTOBUF_C_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter $(WERROR)

# The trial installation must stay out of FRR's own folders.
AM_DISTCHECK_CONFIGURE_FLAGS = --with-frr-src=$(FRR_SRC) \
	--with-moduledir='$${libdir}/frr/modules' --with-yangmodelsdir='$${datadir}/yang' \
	PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(LDFLAGS)' \
	PYTHON='$(PYTHON)'

bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
noinst_LTLIBRARIES =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy .gitignore CHANGELOG.md README.md controller/page/.eslintrc.json debian dev \
	docs frr-patches setup.cfg sonic tools/compare_frr tools/dev tools/fuzz tools/lab topotests \
	$(shell cd $(srcdir) && find tools/bench -name '*.py') \
	$(shell cd $(srcdir) && find agent controller lib tests weftctl zebra-dplane -name README.md)

include lib/core/subdir.am
include lib/protocol/subdir.am
include lib/frr/subdir.am
include lib/daemon/subdir.am
include lib/bus/subdir.am
include bgpd-plugin/subdir.am
include zebra-dplane/subdir.am
include asic-shim/backends.am
include asic-shim/subdir.am
include agent/subdir.am
include controller/subdir.am
include weftctl/subdir.am
include tests/unit/subdir.am
include tests/unit/shim/subdir.am
include tests/unit/zebra/subdir.am
include tests/fuzz/subdir.am
include tools/bench/subdir.am
include tools/compare_frr/subdir.am
include docs/man/subdir.am
include docs/examples/subdir.am

# clang-tidy, one stamp for each file. A folder that needs other flags sets TIDY_FLAGS for its own.
TIDY_FLAGS = $(AM_CPPFLAGS)
tidy_sources = $(shell cd $(srcdir) && find */ -name '*.c')
tidy_headers = $(shell find $(srcdir)/*/ -name '*.h')

.PHONY: tidy
tidy: $(tidy_sources:%.c=tidy-stamps/%.ok)

tidy-stamps/%.ok: %.c $(tidy_headers) $(srcdir)/.clang-tidy $(BUILT_SOURCES)
	@$(MKDIR_P) $(@D)
	@$(CLANG_TIDY) --quiet $< -- -std=gnu11 $(DEFS) $(CPPFLAGS) $(TIDY_FLAGS) >$@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@mv $@.log $@

clean-local:
	rm -rf tidy-stamps

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +
