PACKAGES += libcjson-dev zlib1g-dev ca-certificates
# Any of libcurl's flavours will do, and installing one removes the others.
PACKAGES += $(if $(call have,libcurl),,libcurl4-openssl-dev)
PACKAGES += libdw-dev libiberty-dev libdebuginfod1
$(eval $(call archive,common,libcurl libcjson zlib libdw libelf))
OTHER_LIBS += -ldl

# libiberty demangles C++ and Rust names. It is a static library under the LGPL, so the bundle,
# which studios pass on, is built without it.
DEMANGLER ?= $(if $(filter /%,$(shell $(CC) -print-file-name=libiberty.a 2>/dev/null)),yes)
ifeq ($(DEMANGLER),yes)
$(BUILD)/obj/common/symbols/demangle.%: ALL_CPPFLAGS += -DHAVE_LIBIBERTY
OTHER_LIBS += -liberty
endif
