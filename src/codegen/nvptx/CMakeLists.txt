specfold_layer(codegen_nvptx
  address_spaces.cpp assertions.cpp batches.cpp compile.cpp conversions.cpp division.cpp
  early_loads.cpp errata.cpp
  estimates.cpp interleave.cpp ir.cpp lane_masks.cpp libdevice.cpp linear.cpp live_ranges.cpp
  local_memory.cpp long_blocks.cpp loops.cpp maths.cpp memory_model.cpp null_pointers.cpp
  offsets.cpp parameters.cpp plan.cpp printf.cpp registers.cpp same_bits.cpp sines.cpp
  source_lines.cpp sub_groups.cpp target.cpp textures.cpp unrolling.cpp variance.cpp variants.cpp
  work_items.cpp)
target_link_libraries(specfold_codegen_nvptx PRIVATE specfold_llvm)
