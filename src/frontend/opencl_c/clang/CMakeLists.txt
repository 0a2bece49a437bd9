# Clang is a library of its own, so that a process that compiles no OpenCL C never loads it. It stops
# at unoptimized IR, which leaves LLVM's optimizers and back ends out of it.

# The headers of a freestanding C, and OpenCL's.
set(folder ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include)
file(GLOB parts RELATIVE ${folder} ${folder}/__float_*.h ${folder}/__std*.h)
set(table "")
foreach(name opencl-c-base.h opencl-c.h float.h iso646.h limits.h stdalign.h stdarg.h stdatomic.h
             stdbool.h stddef.h stdint.h stdnoreturn.h ${parts})
  file(READ ${folder}/${name} text)
  string(APPEND table "{\"${name}\", R\"header(${text})header\"sv},\n")
endforeach()
file(CONFIGURE OUTPUT headers.inc CONTENT "@table@" @ONLY)

add_library(specfold_clang MODULE
  compile.cpp constant_divisions.cpp file_system.cpp guard.cpp source_limits.cpp)
target_include_directories(specfold_clang PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(specfold_clang PRIVATE specfold_clang_archives)
target_link_options(specfold_clang PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections LINKER:--as-needed LINKER:--no-undefined LINKER:--strip-all)
# guard.cpp counts what is allocated.
foreach(allocator malloc calloc realloc _Znwm _ZnwmRKSt9nothrow_t _ZnwmSt11align_val_tRKSt9nothrow_t)
  target_link_options(specfold_clang PRIVATE LINKER:--wrap=${allocator})
endforeach()
set_target_properties(specfold_clang PROPERTIES PREFIX ""
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
