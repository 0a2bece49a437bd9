find_package(GTest REQUIRED)

# specfold_test(NAME LIBRARY SOURCE...) makes one GoogleTest program. LIBRARY is `specfold` for
# tests of the public interface, and `specfold_internals` for tests of one layer.
function(specfold_test name library)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE ${library} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE -O0) # Optimizing a test takes longer than running it.
  target_link_options(${name}_test PRIVATE LINKER:--gc-sections)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
specfold_test(unit specfold_internals ${unit_tests})
add_dependencies(unit_test specfold_clang)
set_property(SOURCE unit/translate_test.cpp
  PROPERTY COMPILE_DEFINITIONS SPIRV_GRAMMAR_DIR="${SPIRV_GRAMMAR_DIR}")

file(GLOB api_tests CONFIGURE_DEPENDS api/*.cpp)
if(api_tests)
  specfold_test(api specfold ${api_tests})
endif()

specfold_test(capi specfold_dpctl capi/c_test.cpp capi/dpctl_test.cpp)

find_library(OPENCL_LOADER NAMES OpenCL libOpenCL.so.1 REQUIRED)
specfold_test(opencl "specfold;${OPENCL_LOADER};${CMAKE_DL_LIBS}"
  opencl/commands_test.cpp opencl/images_test.cpp opencl/objects_test.cpp opencl/programs_test.cpp
  opencl/sycl_test.cpp opencl/usm_test.cpp opencl/variables_test.cpp)
add_dependencies(opencl_test specfold_opencl)

add_executable(busy_host opencl/busy_host.c)
target_link_libraries(busy_host PRIVATE ${OPENCL_LOADER} Threads::Threads)
add_dependencies(busy_host specfold_opencl)
add_test(NAME busy_host COMMAND busy_host)
set_tests_properties(busy_host PROPERTIES TIMEOUT 300
  ENVIRONMENT "OCL_ICD_VENDORS=$<TARGET_FILE:specfold_opencl>;SPECFOLD_CACHE=off")

add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check_native.sh ${PROJECT_BINARY_DIR})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(pages cache.md constants.md cpp.md devices.md images.md)
list(TRANSFORM pages PREPEND ${PROJECT_SOURCE_DIR}/docs/)
add_custom_command(OUTPUT docs.cpp
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs/extract_cpp.py docs.cpp ${pages}
  DEPENDS docs/extract_cpp.py ${pages}
  VERBATIM)
specfold_test(docs specfold docs.cpp)
set_tests_properties(docs PROPERTIES ENVIRONMENT SPECFOLD_CACHE=off)
