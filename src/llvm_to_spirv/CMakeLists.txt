specfold_layer(llvm_to_spirv
  builtin_variables.cpp calls.cpp emit.cpp function.cpp globals.cpp instructions.cpp intrinsics.cpp
  prepare.cpp requirements.cpp source_lines.cpp opencl/collective.cpp opencl/image.cpp
  opencl/lower.cpp opencl/numerical.cpp opencl/synchronization.cpp opencl/work_item.cpp)
target_link_libraries(specfold_llvm_to_spirv PRIVATE specfold_llvm)
