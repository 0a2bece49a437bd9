# `cmake --install`: the libraries, the headers and the command, for CMake and pkg-config.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET specfold_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/${lib_from_bin})
file(RELATIVE_PATH lib_from_libexec
  ${CMAKE_INSTALL_FULL_LIBEXECDIR}/specfold ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET sycl-post-link APPEND PROPERTY INSTALL_RPATH $ORIGIN/${lib_from_libexec})
set_property(TARGET specfold_dpctl specfold_opencl APPEND PROPERTY INSTALL_RPATH $ORIGIN)

install(TARGETS specfold specfold_dpctl EXPORT specfold COMPONENT native)
install(TARGETS specfold_clang specfold_opencl DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT native)
install(TARGETS specfold_command COMPONENT native)
install(TARGETS sycl-post-link DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/specfold COMPONENT native)
install(DIRECTORY include/specfold TYPE INCLUDE COMPONENT native)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/specfold)
install(EXPORT specfold NAMESPACE specfold:: FILE specfoldConfig.cmake
        DESTINATION ${package_folder} COMPONENT native)
write_basic_package_version_file(specfoldConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/specfoldConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT native)

# Paths are relative to the .pc file, so that `--prefix` works and the tree can be moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(package specfold specfold_dpctl)
  configure_file(cmake/package.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT native)
endforeach()
