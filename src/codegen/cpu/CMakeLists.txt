specfold_layer(codegen_cpu
  compile.cpp control_flow.cpp indices.cpp kernel.cpp machine.cpp prefetching.cpp streaming.cpp
  debugging.cpp target.cpp variants.cpp
  analysis/block_tree.cpp analysis/divergence.cpp analysis/evolution.cpp analysis/strides.cpp
  prepare/aliasing.cpp prepare/array_accesses.cpp prepare/own_vectors.cpp
  prepare/assign_lanes.cpp prepare/bind_launch.cpp prepare/constant_offsets.cpp
  prepare/equal_phis.cpp prepare/hazards.cpp prepare/memory_intrinsics.cpp prepare/plan.cpp
  prepare/private_arrays.cpp prepare/settle_arithmetic.cpp prepare/unrolling.cpp
  progress/pauses.cpp progress/turns.cpp progress/waiting.cpp
  vectorize/addresses.cpp vectorize/collectives.cpp vectorize/computation.cpp
  vectorize/dense_access.cpp vectorize/follow_stride.cpp vectorize/lanes.cpp
  vectorize/bounds_tests.cpp vectorize/local_planes.cpp vectorize/register_tiles.cpp
  vectorize/loop_shapes.cpp vectorize/mask_tests.cpp vectorize/masks.cpp vectorize/memory.cpp
  vectorize/merge_accesses.cpp vectorize/prefetch.cpp vectorize/replicate.cpp
  vectorize/slices.cpp vectorize/sparse_access.cpp
  vectorize/tile_order.cpp vectorize/transpose.cpp vectorize/vectorize.cpp vectorize/widen.cpp
  group/crossings.cpp group/group_loops.cpp group/pacing.cpp group/scratch.cpp group/sweep.cpp
  finish/entry.cpp finish/hide_products.cpp finish/lower.cpp finish/shuffle_chains.cpp
  finish/synchronization.cpp
  finish/hoisting.cpp finish/local_masks.cpp finish/long_blocks.cpp finish/widen_masks.cpp)
target_link_libraries(specfold_codegen_cpu PUBLIC specfold_llvm)

add_subdirectory(maths)
