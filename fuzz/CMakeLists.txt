# Without SPECFOLD_FUZZ the sources are only listed, so that clang-tidy knows their flags.
set(fuzz_sources
  npy_fuzzer.cpp properties_fuzzer.cpp spirv_fuzzer.cpp spirv_mutator.cpp table_fuzzer.cpp)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(fuzz_sources PUBLIC ${PROJECT_SOURCE_DIR}/tools)
set_target_properties(fuzz_sources PROPERTIES UNITY_BUILD OFF)
target_link_libraries(fuzz_sources PRIVATE specfold_translate)
set_target_properties(fuzz_sources PROPERTIES UNITY_BUILD OFF) # Each defines the same entry point.
if(NOT SPECFOLD_FUZZ)
  return()
endif()

add_custom_target(fuzzers)
function(specfold_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;LAYERS")
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp ${fuzzer_SOURCES})
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  list(TRANSFORM fuzzer_LAYERS PREPEND specfold_)
  target_link_libraries(${name}_fuzzer PRIVATE specfold_support ${fuzzer_LAYERS})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

specfold_fuzzer(npy SOURCES ${PROJECT_SOURCE_DIR}/tools/npy.cpp)
specfold_fuzzer(properties LAYERS image spirv)
specfold_fuzzer(table LAYERS image spirv)
specfold_fuzzer(spirv SOURCES spirv_mutator.cpp LAYERS image spirv translate)
