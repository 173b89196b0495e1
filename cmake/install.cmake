# What `make install` puts in place, and the Debian package of it.
include(GNUInstallDirs)
file(RELATIVE_PATH bin_to_cap ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/quern)
set_property(SOURCE src/cap/cap.c PROPERTY COMPILE_DEFINITIONS QN_BIN_TO_CAP="${bin_to_cap}")
install(TARGETS quern)
install(TARGETS quern-cap DESTINATION ${CMAKE_INSTALL_LIBDIR}/quern)
# The units name the program where it is installed, which --prefix may yet change.
foreach(unit quern.service quern-nvidia.service)
  install(CODE "
    get_filename_component(bindir ${CMAKE_INSTALL_BINDIR} ABSOLUTE BASE_DIR \${CMAKE_INSTALL_PREFIX})
    configure_file(${CMAKE_SOURCE_DIR}/packaging/${unit}.in ${CMAKE_BINARY_DIR}/${unit} @ONLY)")
  install(FILES ${CMAKE_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
endforeach()
install(FILES packaging/quern.sysusers DESTINATION lib/sysusers.d RENAME quern.conf)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)


# The program writes these from its tables of commands and options.
set(manual ${CMAKE_BINARY_DIR}/manual)
add_custom_command(
  TARGET quern POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
  COMMAND quern manual ${manual}
  COMMAND gzip -9nr ${manual}/man1)
install(DIRECTORY ${manual}/man1 TYPE MAN)
install(FILES ${manual}/quern.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME quern)

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The quern project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "long science jobs on shared GPUs")
set(CPACK_PACKAGE_DESCRIPTION "Mersenne and generalized Fermat prime tests, galaxy pair counts and pulsar
searches on OpenCL. Jobs are checked and resumable, and a queue shares the
cards among them and other programs.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# No symbol shows that OpenCL's loader is needed, which is loaded at run time, or what SQL needs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ocl-icd-libopencl1 | libopencl1, libsqlite3-0 (>= 3.37)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)
include(CPack)
