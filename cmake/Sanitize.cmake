# Instruments the runtime and its tests. The compiler's layers stay as they are, to match the LLVM
# that they link.
foreach(target specfold_support specfold_cache specfold_program specfold_runtime specfold_backend_cpu api_test)
  target_compile_options(${target} PRIVATE -fsanitize=${SPECFOLD_SANITIZE} -fno-sanitize-recover=all -g1)
endforeach()
# That check reads a signature in front of each function called, and generated code has none.
target_compile_options(specfold_backend_cpu PRIVATE -fno-sanitize=function)
set_source_files_properties(src/backends/cpu/loader.cpp TARGET_DIRECTORY specfold_backend_cpu
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_link_options(api_test PRIVATE -fsanitize=${SPECFOLD_SANITIZE})
