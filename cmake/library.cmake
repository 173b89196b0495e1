# libquern, which exports only the functions of include/quern.h.
include(GNUInstallDirs)
# The library has cluster.c without MPI, so that it cannot clash with the MPI of its caller.
add_library(quern_shared SHARED ${api_sources} src/run/cluster.c)
target_compile_options(quern_shared PRIVATE -UQN_HAVE_MPI)
target_include_directories(quern_shared PUBLIC include)
target_link_libraries(quern_shared PRIVATE quern_core)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: quern_*; local: *; };\n")
# Drivers keep threads and exit handlers that may call the library, so it is never unloaded.
target_link_options(quern_shared PRIVATE LINKER:--version-script=${CMAKE_BINARY_DIR}/exports.map
                    LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(quern_shared PROPERTIES OUTPUT_NAME quern VERSION ${PROJECT_VERSION}
                      SOVERSION 0)

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/quern.pc.in quern.pc @ONLY)
install(TARGETS quern_shared)
install(FILES include/quern.h TYPE INCLUDE)
install(FILES ${CMAKE_BINARY_DIR}/quern.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
