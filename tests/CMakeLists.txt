set(QUERN_TEST_CACHE ${CMAKE_BINARY_DIR}/test-cache CACHE PATH "Where tests keep built kernels")
set(QUERN_TEST_DATA ${CMAKE_SOURCE_DIR}/../shared/data CACHE PATH "The peers' files, if any")
option(QUERN_FUZZ "Link the fuzzer with libFuzzer (needs Clang)" OFF)

include_directories(.)
include_directories(SYSTEM ${DEPS_INCLUDE_DIRS} ${OPENCL_INCLUDE_DIRS})
file(GLOB support CONFIGURE_DEPENDS support/*.c)
list(FILTER support EXCLUDE REGEX "/(write_[a-z]*|visible_locks)[.]c$")
add_library(test_support STATIC ${support})
set_property(SOURCE support/samples.c run/test_stored.c PROPERTY COMPILE_DEFINITIONS
             FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(test_support PUBLIC quern_core)

# ThreadSanitizer has to be told of GLib's locks.
add_library(visible_locks OBJECT support/visible_locks.c)
target_link_libraries(visible_locks PRIVATE PkgConfig::DEPS)
if(QUERN_SANITIZE STREQUAL thread)
  target_link_libraries(quern_core INTERFACE $<TARGET_OBJECTS:visible_locks>)
  add_dependencies(quern_core visible_locks)
endif()

# Whatever folder its source is in, each test program is built in this one.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  string(REGEX REPLACE ".*/test_(.*)[.]c" "\\1" name ${source})
  list(APPEND programs ${name})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE test_support)
endforeach()
target_sources(test_loop PRIVATE task/three_phases.c)
target_sources(test_api PRIVATE ${api_sources})
target_include_directories(test_api PRIVATE ../include)
target_link_libraries(test_leaks PRIVATE PkgConfig::OPENCL)

foreach(name counting_driver strict_driver ailing_driver posing_driver)
  add_library(${name} MODULE mocks/${name}.c)
  target_link_libraries(${name} PRIVATE PkgConfig::DEPS PkgConfig::OPENCL ${CMAKE_DL_LIBS})
endforeach()
foreach(name stuck_driver backward_driver erring_driver fatal_disk meddler slow_jacobi
             lone_cfitsio no_flock)
  add_library(${name} MODULE mocks/${name}.c)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
add_library(mock_driver MODULE mocks/mock_driver.c)
add_library(mock_nvml MODULE mocks/mock_nvml.c)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY nvml)
foreach(name sources programs examples)
  add_executable(write_${name} support/write_${name}.c)
  target_link_libraries(write_${name} PRIVATE test_support)
endforeach()
# The program has OpenCL calls of its own, which quern's look-up must find.
set_target_properties(write_programs PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(write_programs PRIVATE PkgConfig::OPENCL)
add_executable(greedy_linked mocks/greedy.c)
target_link_libraries(greedy_linked PRIVATE PkgConfig::OPENCL)
add_executable(greedy_dlopen mocks/greedy.c)
target_compile_definitions(greedy_dlopen PRIVATE BY_DLOPEN)
target_link_libraries(greedy_dlopen PRIVATE ${CMAKE_DL_LIBS})

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
if(QUERN_FUZZ)
  list(FILTER cli_sources EXCLUDE REGEX /main.c$)
  add_executable(fuzz_readers ${fuzz_sources} ${cli_sources})
  target_compile_options(quern_core PUBLIC -fsanitize=fuzzer-no-link)
  target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
  foreach(name clCreateContext clGetDeviceIDs clGetDeviceInfo clGetPlatformIDs clGetPlatformInfo
               g_dir_open g_file_get_contents g_get_monotonic_time g_spawn_async
               g_spawn_async_with_fds g_spawn_async_with_pipes_and_fds g_usleep kill poll
               qn_child_run qn_cl_function qn_devices_discover sendto waitpid)
    target_link_options(fuzz_readers PRIVATE LINKER:--wrap=${name})
  endforeach()
else()
  add_library(fuzz_readers OBJECT ${fuzz_sources}) # So that it is always compiled and linted.
endif()
target_link_libraries(fuzz_readers PRIVATE test_support PkgConfig::CURSES PkgConfig::OPENCL)

include(suite.cmake)
