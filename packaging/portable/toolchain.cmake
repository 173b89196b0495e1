# Builds with the compiler and the libraries of libraries.mk, and with none of the host's.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES QUERN_PORTABLE_LIBRARIES)
set(root ${QUERN_PORTABLE_LIBRARIES}/root)

set(CMAKE_C_COMPILER ${QUERN_PORTABLE_LIBRARIES}/compiler/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_C_FLAGS_INIT "-include ${CMAKE_CURRENT_LIST_DIR}/glibc-2.17.h -isystem ${root}/usr/include")
# Assertions name their files, and are not to name the folder of the build.
get_filename_component(source ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
string(APPEND CMAKE_C_FLAGS_INIT " -ffile-prefix-map=${source}/=")
set(CMAKE_SHARED_LINKER_FLAGS_INIT -Wl,--gc-sections,-z,relro,-z,noexecstack)
# primesieve is written in C++.
set(CMAKE_C_STANDARD_LIBRARIES "-l:libstdc++.a -static-libgcc")

set(CMAKE_FIND_ROOT_PATH ${root})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(PKG_CONFIG_ARGN --static)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${root})
set(ENV{PKG_CONFIG_LIBDIR} ${root}/usr/lib/pkgconfig:${root}/usr/lib/x86_64-linux-gnu/pkgconfig)
unset(ENV{PKG_CONFIG_PATH})
