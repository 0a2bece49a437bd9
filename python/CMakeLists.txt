find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# With nanobind's core left to the package nanobind-backend, one wheel serves every Python from
# 3.10, and `./dev wheel` asks for that. Any other build links the core.
if(SKBUILD_SABI_VERSION AND SKBUILD_SABI_VERSION VERSION_LESS 3.12)
  set(backend BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(specfold_python ${backend} STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  NB_DOMAIN specfold
  src/bundle.cpp src/device.cpp src/dlpack.cpp src/dpctl.cpp src/event.cpp src/memory.cpp
  src/image.cpp src/module.cpp src/queue.cpp src/threads.cpp src/value.cpp)
target_link_libraries(specfold_python PRIVATE specfold specfold_dpctl_rules fmt::fmt)
target_compile_definitions(specfold_python PRIVATE SPECFOLD_VERSION="${PROJECT_VERSION}")

# The build tree holds an importable package, whose Python files are links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/specfold)
set_target_properties(specfold_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/specfold specfold/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/specfold/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/libexec/specfold ${package}/libexec SYMBOLIC)

# A wheel holds the library and the command inside the package.
if(SKBUILD)
  set_property(TARGET specfold PROPERTY VERSION) # A wheel cannot hold links.
  set_property(TARGET specfold PROPERTY SOVERSION)
  set_target_properties(specfold_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  set_target_properties(specfold_command sycl-post-link PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  set_target_properties(specfold_opencl PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS specfold_python DESTINATION specfold COMPONENT python)
  install(TARGETS specfold specfold_clang specfold_opencl DESTINATION specfold/lib COMPONENT python)
  install(TARGETS specfold_command DESTINATION specfold/bin COMPONENT python)
  install(TARGETS sycl-post-link DESTINATION specfold/libexec COMPONENT python)
endif()
