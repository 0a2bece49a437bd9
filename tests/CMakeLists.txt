find_package(GTest REQUIRED)

# specfold_test(NAME LIBRARY SOURCE...) makes one GoogleTest program. LIBRARY is `specfold` for
# tests of the public interface, and `specfold_internals` for tests of one layer.
function(specfold_test name library)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE ${library} GTest::gmock GTest::gtest_main)
  target_link_options(${name}_test PRIVATE LINKER:--gc-sections)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
specfold_test(unit specfold_internals ${unit_tests})

file(GLOB api_tests CONFIGURE_DEPENDS api/*.cpp)
if(api_tests)
  specfold_test(api specfold ${api_tests})
endif()
