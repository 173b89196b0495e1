# Makes, in the current folder, what the portable build of quern is compiled with:
#
#     compiler/   GCC with the headers and libraries of glibc 2.17, from conda-forge
#     root/       the static libraries, which are Debian's and so the ones that the tests run with
#     loader/     OpenCL's loader, from conda-forge
#     licenses/   the licence of each library, and the version in versions.txt
#     sources/    the source package of each library that is built here
#
# scripts/build-portable runs it. Each library's output goes to NAME.log. A change to this file makes
# everything anew. Only temporary files are written outside the current folder.

# Debian's source packages, each with its recipe below.
BUILT := hdf5 openssl glib2.0 gmp sqlite3 ncurses cfitsio pcre2 expat jansson zlib
# Debian's binary packages whose headers and static libraries serve glibc 2.17 as they are.
TAKEN := libprimesieve-dev libprimesieve-dev-common liberfa-dev libvkfft-dev opencl-c-headers \
    ocl-icd-opencl-dev

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.ONESHELL:
.SILENT:
.DELETE_ON_ERROR:

tools := $(CURDIR)/compiler/bin/x86_64-conda-linux-gnu-
root := $(CURDIR)/root
export CC := $(tools)gcc
export AR := $(tools)ar
export CFLAGS := -O2 -fPIC -ffunction-sections -fdata-sections -ffile-prefix-map=$(CURDIR)/=
export CPPFLAGS := -I$(root)/usr/include
export LDFLAGS := -L$(root)/usr/lib
export PKG_CONFIG_SYSROOT_DIR := $(root)
export PKG_CONFIG_LIBDIR := $(root)/usr/lib/pkgconfig
# The prefix is /usr, so that no library looks for its data in the folder where it was built.
export DESTDIR := $(root)
# Else ncurses' configure makes a trial file in /usr/lib, and Meson fills the user's ccache.
export ac_cv_sys_long_file_names := yes
export CCACHE_DISABLE := 1
configure := ./configure --prefix=/usr --disable-shared
cmake := cmake -B out -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF
conda := $(dir $(MAKEFILE_LIST))../../scripts/conda-create
# The system's own lists of packages are left as they are, and its hooks are not run.
apt := apt-get -qq -c $(CURDIR)/apt/no-hooks.conf -o APT::Sandbox::User=root \
    -o Dir::Etc::SourceList=$(CURDIR)/apt/sources.list -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists=$(CURDIR)/apt/lists -o Dir::Cache=$(CURDIR)/apt

# quern takes only SHA-3 from OpenSSL, which then has no use for a configuration file.
define openssl
./Configure linux-x86_64 --prefix=/usr --libdir=lib no-{shared,tests,autoload-config,dso,engine} \
    no-{aria,async,bf,blake2,camellia,cast,chacha,cmac,cmp,cms,comp,ct,deprecated,des,dh,dsa,ec} \
    no-{err,idea,legacy,md4,ocb,ocsp,poly1305,rc2,rc4,rmd160,scrypt,seed,siphash,siv,sm2,sm3,sm4} \
    no-{sock,srp,ts,ui-console,whirlpool}
$(MAKE) build_generated
$(MAKE) libcrypto.a libcrypto.pc
cp -r include/openssl $(root)/usr/include
cp libcrypto.a $(root)/usr/lib
cp libcrypto.pc $(PKG_CONFIG_LIBDIR)
endef

# Meson insists on libffi, which only GObject uses, and GObject is not built.
define glib2.0
mkdir unused
printf 'Name: libffi\nDescription: none\nVersion: 3.4\n' >unused/libffi.pc
meson setup out --prefix=/usr --libdir=lib --default-library=static --buildtype=plain \
    --pkg-config-path=unused --auto-features=disabled -D{libmount,selinux}=disabled -Dtests=false
