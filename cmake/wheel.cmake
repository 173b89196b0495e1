# What pip builds: the library, the program and the library of `quern cap`, side by side in the
# Python package's folder. scripts/build-portable adds the loader and the licences.
set(QUERN_PORTABLE_LIBRARIES "" CACHE PATH "The folder of packaging/portable/libraries.mk, if any")

if(QUERN_MPI)
  message(FATAL_ERROR "pip builds quern without MPI; use `make install` for a quern with MPI")
endif()

# The library takes in the command line, and exports its main as quern_command.
target_sources(quern_shared PRIVATE ${cli_sources})
target_link_libraries(quern_shared PRIVATE PkgConfig::CURSES)
target_link_options(quern_shared PRIVATE LINKER:--defsym=quern_command=main)
set_property(SOURCE src/cap/cap.c PROPERTY COMPILE_DEFINITIONS QN_BIN_TO_CAP=".")
# A wheel cannot hold the links of a versioned name.
set_property(TARGET quern_shared PROPERTY VERSION)
set_property(TARGET quern_shared PROPERTY SOVERSION)

add_executable(quern packaging/wheel/main.c)
target_link_libraries(quern PRIVATE quern_shared)

# The program's RPATH comes before LD_LIBRARY_PATH, where another libquern.so may be. The library's
# RUNPATH comes after LD_LIBRARY_PATH, by which a user chooses another loader of OpenCL.
set_target_properties(quern quern_shared PROPERTIES INSTALL_RPATH $ORIGIN)
target_link_options(quern PRIVATE LINKER:--disable-new-dtags)
target_link_options(quern_shared PRIVATE LINKER:--enable-new-dtags)
# A cluster's own libraries are found where they were at the build, with no module loaded.
set_target_properties(quern_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS quern quern_shared quern-cap DESTINATION quern COMPONENT wheel)
install(FILES packaging/wheel/_quern_command.py DESTINATION . COMPONENT wheel)

if(QUERN_PORTABLE_LIBRARIES)
  file(REAL_PATH ${QUERN_PORTABLE_LIBRARIES}/loader/lib/libOpenCL.so.1 loader)
  install(PROGRAMS ${loader} DESTINATION quern RENAME libOpenCL.so.1 COMPONENT wheel)
  install(FILES packaging/portable/NOTICE DESTINATION ${SKBUILD_METADATA_DIR}/licenses
          COMPONENT wheel)
  install(DIRECTORY ${QUERN_PORTABLE_LIBRARIES}/licenses/
          DESTINATION ${SKBUILD_METADATA_DIR}/licenses/libraries COMPONENT wheel)
endif()
