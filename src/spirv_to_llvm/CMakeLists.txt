specfold_layer(spirv_to_llvm
  arithmetic.cpp builtins.cpp collective.cpp composite.cpp control_flow.cpp
  conversion.cpp debug_info.cpp emit.cpp instructions.cpp local_variables.cpp logic.cpp memory.cpp
  memory_needs.cpp opencl_decomposition.cpp
  opencl_geometry.cpp opencl_integer.cpp opencl_maths.cpp opencl_printf.cpp opencl_vector.cpp
  operation.cpp reader.cpp refusals.cpp sub_group.cpp synchronization.cpp translate.cpp types.cpp
  work_item.cpp
  images/instructions.cpp images/pixels.cpp images/sampling.cpp
  library/c_library.cpp library/complex.cpp library/complex_functions.cpp library/imports.cpp
  library/intel_conversions.cpp library/intel_integers.cpp library/intel_maths.cpp
  library/intel_rounded.cpp library/opencl_c.cpp library/special_functions.cpp)
target_link_libraries(specfold_spirv_to_llvm PUBLIC specfold_llvm)
