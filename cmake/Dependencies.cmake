find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
llvm_map_components_to_libnames(llvm_libraries
  nativecodegen NVPTXCodeGen NVPTXDesc NVPTXInfo
  orcjit passes irreader bitwriter linker demangle)
add_library(specfold_llvm INTERFACE)
target_include_directories(specfold_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(specfold_llvm INTERFACE ${llvm_libraries})
