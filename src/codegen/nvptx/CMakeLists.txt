specfold_layer(codegen_nvptx
  address_spaces.cpp assertions.cpp compile.cpp division.cpp errata.cpp interleave.cpp ir.cpp lane_masks.cpp
  libdevice.cpp linear.cpp local_memory.cpp maths.cpp memory_model.cpp null_pointers.cpp
  batches.cpp early_loads.cpp estimates.cpp live_ranges.cpp long_blocks.cpp loops.cpp sines.cpp
  offsets.cpp parameters.cpp plan.cpp printf.cpp registers.cpp sub_groups.cpp target.cpp
  same_bits.cpp variants.cpp
  unrolling.cpp variance.cpp work_items.cpp)
target_link_libraries(specfold_codegen_nvptx PRIVATE specfold_llvm)
