# The library carries these headers, so that a source can include them wherever specfold is installed.
foreach(header ${PROJECT_SOURCE_DIR}/include/specfold/constant.h opencl_c/intel_sub_groups.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  cmake_path(GET header STEM name)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"header(@text@)header\"" @ONLY)
endforeach()

specfold_layer(frontend
  frontend.cpp names.cpp unit.cpp
  ir/constructors.cpp ir/demands.cpp ir/hints.cpp ir/input.cpp ir/load.cpp ir/program.cpp ir/trial.cpp
  opencl_c/accuracy.cpp opencl_c/blocks.cpp opencl_c/external_clang.cpp opencl_c/hints.cpp opencl_c/language.cpp
  opencl_c/long_long.cpp opencl_c/open_values.cpp opencl_c/opencl_c.cpp opencl_c/optimize.cpp
  opencl_c/options.cpp opencl_c/process.cpp opencl_c/released.cpp opencl_c/run_clang.cpp
  opencl_c/inspection.cpp opencl_c/source_cache.cpp opencl_c/source_files.cpp
  sycl/bitcode.cpp sycl/buffer_parameter.cpp sycl/constant_reads.cpp sycl/demands.cpp
  sycl/describe.cpp sycl/described_unit.cpp sycl/descriptors.cpp sycl/emulation.cpp sycl/input.cpp
  sycl/load.cpp sycl/lower_constants.cpp sycl/post_link.cpp sycl/properties.cpp sycl/split.cpp
  sycl/table.cpp sycl/write_tables.cpp)
target_link_libraries(specfold_frontend PRIVATE specfold_llvm)
target_include_directories(specfold_frontend PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(opencl_c/clang)
