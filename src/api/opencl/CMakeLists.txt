# The OpenCL driver. Loaders open it by name, and nothing links it.
add_library(specfold_opencl MODULE
  absent.cpp arguments.cpp binary.cpp buffer.cpp build.cpp command.cpp context.cpp device.cpp
  device_info.cpp error.cpp event.cpp extensions.cpp icd.cpp kernel.cpp kernel_info.cpp launch.cpp
  image.cpp image_transfer.cpp sampler.cpp
  mapping.cpp object.cpp options.cpp partition.cpp platform.cpp program.cpp queue.cpp svm.cpp
  transfer.cpp
  usm.cpp variables.cpp)
target_include_directories(specfold_opencl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(specfold_opencl PRIVATE specfold fmt::fmt Threads::Threads)
target_compile_definitions(specfold_opencl PRIVATE SPECFOLD_VERSION="${PROJECT_VERSION}")
# It cannot be unloaded, because its callbacks may still be on their way.
target_link_options(specfold_opencl PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--no-undefined LINKER:-z,nodelete)
set_target_properties(specfold_opencl PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
