# The Debian packages that the goals of this run need. All are checked at once, before anything is compiled,
# so that a user without root is shown a single command.
for_goals = $(if $(filter $(1),$(MAKECMDGOALS)),$(2))
# A Node.js from elsewhere will do, and Debian's npm would conflict with it.
unless_on_path = $(if $(shell command -v $(1)),,$(2))
NODE_PACKAGES = $(call unless_on_path,node,nodejs) $(call unless_on_path,npm,npm)

PACKAGES = gcc libc6-dev libuv1-dev libssl-dev libdb5.3-dev libinih-dev libpcap0.8-dev libisal-dev libzstd-dev \
           libxxhash-dev libyajl-dev tzdata \
           $(call for_goals,demo,python3) \
           $(call for_goals,test test-unit unit-programs lint lint-tidy,libcmocka-dev zlib1g-dev) \
           $(call for_goals,test test-scenario scenario-programs,python3-pytest zstd tshark iproute2 nftables $(NODE_PACKAGES)) \
           $(call for_goals,bench,python3 nats-server redis-server) \
           $(call for_goals,lint lint-% format,clang-format clang-tidy shellcheck flake8 mypy)

.PHONY: packages
packages:
	@ops/install_packages.sh $(sort $(PACKAGES))

all demo bench unit-programs scenario-programs: | packages

# Debian puts nats-server where only root's PATH looks.
bench: export PATH := $(PATH):/usr/sbin
