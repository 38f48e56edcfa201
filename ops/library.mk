# libdfh, its header and its example.
LIBRARY_SOURCES := $(filter-out $(EXAMPLE),$(wildcard common/libdfh/*.c))
LIBRARY_LIBS := -linih -lxxhash -lzstd
LIBRARY := $(BUILD)/lib/libdfh.so $(BUILD)/lib/libdfh.a $(BUILD)/include/dfh.h

library: $(LIBRARY) $(BUILD)/bin/dfh-example

# A partial link takes from common.a only what the library calls. Its names then become local, so that they
# cannot clash with those of a program that links libdfh.a.
$(BUILD)/obj/libdfh.o: $(call objects,$(LIBRARY_SOURCES)) $(COMMON)
	@$(LD) -r $^ -o $@
	@objcopy --localize-hidden $@

$(BUILD)/lib/libdfh.a: $(BUILD)/obj/libdfh.o
	@mkdir -p $(@D)
	@$(AR) rcs $@ $<

$(BUILD)/lib/libdfh.so: $(BUILD)/obj/libdfh.o
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -Wl,-soname,libdfh.so,-z,defs $< $(LIBRARY_LIBS) -o $@

$(BUILD)/include/dfh.h: common/libdfh/dfh.h
	@mkdir -p $(@D)
	@cp $< $@

define link_as_user
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) $(WARNINGS) -I$(BUILD)/include $< $(1) -o $@
endef

FIND_LIBRARY := -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib'
$(BUILD)/bin/dfh-example: $(EXAMPLE) $(LIBRARY)
	$(call link_as_user,$(FIND_LIBRARY) -ldfh)
