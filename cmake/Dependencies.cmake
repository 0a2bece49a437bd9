find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
# Debian's LLVM names a solver that nothing here calls, by a path that is wrong in a cross build.
get_target_property(support_libraries LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER support_libraries EXCLUDE REGEX libz3)
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${support_libraries}")
llvm_map_components_to_libnames(llvm_libraries
  AArch64CodeGen AArch64Desc AArch64Info NVPTXCodeGen NVPTXDesc NVPTXInfo X86CodeGen X86Desc X86Info
  orcjit passes irreader bitwriter linker demangle debuginfodwarf)
add_library(specfold_llvm INTERFACE)
target_include_directories(specfold_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(specfold_llvm INTERFACE ${llvm_libraries})

# Clang's own CMake package would link the shared LLVM, so its archives are named here.
set(clang_archives "")
foreach(part CodeGen Frontend Options Parse Serialization Sema APINotes AnalysisLifetimeSafety
             Analysis ASTMatchers Edit AST Lex Basic Support)
  find_library(CLANG_${part}_ARCHIVE libclang${part}.a PATHS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
  list(APPEND clang_archives ${CLANG_${part}_ARCHIVE})
endforeach()
llvm_map_components_to_libnames(llvm_for_clang
  bitwriter coverage frontenddriver frontendhlsl frontendopenmp option)
add_library(specfold_clang_archives INTERFACE)
target_include_directories(specfold_clang_archives SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(specfold_clang_archives INTERFACE ${clang_archives} ${llvm_for_clang})
