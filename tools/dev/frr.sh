# SPDX-License-Identifier: GPL-2.0-or-later
# Fetching, patching and building libyang and FRR from Debian's source packages.
# shellcheck shell=bash

frr_version=10.3
multipath=64
libyang_version=3.12

# Sets frr_options. OSPF and IS-IS stay in, as the underlays of people's own labs.
choose_frr_options() {
	frr_options=(
		--sysconfdir=/etc --localstatedir=/var "--enable-multipath=$multipath" --enable-sharpd
		--disable-{doc,protobuf,bgp-vnc,bgp-bmp,ospfapi,ospfclient}
		--disable-{ripd,ripngd,ldpd,nhrpd,eigrpd,babeld}
		--disable-{pimd,pim6d,pbrd,fabricd,vrrpd,pathd}
	)
}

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

# download_sources FOLDER SUITE ARG...: the arguments are for "apt-get source".
download_sources() {
	local folder=$1 suite=$2
	shift 2

	mkdir -p "$cache"/apt/{lists,cache/archives}/partial "$folder.partial"
	echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
		"$(debian_mirror) $suite main" >"$cache/apt/sources.list"
	private_apt update
	cd "$folder.partial" || return
	private_apt source --download-only "$@"
	mv "$folder.partial" "$folder"
}

# Debian's revision in testing changes from week to week, so 10.7 is the upstream release alone.
fetch_sources() {
	[ -d "$cache/sources" ] ||
		step "Fetching FRR and libyang" download_sources "$cache/sources" trixie frr libyang
	[ "$frr_version" = 10.3 ] || [ -d "$cache/sources-forky" ] ||
		step "Fetching FRR $frr_version" download_sources "$cache/sources-forky" forky --tar-only frr
}

# The upstream version is pinned. Debian's revision is not, as it moves with security fixes.
source_package() {
	local name=$1 version=$2

	{
		compgen -G "$cache/sources/${name}_${version}[-.]*.dsc" ||
			compgen -G "$cache/sources-forky/${name}_${version}.*orig.tar.*" ||
			fail "Debian no longer has $name $version"
	} | sort -V | tail -n 1
}

unpack() {
	local name=$1 version=$2 into=$3 package

	package=$(source_package "$name" "$version")
	if [[ $package == *.dsc ]]; then
		dpkg-source --no-copy -x "$package" "$into"
	else
		mkdir "$into"
		tar -x -f "$package" -C "$into" --strip-components=1 --no-same-owner
	fi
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
	unpack frr "$frr_version" "$folder/src"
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

# Sets frr_src, prefix, and patch_tests: the modules that the patches add to FRR's topotests.
build_frr() {
	local series=$checkout/frr-patches/$frr_version patches folder

	if [ "$frr_version" != 10.3 ]; then
		rm -rf "$cache/series"
		"$checkout/frr-patches/port" "$series" "$cache/series"
		series=$cache/series
	fi
	patches=("$series"/*.patch "$checkout"/topotests/harness/frr-patches/*.patch)
	choose_frr_options
	libyang=$cache/libyang-$libyang_version
	libyang_flags=(PKG_CONFIG_PATH="$libyang/lib/pkgconfig" CPPFLAGS="-I$libyang/include"
		LDFLAGS="-L$libyang/lib -Wl,-rpath,$libyang/lib")
	folder=$cache/frr-$frr_version-$({ cat "${patches[@]}" && echo "${frr_options[*]}"; } | digest)
	frr_src=$folder/src
	prefix=$folder/prefix
	mapfile -t patch_tests < <(sed -n 's,^+++ b/tests/topotests/\(.*/test_.*\.py\)$,\1,p' "${patches[@]}")

	fetch_sources
	[ -e "$libyang/built" ] || step "Building libyang (about 1 minute)" compile_libyang
	[ -e "$folder/built" ] ||
		step "Building FRR (about 6 minutes on 2 cores)" compile_frr "$folder" "${patches[@]}"
}
