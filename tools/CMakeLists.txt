find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# What both programs have. The library does not export its file helpers, so they get a copy.
add_library(specfold_post_link_command OBJECT post_link.cpp ${PROJECT_SOURCE_DIR}/src/support/files.cpp)
target_include_directories(specfold_post_link_command PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(specfold_post_link_command PUBLIC specfold fmt::fmt)
target_compile_definitions(specfold_post_link_command PUBLIC SPECFOLD_VERSION="${PROJECT_VERSION}")

add_executable(specfold_command
  cache.cpp compile.cpp devices.cpp driver.cpp exec.cpp input.cpp inspect.cpp main.cpp npy.cpp
  journal.cpp output.cpp profile.cpp run.cpp specialize.cpp split.cpp tune.cpp values.cpp vendors.cpp
  watch.cpp)
target_link_libraries(specfold_command PRIVATE
  specfold_post_link_command CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_target_properties(specfold_command PROPERTIES OUTPUT_NAME specfold)

# `icpx -B FOLDER` prefers every tool that it finds there, so this one has a folder to itself.
add_executable(sycl-post-link sycl_post_link.cpp)
target_link_libraries(sycl-post-link PRIVATE specfold_post_link_command)
set_target_properties(sycl-post-link PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/specfold)
add_dependencies(specfold_command specfold_opencl sycl-post-link)
