# Without SPECFOLD_FUZZ the sources are only listed, so that clang-tidy knows their flags.
set(fuzz_sources
  npy_fuzzer.cpp properties_fuzzer.cpp spirv_fuzzer.cpp spirv_mutator.cpp table_fuzzer.cpp)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(fuzz_sources PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(fuzz_sources PRIVATE specfold_spirv_to_llvm)
set_target_properties(fuzz_sources PROPERTIES UNITY_BUILD OFF) # Each defines the same entry point.
if(NOT SPECFOLD_FUZZ)
  return()
endif()

add_custom_target(fuzzers)
function(specfold_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp ${ARGN})
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(${name}_fuzzer PRIVATE specfold_internals)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

specfold_fuzzer(npy ${PROJECT_SOURCE_DIR}/tools/npy.cpp)
specfold_fuzzer(properties)
specfold_fuzzer(table)
specfold_fuzzer(spirv spirv_mutator.cpp)
