PACKAGES += libcjson-dev zlib1g-dev ca-certificates
# Any of libcurl's flavours will do, and installing one removes the others.
PACKAGES += $(if $(call have,libcurl),,libcurl4-openssl-dev)
$(eval $(call archive,common,libcurl libcjson zlib))
