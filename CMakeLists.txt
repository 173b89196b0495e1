cmake_minimum_required(VERSION 3.21)
file(STRINGS src/base/version.h version REGEX QN_VERSION)
string(REGEX MATCH "[0-9.]+" version "${version}")
if(SKBUILD)
  # This comes before the search for a compiler. `make` gives the same warning itself.
  execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/scripts/packages --missing build
                  OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(missing)
    message(WARNING "If the build fails, install these Debian packages, or your system's equivalents:\n"
                    "  sudo apt install ${missing}")
  endif()
endif()
project(quern VERSION ${version} LANGUAGES C)

set(QUERN_MPI AUTO CACHE STRING "Run jobs over MPI ranks: ON, OFF, or AUTO if it is installed")
set(QUERN_FITS AUTO CACHE STRING "Read FITS tables: ON, OFF, or AUTO if CFITSIO is installed")
set(QUERN_VKFFT AUTO CACHE STRING "Make FFTs by VkFFT: ON, OFF, or AUTO if it is installed")
set(QUERN_HDF5 AUTO CACHE STRING "Read open strain: ON, OFF, or AUTO if libhdf5 is installed")
option(QUERN_WERROR "Treat warnings as errors" OFF)
set(QUERN_SANITIZE "" CACHE STRING "The sanitizers to build with: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2
                    -Wmissing-prototypes -Wstrict-prototypes -Wno-format-nonliteral)
# Pair counts are exact only if each operation is rounded on its own.
add_compile_options(-ffp-contract=off -fno-math-errno)
if(QUERN_WERROR)
  add_compile_options(-Werror)
endif()
if(QUERN_SANITIZE)
  set(sanitize -fsanitize=${QUERN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${sanitize})
  add_link_options(${sanitize})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET glib-2.0>=2.70 jansson>=2.13 gmp zlib
                  sqlite3>=3.37 expat libcrypto primesieve>=11 erfa)
# quern takes only OpenCL's headers, and loads the library at run time. Some tests link to it.
pkg_check_modules(OPENCL REQUIRED IMPORTED_TARGET OpenCL)
pkg_check_modules(CURSES REQUIRED IMPORTED_TARGET ncursesw)

# Every .cl file becomes a C string in the program, so an installed quern needs no other file.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.cl)
foreach(kernel ${kernels})
  get_filename_component(name ${kernel} NAME_WE)
  set(output ${CMAKE_BINARY_DIR}/kernels/${name}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${kernel} -DOUTPUT=${output}
            -P ${CMAKE_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${kernel} cmake/embed.cmake
    COMMENT "Embedding ${name}.cl")
  list(APPEND embedded ${output})
endforeach()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
file(GLOB cap_sources CONFIGURE_DEPENDS src/cap/preload/*.c)
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
list(REMOVE_ITEM core_sources ${cli_sources} ${cap_sources} ${api_sources})
# Each system has a folder of its own in os/.
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
file(GLOB os_sources CONFIGURE_DEPENDS src/os/${system}/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/os/[a-z]+/[a-z_]+[.]c$")
list(APPEND core_sources ${os_sources})

add_library(quern_core STATIC ${core_sources} ${embedded})
# The same objects serve the program and the library.
target_compile_options(quern_core PRIVATE -fPIC -fno-semantic-interposition)
target_include_directories(quern_core PUBLIC src ${OPENCL_INCLUDE_DIRS})
target_link_libraries(quern_core PUBLIC PkgConfig::DEPS Threads::Threads ${CMAKE_DL_LIBS} m)

find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES VkFFT vkFFT)
if(QUERN_VKFFT AND VKFFT_INCLUDE_DIR)
  # VkFFT is a very long header that writes kernels; its own speed does not matter.
  target_include_directories(quern_core SYSTEM PRIVATE ${VKFFT_INCLUDE_DIR})
  set_source_files_properties(src/device/fft.c PROPERTIES COMPILE_DEFINITIONS QN_HAVE_VKFFT
                              COMPILE_OPTIONS "-O0;-fno-sanitize=all")
elseif(QUERN_VKFFT AND NOT QUERN_VKFFT STREQUAL AUTO)
  message(FATAL_ERROR "QUERN_VKFFT is on, and vkFFT.h was not found")
endif()

if(QUERN_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(QUERN_MPI AND MPI_C_FOUND)
  set_property(SOURCE src/run/cluster.c PROPERTY COMPILE_DEFINITIONS QN_HAVE_MPI)
  target_link_libraries(quern_core PRIVATE MPI::MPI_C)
elseif(QUERN_MPI AND NOT QUERN_MPI STREQUAL AUTO)
  message(FATAL_ERROR "QUERN_MPI is on, and no MPI was found")
endif()

if(QUERN_FITS)
  pkg_check_modules(CFITSIO IMPORTED_TARGET cfitsio)
endif()
if(QUERN_FITS AND CFITSIO_FOUND)
  set_property(SOURCE src/table/fits.c src/table/fits_copy.c src/table/table_fits.c
                      src/workloads/radio/files/psrfits.c
               PROPERTY COMPILE_DEFINITIONS QN_HAVE_CFITSIO)
  target_link_libraries(quern_core PRIVATE PkgConfig::CFITSIO)
elseif(QUERN_FITS AND NOT QUERN_FITS STREQUAL AUTO)
  message(FATAL_ERROR "QUERN_FITS is on, and CFITSIO was not found")
endif()

if(QUERN_HDF5)
  pkg_check_modules(HDF5 IMPORTED_TARGET hdf5>=1.10.7)
endif()
if(QUERN_HDF5 AND HDF5_FOUND)
  set_property(SOURCE src/workloads/waves/strain.c PROPERTY COMPILE_DEFINITIONS QN_HAVE_HDF5)
  target_link_libraries(quern_core PRIVATE PkgConfig::HDF5)
elseif(QUERN_HDF5 AND NOT QUERN_HDF5 STREQUAL AUTO)
  message(FATAL_ERROR "QUERN_HDF5 is on, and libhdf5 was not found")
endif()

include(cmake/library.cmake)

# It goes into other programs, so it needs only the C library. routes.c says why it is optimised.
add_library(quern-cap MODULE ${cap_sources})
target_include_directories(quern-cap PRIVATE src ${OPENCL_INCLUDE_DIRS})
target_compile_options(quern-cap PRIVATE -O2 -fvisibility=hidden -fno-sanitize=all)
target_link_options(quern-cap PRIVATE -fno-sanitize=all LINKER:-Bsymbolic,-z,nodelete,-z,defs)
target_link_libraries(quern-cap PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(SKBUILD)
  include(cmake/wheel.cmake)
  return()
endif()

add_executable(quern ${cli_sources})
target_link_libraries(quern PRIVATE quern_core PkgConfig::CURSES)
add_dependencies(quern quern-cap)

include(cmake/install.cmake)

enable_testing()
add_subdirectory(tests)
