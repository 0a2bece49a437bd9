find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The library does not export its file helpers, so the command has a copy.
add_executable(specfold_command
  cache.cpp compile.cpp devices.cpp input.cpp inspect.cpp main.cpp npy.cpp output.cpp run.cpp
  specialize.cpp split.cpp tune.cpp values.cpp ${PROJECT_SOURCE_DIR}/src/support/files.cpp)
target_include_directories(specfold_command PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(specfold_command PRIVATE
  specfold CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(specfold_command PRIVATE SPECFOLD_VERSION="${PROJECT_VERSION}")
set_target_properties(specfold_command PROPERTIES OUTPUT_NAME specfold)
