# make            builds for LUA; build/lua5.4/bin/lagrange then runs scripts against this checkout
# make install    installs under PREFIX, for LUA
# make demo       runs the five scenarios, with their figures in figures/
# make gallery    draws the manual's figures; make reference writes docs/reference.md alone
# make test       runs the specs under both interpreters, or under LUA; SPEC=files picks some
# make bench      times the product beside hand-written C; BENCH=names picks some
# make lint       runs the linters and the type checker; FILES=paths picks some
#
# SANITIZE=address (with UBSan) or SANITIZE=thread makes a checked build in folders of its own.
# A checked build also asserts the invariants; CPPFLAGS=-DLG_CHECKED does that alone.
# demo, gallery, test, bench and lint first install the system packages that they lack.
# DEPENDENCIES=prefixes says where else the libraries are. VARIANT=-name keeps a build apart.
#
# macOS has GNU make 3.81, bash 3.2 and BSD's tools, so this file and .ci keep to what those know.

VERSION := $(shell sed -n '/LG_VERSION_MAJOR =/{s/[^0-9,]//g;s/,/./g;p;}' src/include/lagrange.h)
SOVERSION := 0

TEST_LUAS := $(or $(LUA),lua5.4 luajit)
LUA ?= lua5.4
LUA_NAME := $(notdir $(LUA))
# conda calls Lua 5.4 plain `lua`.
is_lua54 = $(filter 5.4,$(shell $(1) -e 'io.write(_VERSION)' 2>/dev/null))
LUA54 := $(if $(call is_lua54,lua5.4),lua5.4,$(if $(call is_lua54,lua),lua,lua5.4))
INTERPRETER := $(patsubst lua5.4,$(LUA54),$(LUA))
LUA_KIND := $(shell $(INTERPRETER) -e 'io.write(jit and "LuaJIT" or _VERSION)' 2>/dev/null)
ifneq ($(filter-out LuaJIT Lua 5.4,$(LUA_KIND)),)
$(error lagrange needs Lua 5.4 or LuaJIT, and $(LUA) is $(LUA_KIND))
endif
LUA_VERSION := $(if $(filter LuaJIT,$(LUA_KIND)),5.1,5.4)
# conda's pkg-config takes PREFIX for a setting of its own.
PKG_CONFIG := env -u PREFIX pkg-config
package_flags = $(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null)
LUA54_CFLAGS = $(or $(call package_flags,lua5.4),$(call package_flags,'lua >= 5.4' 'lua < 5.5'))
LUA_CFLAGS ?= $(if $(filter 5.1,$(LUA_VERSION)),$(call package_flags,luajit),$(LUA54_CFLAGS))

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
LUADIR ?= $(PREFIX)/share/lua/$(LUA_VERSION)
LUA_LIBDIR ?= $(PREFIX)/lib/lua/$(LUA_VERSION)

BUILD := build
CFLAGS ?= -O2 -g
CCACHE ?= $(shell command -v ccache)

# A word for the shell, whatever it holds.
quote = '$(subst ','\'',$(1))'

# ---- The system and the libraries ----

ifeq ($(shell uname -s),Darwin)
HOMEBREW := $(shell brew --prefix 2>/dev/null)
FEATURES := -D_DARWIN_C_SOURCE
LIBRARY_NAME := liblagrange.$(SOVERSION).dylib
LIBRARY_LINK_NAME := liblagrange.dylib
LIBRARY_FLAGS := -dynamiclib -install_name @rpath/$(LIBRARY_NAME)
MODULE_FLAGS := -bundle -undefined dynamic_lookup
ARCHIVE := qcs
# Apple's linker has no --wrap.
UNLINKABLE := tests/c/allocation_test.c
else
FEATURES := -D_POSIX_C_SOURCE=200809L
LIBRARY_NAME := liblagrange.so.$(SOVERSION)
LIBRARY_LINK_NAME := liblagrange.so
MODULE_FLAGS := -shared -Wl,-Bsymbolic,--version-script=src/exports.map
LIBRARY_FLAGS := $(MODULE_FLAGS) -Wl,-soname,$(LIBRARY_NAME)
ARCHIVE := rcsT
AS_NEEDED := -Wl,--as-needed
# Where a program's linker finds what liblagrange needs. conda's does not follow a run path.
INDIRECT_FLAGS = $(RUN_PATH:%=-Wl,-rpath-link,%)
endif

