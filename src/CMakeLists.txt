# specfold_layer(NAME SOURCE...) adds the object library specfold_NAME to the shared library.
# Only a layer that links specfold_llvm can include LLVM's headers.
add_library(specfold_internals INTERFACE)
function(specfold_layer name)
  add_library(specfold_${name} OBJECT ${ARGN})
  target_include_directories(specfold_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(specfold_${name} PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(specfold_${name} PRIVATE -ffunction-sections -fdata-sections)
  target_link_libraries(specfold_internals INTERFACE specfold_${name})
  target_sources(specfold_internals INTERFACE $<TARGET_OBJECTS:specfold_${name}>)
endfunction()

add_subdirectory(support)
add_subdirectory(llvm_host)
add_subdirectory(cache)
add_subdirectory(spirv)
add_subdirectory(llvm_to_spirv)
add_subdirectory(spirv_to_llvm)
add_subdirectory(frontend)
add_subdirectory(program)
add_subdirectory(codegen)
add_subdirectory(toolchain)
add_subdirectory(backends)
add_subdirectory(runtime)
add_subdirectory(api/c)

add_library(specfold SHARED)
add_library(specfold::specfold ALIAS specfold)
target_link_libraries(specfold PRIVATE specfold_internals)
add_dependencies(specfold specfold_clang)
target_include_directories(specfold PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(specfold INTERFACE cxx_std_20)
# The build ID is what tells one build's cache entries from another's. The library cannot be
# unloaded, because its threads stay.
target_link_options(specfold PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections LINKER:--as-needed LINKER:--build-id LINKER:-z,nodelete)
set_target_properties(specfold PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_subdirectory(api/dpctl)
add_subdirectory(api/opencl)

# For the libraries that are never unloaded.
add_library(specfold_lasting_statics OBJECT support/lasting_statics.cpp)
target_link_options(specfold_lasting_statics INTERFACE LINKER:--wrap=__cxa_atexit,--wrap=atexit)
foreach(library specfold specfold_clang specfold_opencl)
  target_link_libraries(${library} PRIVATE specfold_lasting_statics)
endforeach()