ninja -C out glib/libglib-2.0.a
mkdir -p $(root)/usr/include/glib-2.0/glib $(root)/usr/lib/glib-2.0/include
cp --parents glib/*.h glib/deprecated/*.h $(root)/usr/include/glib-2.0
cp glib/glib{,-unix}.h $(root)/usr/include/glib-2.0
cp out/glib/glibconfig.h $(root)/usr/lib/glib-2.0/include
cp out/glib/libglib-2.0.a $(root)/usr/lib
cp out/meson-private/glib-2.0.pc $(PKG_CONFIG_LIBDIR)
endef

# A fat GMP picks its code by the processor that it runs on. Debian has taken its manual out.
define gmp
autoreconf --force --install
$(configure) --build=x86_64-linux-gnu --enable-fat --with-pic
$(MAKE) install
endef

define sqlite3
$(configure) --disable-{tcl,readline,load-extension}
$(MAKE) lib_install sqlite3.pc DESTDIR=$(root)
cp sqlite3.h $(root)/usr/include
cp sqlite3.pc $(PKG_CONFIG_LIBDIR)
endef

define ncurses
./configure --prefix=/usr --enable-{widec,pc-files,overwrite} --with-pkg-config-libdir=/usr/lib/pkgconfig \
    --with-terminfo-dirs=/etc/terminfo:/lib/terminfo:/usr/share/terminfo \
    --without-{ada,cxx,cxx-binding,debug,gpm,manpages,progs,tests}
$(MAKE) -C include install DESTDIR=$(root)
$(MAKE) -C ncurses install DESTDIR=$(root)
$(MAKE) -C misc install.libs DESTDIR=$(root)
endef

# CFITSIO's network code and its Fortran interface are left out. Its configure script drops LDFLAGS,
# and drops -O2 as it takes GCC 12.4 for 2.4.
define cfitsio
./configure --prefix=/usr --enable-reentrant --disable-curl LIBS='$(LDFLAGS)' ac_cv_search_gethostbyname=no
$(MAKE) libcfitsio.a FITSIO_SRC= CFLAGS='$(CFLAGS) $(CPPFLAGS)'
cp fitsio.h longnam.h $(root)/usr/include
cp libcfitsio.a $(root)/usr/lib
cp cfitsio.pc $(PKG_CONFIG_LIBDIR)
endef

# Open strain needs only the C library and zlib's filter. HDF5's configure makes no file for pkg-config.
define hdf5
$(configure) --disable-{embedded-libinfo,hl,tests,tools} --enable-{build-mode=production,optimization=-O2}
$(MAKE) -C src install
printf 'Name: hdf5\nDescription: HDF5\nVersion: %s\nLibs: -lhdf5 -lz -ldl -lm\n' \
    "$$(sed -n "s/^PACKAGE_VERSION=//p" configure | tr -d "'")" >$(PKG_CONFIG_LIBDIR)/hdf5.pc
endef

define pcre2
$(cmake) -DPCRE2_BUILD_{PCRE2GREP,TESTS}=OFF -DPCRE2_SUPPORT_JIT=ON
$(MAKE) -C out install
endef

define expat
cd expat
./buildconf.sh
$(configure) --without-{docbook,examples,tests,xmlwf}
$(MAKE) install
endef

define jansson
$(cmake) -DJANSSON_{BUILD_DOCS,EXAMPLES}=OFF -DJANSSON_WITHOUT_TESTS=ON
$(MAKE) -C out install
endef

define zlib
./configure --prefix=/usr --static
$(MAKE) install
endef

licenses/versions.txt: $(BUILT:%=%.built) $(TAKEN:%=%.taken) loader.made
	cat $^ >$@
	grep -ohE '/usr/share/common-licenses/[-.[:alnum:]]*[[:alnum:]]' licenses/*.copyright |
	    sort -u | xargs cp -t licenses

glib2.0.built: pcre2.built zlib.built
cfitsio.built hdf5.built: zlib.built

$(BUILT:%=%.built): %.built: compiler.made apt.made
	+echo "Building $*"
	trap 'tail -n 30 $(CURDIR)/$*.log >&2' ERR
	exec >$*.log
	rm -rf sources/$* $*
	mkdir -p sources/$* licenses $(PKG_CONFIG_LIBDIR) $(root)/usr/include
	env -C sources/$* $(apt) source --download-only --only-source $*
	dpkg-source --no-check --no-copy -x sources/$*/*.dsc $*
	cp $*/debian/copyright licenses/$*.copyright
	(cd $*; exec 2>&1; $($*))
	echo $* "$$(dpkg-parsechangelog -l $*/debian/changelog -S Version)" >$@
	rm -rf $*

%.taken: apt.made
	mkdir -p licenses $(root)
	$(apt) download $*
	dpkg-deb -x $*_*.deb $(root)
	cp $(root)/usr/share/doc/$*/copyright licenses/$*.copyright
	dpkg-deb --show --showformat='$${Package} $${Version}\n' $*_*.deb >$@
	rm $*_*.deb

# GCC 12 is Debian 12's, whose C++ library primesieve has been compiled for. conda-forge has
# it write its own folder into each binary's RPATH, which is undone here.
compiler.made: $(MAKEFILE_LIST)
	$(conda) --prefix ./compiler gxx_impl_linux-64=12 sysroot_linux-64=2.17
	sed -i 's/%{!static:-rpath [^}]*}//' compiler/lib/gcc/*/*/specs
	touch $@

# With the prefix /, the loader looks for drivers in /etc/OpenCL/vendors, as a system's loader does.
loader.made: $(MAKEFILE_LIST)
	CONDA_PKGS_DIRS=$(CURDIR)/loader-package $(conda) --prefix ./loader --relocate-prefix / --no-deps ocl-icd=2
	mkdir -p licenses
	find loader-package -path '*/info/licenses/*' -type f -print0 | xargs -0 cat >licenses/ocl-icd.copyright
	basename loader/conda-meta/ocl-icd-*.json .json | sed 's/-\([0-9]\)/ \1/' >$@

apt.made: $(MAKEFILE_LIST)
	rm -rf root
	mkdir -p apt/lists/partial
	echo '#clear APT::Update;' >apt/no-hooks.conf
	apt-get indextargets --format '$$(REPO_URI) $$(RELEASE) $$(COMPONENT)' 'Origin: Debian' 'Created-By: Packages' |
	    sort -u | sed 's/.*/deb &\ndeb-src &/' >apt/sources.list
	$(apt) update
	touch $@
