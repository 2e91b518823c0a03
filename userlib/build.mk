# SPDX-License-Identifier: GPL-2.0
#
# The library and its examples. Included by the top Makefile.

SONAME := libpmcpin.so.0
SHARED := build/lib/libpmcpin.so.$(VERSION)
STATIC := build/lib/libpmcpin.a
STATIC32 := build/lib32/libpmcpin.a
EXAMPLES := $(patsubst userlib/examples/%.c,build/bin/pmcpin-%,$(wildcard userlib/examples/*.c))

# CMakeLists.txt finds them by the same rule.
LIB_SOURCES := $(sort $(filter-out userlib/examples/%,$(wildcard userlib/*.c userlib/*/*.[cS])))
LIB_OBJECTS := $(LIB_SOURCES:userlib/%=build/lib/%.o)
LIB_OBJECTS32 := $(LIB_SOURCES:userlib/%=build/lib32/%.o)

USER_CC = $(CC) -std=gnu11 -D_GNU_SOURCE -Iuapi -Iuserlib/include -Wall -Wextra -Wshadow \
	-MMD -MP $(CPPFLAGS) $(CFLAGS)
LIB_CC = $(USER_CC) -iquote userlib -fPIC -fvisibility=hidden -fno-semantic-interposition \
	-DPMCPIN_VERSION=$(VERSION)
# Parts of libc that were separate until glibc 2.34.
LIB_LIBS := -lpthread -ldl

library: $(STATIC) build/lib/$(SONAME) build/lib/libpmcpin.so

build/lib/flags: FORCE
	$(call record,$(LIB_CC) $(LDFLAGS) $(LIB_SOURCES))

build/lib/%.o: userlib/% build/lib/flags
	@mkdir -p $(@D)
	$(LIB_CC) -c $< -o $@

build/lib32/%.o: userlib/% build/lib/flags
	@mkdir -p $(@D)
	$(LIB_CC) -m32 -c $< -o $@

$(STATIC): $(LIB_OBJECTS)
$(STATIC32): $(LIB_OBJECTS32)
$(STATIC) $(STATIC32):
	@rm -f $@
	$(AR) rcs $@ $^

# now: no symbol look-up inside a measurement. nodelete: a signal handler may point here.
$(SHARED): $(LIB_OBJECTS) userlib/libpmcpin.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $(LIB_OBJECTS) -o $@ -Wl,-soname,$(SONAME) \
		-Wl,--version-script=userlib/libpmcpin.map,-z,defs,-z,now,-z,nodelete $(LIB_LIBS)

build/lib/$(SONAME) build/lib/libpmcpin.so: $(SHARED)
	@ln -sf $(<F) $@

build/bin/pmcpin-%: userlib/examples/%.c $(STATIC)
	@mkdir -p $(@D)
	$(USER_CC) $(LDFLAGS) $< $(STATIC) $(LIB_LIBS) -o $@

-include $(wildcard $(LIB_OBJECTS:.o=.d) $(LIB_OBJECTS32:.o=.d) $(EXAMPLES:=.d))
