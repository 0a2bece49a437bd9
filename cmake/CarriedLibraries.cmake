# A process has one libstdc++.so.6, and the host's may be older than ours. So each of our files
# carries, hidden, what it uses of the standard library and of fmt. Only the language's own support
# (libsupc++: exceptions, RTTI and `new`) stays shared, since exceptions cross our C++ interface.

set(compilers_own PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
                  NO_CACHE REQUIRED)
find_library(shared_library libstdc++.so ${compilers_own})
find_library(whole_archive libstdc++.a ${compilers_own})
find_library(language_archive libsupc++.a ${compilers_own})
execute_process(COMMAND ${CMAKE_AR} t ${language_archive} OUTPUT_VARIABLE language_members
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" language_members "${language_members}")

set(folder ${PROJECT_BINARY_DIR}/carried)
set(carried_archive ${folder}/libstandard.a)
add_custom_command(OUTPUT ${carried_archive}
  COMMAND ${CMAKE_COMMAND} -E copy ${whole_archive} ${carried_archive}
  COMMAND ${CMAKE_AR} dsD ${carried_archive} ${language_members}
  DEPENDS ${whole_archive}
  COMMENT "Separating the standard library from the language's support"
  VERBATIM)
# The compiler's own -lstdc++ finds this linker script, so the archive comes after all that needs it.
# libgcc has the conversions of halves, which are new in libgcc_s.
file(CONFIGURE OUTPUT ${folder}/libstdc++.so
     CONTENT "GROUP(\"${carried_archive}\" \"${shared_library}\" -lgcc)\n" @ONLY)

add_library(specfold_carried OBJECT
  src/support/carried/exception_ptr.cpp src/support/carried/fmt.cpp ${carried_archive})
set_target_properties(specfold_carried PROPERTIES UNITY_BUILD OFF)
target_include_directories(specfold_carried SYSTEM PRIVATE
  $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(specfold_carried PRIVATE -ffunction-sections -fdata-sections)
target_link_options(specfold_carried INTERFACE
  -L${folder} LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:--gc-sections)

foreach(target specfold specfold_clang specfold_dpctl specfold_opencl specfold_command sycl-post-link)
  target_link_libraries(${target} PRIVATE specfold_carried)
endforeach()
if(SPECFOLD_PYTHON)
  target_link_libraries(specfold_python PRIVATE specfold_carried)
endif()
