# SPDX-License-Identifier: GPL-2.0-or-later
# What the machine must have: root, packages, FRR's user and kernel features.
# shellcheck shell=bash

build_packages=(
	build-essential autoconf automake libtool pkg-config cmake bison flex dpkg-dev patch
	debian-archive-keyring python3-dev clang help2man
	libjson-c-dev libelf-dev libreadline-dev libcap-dev libc-ares-dev libpcre2-dev
	libprotobuf-c-dev protobuf-c-compiler libevent-dev libnl-3-dev libnl-route-3-dev libbpf-dev
	libnftables-dev libhiredis-dev libnats-dev libssl-dev libsqlite3-dev libgraphviz-dev
	glpk-utils libcmocka-dev iproute2 ethtool procps util-linux iputils-ping
)

lab_packages=(nats-server openssl iperf3 python3-yaml)

test_packages=(
	"${lab_packages[@]}" chromium chromium-driver python3-selenium
	python3-pytest python3-pytest-xdist python3-protobuf protobuf-compiler
	tshark tcpdump exabgp net-tools kmod gdb git nftables redis-server python3-redis
	bird2 gobgpd libclang-rt-dev prometheus slurmctld slurmd slurm-client munge
	shellcheck flake8 mypy clang-format clang-tidy eslint
)
packaging_packages=(debootstrap e2fsprogs git)

bench_packages=(
	"${lab_packages[@]}" bird2 python3-protobuf protobuf-compiler openmpi-bin nftables
	redis-server python3-redis
)
guest_packages=(qemu-system-x86 kmod perftest ibverbs-providers)

# It stands in for a kernel with VRF devices and for a machine to boot. Debian has it for x86 only.
if [ "$(uname -m)" = x86_64 ]; then
	test_packages+=(user-mode-linux)
	packaging_packages+=(user-mode-linux)
fi

require_root() {
	[ "$(id -u)" -eq 0 ] ||
		fail "this needs root, to install packages and make network namespaces: use sudo"
}

# Some packages start a service when they are installed, unless policy-rc.d forbids it.
apt_install() {
	local policy=/usr/sbin/policy-rc.d

	if [ ! -e $policy ]; then
		trap 'rm -f /usr/sbin/policy-rc.d' EXIT
		printf '#!/bin/sh\nexit 101\n' >$policy
		chmod +x $policy
	fi
	apt-get -q update
	DEBIAN_FRONTEND=noninteractive apt-get -q -y --no-install-recommends install "$@"
}

install_packages() {
	local package missing=()

	command -v apt-get >/dev/null || fail "this needs Debian 12 or 13; elsewhere, see docs/building.md"
	for package in "${build_packages[@]}" "$@"; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
			missing+=("$package")
	done
	[ ${#missing[@]} -eq 0 ] || step "Installing packages" apt_install "${missing[@]}"
}

create_frr_user() {
	local group folder

	for group in frr frrvty; do
		getent group $group >/dev/null || groupadd --system $group
	done
	getent passwd frr >/dev/null ||
		useradd --system --gid frr --groups frrvty --home-dir /nonexistent \
			--shell /usr/sbin/nologin frr
	for folder in /etc/frr /var/run/frr /var/lib/frr /var/log/frr; do
		[ -d $folder ] || install -d -o frr -g frr $folder
	done
}

# Runs a command in namespaces of its own. Whatever it starts ends with it.
isolated() {
	unshare --mount --pid --net --uts --fork --kill-child --mount-proc "$@"
}

require_feature() {
	local what=$1 output

	output=$(isolated sh -ec "$2" 2>&1) || fail "this kernel or container lacks $what" "$output"
}

require_kernel_features() {
	local veth='ip link add name a up type veth peer name b; ip link set dev b up'

	require_feature "the right to make namespaces (CAP_SYS_ADMIN)" true
	require_feature "veth devices (CONFIG_VETH)" "$veth"
	require_feature "IPv6 (CONFIG_IPV6)" "$veth; ip address add 2001:db8::1/64 dev a"
	require_feature "nexthop objects (Linux 5.3)" "$veth; ip nexthop add id 1 dev a"
	require_feature "tc hooks (CONFIG_NET_SCH_INGRESS)" "$veth; tc qdisc add dev a clsact"
	require_feature "eBPF for tc (CONFIG_NET_CLS_BPF)" \
		"$veth; tc qdisc add dev a clsact; tc filter add dev a ingress bpf bytecode '1,6 0 0 0'"
}