# Many people have a conda environment active all the time. It counts only if it has SuiteSparse.
CONDA := $(if $(CONDA_PREFIX),$(if $(wildcard $(CONDA_PREFIX)/include/suitesparse),$(CONDA_PREFIX)))
DEPENDENCIES ?= $(or $(CONDA),$(if $(HOMEBREW),$(HOMEBREW)/opt/openblas $(HOMEBREW)))

# A cluster's modules name their folders in CPATH and LIBRARY_PATH, which the compiler reads itself.
HEADER_FOLDERS := $(DEPENDENCIES:=/include) $(subst :, ,$(CPATH) $(C_INCLUDE_PATH)) \
                  /usr/local/include /usr/include
SUITESPARSE_INCDIR ?= $(firstword $(wildcard $(HEADER_FOLDERS:=/suitesparse)) /usr/include/suitesparse)
INCLUDES := $(addprefix -isystem ,$(SUITESPARSE_INCDIR) $(DEPENDENCIES:=/include))

# Each library folder but the system's is also a run path, so that nothing needs LD_LIBRARY_PATH.
LIBRARY_FOLDERS := $(patsubst -L%,%,$(filter -L/%,$(LDFLAGS))) $(DEPENDENCIES:=/lib) \
                   $(filter /%,$(subst :, ,$(LIBRARY_PATH)))
