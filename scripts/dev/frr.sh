# SPDX-License-Identifier: GPL-2.0-or-later
# Fetching, patching and building libyang and FRR from Debian's source packages.
# shellcheck shell=bash

debian_suite=trixie
frr_version=10.3
libyang_version=3.12

frr_options=(
	--sysconfdir=/etc --localstatedir=/var --enable-multipath=64 --enable-sharpd
	--disable-{doc,protobuf,watchfrr,bgp-vnc,bgp-bmp,ospfapi,ospfclient}
	--disable-{ripd,ripngd,ospfd,ospf6d,ldpd,nhrpd,eigrpd,babeld,isisd}
	--disable-{pimd,pim6d,pbrd,fabricd,vrrpd,pathd,bfdd}
)

# The mirror that the system already uses.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(LABEL) $(REPO_URI)' |
		awk '$1 == "Debian" && NF == 2 && !found { print found = $2 }
		     END { if (!found) print "http://deb.debian.org/debian" }'
}

# apt with lists of its own, so that the system's sources stay as they are.
private_apt() {
	apt-get -q -o Dir::Etc::sourcelist="$cache/apt/sources.list" -o Dir::Etc::sourceparts=- \
		-o Dir::State::lists="$cache/apt/lists" -o Dir::Cache="$cache/apt/cache" \
		-o APT::Sandbox::User=root "$@"
}

# The upstream version is pinned. Debian's revision is not, as it moves with security fixes.
source_package() {
	local name=$1 version=$2
	compgen -G "$cache/sources/${name}_${version}[-.]*.dsc" | sort -V | tail -n 1
}

download_sources() {
	mkdir -p "$cache"/apt/{lists,cache/archives}/partial "$cache/sources.partial"
	echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
		"$(debian_mirror) $debian_suite main" >"$cache/apt/sources.list"
	private_apt update
	cd "$cache/sources.partial" || return
	private_apt source --download-only frr libyang
	mv "$cache/sources.partial" "$cache/sources"
}

unpack() {
	local name=$1 version=$2 into=$3 package

	package=$(source_package "$name" "$version") ||
		fail "Debian $debian_suite no longer has $name $version"
	dpkg-source --no-copy -x "$package" "$into"
}

compile_libyang() {
	rm -rf "$libyang" "$libyang.src"
	unpack libyang $libyang_version "$libyang.src"
	cmake -S "$libyang.src" -B "$libyang.src/build" -DCMAKE_BUILD_TYPE=Release \
		-DCMAKE_INSTALL_PREFIX="$libyang" -DCMAKE_INSTALL_LIBDIR=lib -DENABLE_TESTS=OFF
	make -C "$libyang.src/build" -j "$(nproc)" install
	rm -rf "$libyang.src"
	touch "$libyang/built"
}

# compile_frr FOLDER PATCH...: leaves the tree in FOLDER/src and the programs in FOLDER/prefix.
compile_frr() {
	local folder=$1 patch
	shift

	rm -rf "$folder"
	mkdir -p "$folder"
	unpack frr $frr_version "$folder/src"
	cd "$folder/src" || return
	for patch in "$@"; do
		patch -p1 <"$patch"
	done
	autoreconf -fi
	./configure --prefix="$folder/prefix" --sbindir="$folder/prefix/lib/frr" \
		"${frr_options[@]}" "${libyang_flags[@]}" PYTHON="$python"
	make -j "$(nproc)"
	make install
	# The topotest harness finds the daemons here. [topogen] is the file's last section.
	printf '\nfrrdir = %s\n' "$folder/prefix/lib/frr" >>tests/topotests/pytest.ini
	touch "$folder/built"
}

# Sets stock_prefix: FRR as Debian has it, for benchmarks to compare with.
build_stock_frr() {
	local folder
	folder=$cache/stock-$frr_version-$(echo "${frr_options[*]}" | digest)
	stock_prefix=$folder/prefix

	[ -e "$folder/built" ] || step "Building unpatched FRR (about 6 minutes on 2 cores)" compile_frr "$folder"
}

# Sets frr_src and prefix.
build_frr() {
	local patches=("$checkout/frr-patches/$frr_version"/*.patch) folder

	libyang=$cache/libyang-$libyang_version
	libyang_flags=(PKG_CONFIG_PATH="$libyang/lib/pkgconfig" CPPFLAGS="-I$libyang/include"
		LDFLAGS="-L$libyang/lib -Wl,-rpath,$libyang/lib")
	folder=$cache/frr-$frr_version-$({ cat "${patches[@]}" && echo "${frr_options[*]}"; } | digest)
	frr_src=$folder/src
	prefix=$folder/prefix

	[ -d "$cache/sources" ] || step "Fetching FRR and libyang" download_sources
	[ -e "$libyang/built" ] || step "Building libyang (about 1 minute)" compile_libyang
	[ -e "$folder/built" ] ||
		step "Building FRR (about 6 minutes on 2 cores)" compile_frr "$folder" "${patches[@]}"
}
