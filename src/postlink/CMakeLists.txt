specfold_layer(postlink
  bitcode.cpp constant_reads.cpp describe.cpp input.cpp load.cpp lower_constants.cpp
  post_link.cpp split.cpp trial.cpp write_tables.cpp
  emit/builtin_variables.cpp emit/calls.cpp emit/emit.cpp emit/function.cpp emit/globals.cpp
  emit/instructions.cpp emit/prepare.cpp emit/requirements.cpp
  opencl/collective.cpp opencl/lower.cpp opencl/numerical.cpp opencl/synchronization.cpp
  opencl/work_item.cpp)
target_link_libraries(specfold_postlink PRIVATE specfold_llvm)
# Most of the time goes into LLVM's headers.
set_target_properties(specfold_postlink PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9)