SYSTEM_FOLDERS := $(foreach lib,/lib /usr/lib,$(lib) $(lib)64 $(wildcard $(lib)/*-linux-*))
RUN_PATH := $(filter-out $(SYSTEM_FOLDERS),$(LIBRARY_FOLDERS))
SEARCH := $(LDFLAGS) $(patsubst %,-L%/lib,$(DEPENDENCIES)) $(RUN_PATH:%=-Wl,-rpath,%)

# What a sed script picks from the macros of a header; nothing if there is no such header.
PREPROCESS := $(CC) $(INCLUDES) $(CPPFLAGS) -E
macros = $(shell $(PREPROCESS) -dM -include $(1) -x c /dev/null 2>/dev/null | sed -n '$(2)')

# Only spectra need KISS FFT, which conda and Homebrew may lack.
KISSFFT := $(call macros,kissfft/kiss_fftr.h,s/.* kiss_fft_scalar .*/-lkissfft-float/p)

# On macOS and under conda, iconv is not part of the C library.
LIBS := $(AS_NEEDED) -lklu -lamd -llapack -lxxhash -lcminpack -lnlopt $(KISSFFT) \
        -lexpat -lqhull_r $(call macros,iconv.h,s/.* _LIBICONV_VERSION .*/-liconv/p) -lm -ldl

# SUNDIALS 7 has a library of its core. If it was built for MPI, even its serial interface needs that.
SUNDIALS := $(call macros,sundials/sundials_config.h,\
              s/.* SUNDIALS_VERSION_MAJOR //p;s/.* SUNDIALS_MPI_ENABLED 1/mpi/p)
HAVE_SUNDIALS := $(filter 6 7,$(SUNDIALS))
SUNDIALS_FLAGS := -lsundials_cvode
ifeq ($(HAVE_SUNDIALS),7)
SUNDIALS_FLAGS += -lsundials_core $(if $(filter mpi,$(SUNDIALS)),\
                    $(shell $(PKG_CONFIG) --cflags --libs mpi-c 2>/dev/null || echo -lmpi))
endif
HAVE_MUJOCO = $(call macros,mujoco/mujoco.h,s/.* mjVERSION_HEADER //p)

# ---- Flags and files ----

# Without contraction, the tape, native kernels and batches round alike.
LANGUAGE := -std=c11 -Isrc $(FEATURES) $(INCLUDES) $(if $(KISSFFT),,-DLG_NO_KISSFFT) -Wall -Wextra
CODEGEN := -ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden -pthread

# UBSan's checks of pointers take a third of the build, and ASan catches an access through a bad one.
SANITIZE_address := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all \
                    -fno-sanitize=null,object-size,pointer-overflow
SANITIZE_thread := -Og -g1 -fsanitize=thread
RUNTIME_address := libasan.so
RUNTIME_thread := libtsan.so
ifdef SANITIZE
SANITIZER := $(or $(SANITIZE_$(SANITIZE)),$(error SANITIZE must be address or thread))
SANITIZER += -fno-omit-frame-pointer -DLG_CHECKED
VARIANT := -$(SANITIZE)
RUNTIME := $(shell $(CC) -print-file-name=$(RUNTIME_$(SANITIZE)))
endif

COMPILE := $(CC) $(LANGUAGE) $(CODEGEN) $(CPPFLAGS) $(CFLAGS) $(SANITIZER) $(if $(WERROR),-Werror)
LINK := $(CC) -pthread $(CFLAGS) $(SANITIZER) $(SEARCH)
COMPILE_OBJECT = $(CCACHE) $(COMPILE) -fdebug-prefix-map=$(call quote,$(CURDIR))=. -MMD -MP -c

# The core never sees lua.h, so the interpreters share its objects.
CORE := $(BUILD)/core$(VARIANT)
TREE := $(BUILD)/$(LUA_NAME)$(VARIANT)
TREE_LUA := $(TREE)/share/lua/$(LUA_VERSION)
TREE_LIB := $(TREE)/lib/lua/$(LUA_VERSION)

CORE_SOURCES := $(filter-out src/bind/%,$(wildcard src/*/*.c src/model/joints/*.c))
CORE_OBJECTS := $(patsubst %.c,$(CORE)/%.o,$(CORE_SOURCES))
BIND_OBJECTS := $(patsubst %.c,$(TREE)/%.o,$(wildcard src/bind/*.c))
C_TESTS := $(patsubst %.c,$(CORE)/%,$(filter-out $(UNLINKABLE),$(wildcard tests/c/*_test.c)))
HEADERS := $(wildcard src/include/*.h)
LIBRARY := $(CORE)/$(LIBRARY_NAME)

PLUGIN_NAMES := $(basename $(notdir $(wildcard src/plugin/shipped/*.c)))
PLUGINS := $(patsubst %,$(CORE)/plugins/%.so,\
             $(filter-out $(if $(HAVE_SUNDIALS),,bdf),$(PLUGIN_NAMES)))
PLUGIN_LIBS_bdf := $(SUNDIALS_FLAGS)

ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell getconf _NPROCESSORS_ONLN)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
Q := $(if $(V),,@)

.PHONY: all c-tests install install-module demo gallery reference test bench lint clean FORCE
.DELETE_ON_ERROR:
.SECONDARY: $(C_TESTS:=.o)

# ---- Building ----

# The build folder is laid out like an installation, with links to the Lua sources.
all: $(TREE_LIB)/lagrange/core.so $(TREE_LUA)/.linked $(LIBRARY) $(PLUGINS) \
     $(if $(SANITIZE),$(TREE)/bin/preload.so)
	$(Q)mkdir -p $(TREE)/bin
	$(Q)ln -sfn $(call quote,$(CURDIR))/$(CORE)/plugins $(TREE_LIB)/lagrange/plugins
	$(Q).ci/launcher interpreter $(TREE)/bin/lua $(INTERPRETER) \
	  $(call quote,$(CURDIR)/$(TREE_LUA)) $(call quote,$(CURDIR)/$(TREE_LIB)) $(RUNTIME)
	$(Q).ci/launcher command $(TREE)/bin/lagrange $(call quote,$(CURDIR))/$(TREE)/bin/lua \
	  $(call quote,$(CURDIR)/$(TREE_LUA)) $(call quote,$(CURDIR)/$(TREE_LIB))

LINKED := $(wildcard lua/lagrange/*) src/include
$(TREE_LUA)/.linked: $(TREE)/links
	$(Q)rm -rf $(@D) && mkdir -p $(@D)/lagrange
	$(Q)ln -s $(foreach path,$(LINKED),$(call quote,$(CURDIR)/$(path))) $(@D)/lagrange && touch $@

# A stamp changes only when its text does: new flags recompile, and a removed source relinks.
stamp = @mkdir -p $(@D); echo $(call quote,$(1)) | cmp -s - $@ || echo $(call quote,$(1)) >$@
left_out = @$(if $(1),,[ -e $@ ] || echo 'This build leaves out $(2), which needs $(3).')
$(CORE)/flags: FORCE
	$(call stamp,$(filter-out -Werror,$(COMPILE)))
$(TREE)/flags: FORCE
	$(call stamp,$(filter-out -Werror,$(COMPILE)) $(LUA_CFLAGS))
$(CORE)/objects: FORCE
	$(call left_out,$(KISSFFT),run:spectrum,KISS FFT)
	$(call stamp,$(CORE_OBJECTS) $(LINK) $(MODULE_FLAGS) $(LIBS))
$(TREE)/objects: FORCE
	$(call stamp,$(BIND_OBJECTS))
$(TREE)/links: FORCE
	$(call stamp,$(CURDIR) $(LINKED))
$(CORE)/plugin-flags: FORCE
	$(call left_out,$(HAVE_SUNDIALS),the bdf plugin,SUNDIALS 6 or 7)
	$(call stamp,$(SEARCH) $(SUNDIALS_FLAGS))

# Loops over lanes become vectors only if both sides of a choice may be computed. No value changes.
UNTRAPPED := src/sim/cruise src/sim/accuracy src/integrate/dop853

$(CORE)/%.o: %.c $(CORE)/flags
	@mkdir -p $(@D); echo "cc $<"
	$(Q)$(COMPILE_OBJECT) $(if $(filter $*,$(UNTRAPPED)),-fno-trapping-math) $< -o $@

$(TREE)/%.o: %.c $(TREE)/flags
	@mkdir -p $(@D); echo "cc $< for $(LUA_NAME)"
	$(Q)$(COMPILE_OBJECT) $(LUA_CFLAGS) -DLG_LUA_VERSION=$(subst .,0,$(LUA_VERSION)) $< -o $@

$(TREE_LIB)/lagrange/core.so: $(CORE_OBJECTS) $(BIND_OBJECTS) $(CORE)/objects $(TREE)/objects \
                              src/exports.map
	@mkdir -p $(@D)
	$(Q)$(LINK) $(MODULE_FLAGS) $(filter %.o,$^) $(LIBS) -o $@

$(LIBRARY): $(CORE_OBJECTS) $(CORE)/objects src/exports.map
	$(Q)$(LINK) $(LIBRARY_FLAGS) $(CORE_OBJECTS) $(LIBS) -o $@

$(CORE)/liblagrange.a: $(CORE_OBJECTS) $(CORE)/objects
	$(Q)rm -f $@ && $(AR) $(ARCHIVE) $@ $(CORE_OBJECTS)

# A shipped plugin is built as a user's is: from the public headers, and linked to nothing of ours.
$(CORE)/plugins/%.so: src/plugin/shipped/%.c $(HEADERS) $(CORE)/flags $(CORE)/plugin-flags
	@mkdir -p $(@D); echo "cc $<"
	$(Q)$(COMPILE) -Isrc/include -shared $< $(SEARCH) $(PLUGIN_LIBS_$*) -lm -o $@

$(TREE)/bin/preload.so: tests/support/preload.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(LANGUAGE) -shared -fPIC $< -o $@

TEST_LDFLAGS_allocation := $(patsubst %,-Xlinker --wrap=%,malloc calloc realloc aligned_alloc strdup free)

$(CORE)/tests/c/%_test: $(CORE)/tests/c/%_test.o $(CORE)/liblagrange.a
	$(Q)$(LINK) $^ $(LIBS) $(TEST_LDFLAGS_$*) -o $@

c-tests: $(C_TESTS)

-include $(CORE_OBJECTS:.o=.d) $(BIND_OBJECTS:.o=.d) $(C_TESTS:=.d)

clean:
	rm -rf $(BUILD) figures

# ---- Installing ----

to = $(call quote,$(DESTDIR)$(1))
# put,MODE,FILES,FOLDER
put = (umask 022 && mkdir -p $(3)) && install -m $(1) $(2) $(3)

# What `require "lagrange"` needs, and all that the rock takes.
install-module: $(TREE_LIB)/lagrange/core.so $(PLUGINS)
	$(Q)cd lua && for folder in $$(find lagrange -name '*.lua' | sed 's|/[^/]*$$||' | sort -u); do \
	  $(call put,644,$$folder/*.lua,$(call to,$(LUADIR))/$$folder) || exit; done
	$(Q)$(call put,644,$(HEADERS),$(call to,$(LUADIR))/lagrange/include)
	$(Q)$(call put,755,$(TREE_LIB)/lagrange/core.so,$(call to,$(LUA_LIBDIR))/lagrange)
	$(Q)$(call put,755,$(PLUGINS),$(call to,$(LUA_LIBDIR))/lagrange/plugins)

install: install-module $(LIBRARY)
	$(Q)$(call put,644,$(HEADERS),$(call to,$(INCDIR)))
	$(Q)$(call put,755,$(LIBRARY),$(call to,$(LIBDIR)))
	$(Q)ln -sf $(LIBRARY_NAME) $(call to,$(LIBDIR))/$(LIBRARY_LINK_NAME)
	$(Q)mkdir -p $(call to,$(LIBDIR))/pkgconfig $(call to,$(BINDIR))
	$(Q).ci/launcher pkg-config $(call to,$(LIBDIR))/pkgconfig/lagrange.pc $(VERSION) \
	  $(call quote,$(INCDIR)) $(call quote,$(LIBDIR)) $(call quote,$(LUA_LIBDIR)/lagrange/plugins) \
	  $(INDIRECT_FLAGS)
	$(Q).ci/launcher command $(call to,$(BINDIR))/lagrange $(INTERPRETER) \
	  $(call quote,$(LUADIR)) $(call quote,$(LUA_LIBDIR))
	@echo installed lagrange for $(LUA_NAME) under $(call to,$(PREFIX))

# ---- Running ----
# Each builds in a second make, which sees the packages that the first has installed.

PACKAGES = PREPROCESS=$(call quote,$(PREPROCESS)) LUA54=$(LUA54) \
           LUA54_CFLAGS=$(call quote,$(LUA54_CFLAGS)) CONDA=$(call quote,$(CONDA)) .ci/packages

SCENARIOS := bead pendulum reactions jack sleigh

demo:
	@$(PACKAGES) build fft plot
	@$(MAKE) all
	@mkdir -p figures && cd figures && for name in $(SCENARIOS); do \
	  printf '\n== examples/%s.lua\n' $$name; \
	  ../$(TREE)/bin/lua ../examples/$$name.lua || exit; done
	@printf '\nThe figures are in %s:\n' $(call quote,$(CURDIR)/figures) && ls figures

gallery:
	@$(PACKAGES) build fft plot
	@$(MAKE) all
	$(TREE)/bin/lua examples/gallery.lua

reference: all
	$(TREE)/bin/lua examples/gallery.lua none

test:
	@$(PACKAGES) build fft plot test $(if $(filter luajit,$(notdir $(TEST_LUAS))),luajit)
	@for lua in $(TEST_LUAS); do $(MAKE) all LUA=$$lua || exit; done
	@$(if $(if $(SPEC),$(filter tests/c_spec.lua,$(SPEC)),all),$(MAKE) c-tests)
	@.ci/specs $(patsubst %,$(BUILD)/%$(VARIANT),$(notdir $(TEST_LUAS))) -- $(SPEC)

bench:
	@$(PACKAGES) build fft
	@$(MAKE) all $(CORE)/baseline $(if $(HAVE_SUNDIALS),$(CORE)/cvode) \
	  $(if $(HAVE_MUJOCO),$(CORE)/mujoco)
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	  TMPDIR=$$scratch XDG_CACHE_HOME=$$scratch LAGRANGE_BUILD=$(call quote,$(CURDIR))/$(TREE) \
	  LUA_PATH='./?.lua;./?/init.lua;;' $(TREE)/bin/lua tests/bench/run.lua $(CORE)/baseline $(BENCH)

# The baseline may use all of this processor, as a program written by hand would.
$(CORE)/baseline: $(wildcard tests/bench/baseline/*.[ch])
	$(Q)$(CC) $(LANGUAGE) -O2 -march=native -ffast-math $(filter %.c,$^) -lm -o $@

$(CORE)/cvode: tests/bench/cvode.c
	$(Q)$(CC) $(LANGUAGE) $(CPPFLAGS) -O2 $< $(SEARCH) $(SUNDIALS_FLAGS) -lm -o $@

$(CORE)/mujoco: tests/bench/mujoco.c
	$(Q)$(CC) $(LANGUAGE) $(CPPFLAGS) -O2 $< $(SEARCH) -lmujoco -o $@

lint:
	@$(PACKAGES) build fft luajit lint
	@C_FLAGS=$(call quote,$(LANGUAGE) -Isrc/include) HAVE_SUNDIALS='$(HAVE_SUNDIALS)' \
	  HAVE_MUJOCO='$(HAVE_MUJOCO)' \
	  LUA54_CFLAGS=$(call quote,$(LUA54_CFLAGS)) CCACHE=$(call quote,$(CCACHE)) .ci/lint $(FILES)
