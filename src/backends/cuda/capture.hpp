#pragma once

// Another library may capture a stream into a CUDA graph. Commands are then recorded, not run, and
// asking the stream how far it has got would spoil the capture.

#include "backends/cuda/context.hpp"

namespace specfold::backend::cuda {

bool is_capturing(CUstream stream);

/// Knows the graph that one stream is being captured into. One thread at a time.
class Capture {
public:
  /// An object that the graph owns, as does each executable made from it.
  std::shared_ptr<const void> graph_life(Context& context, CUstream stream);

private:
  std::uint64_t id_ = 0;
  std::weak_ptr<const void> life_;
};

/// Makes later work on `waiting` wait for what `stream` has now. If that is being captured,
/// `waiting` joins the capture.
void order_streams(Context& context, CUstream stream, CUstream waiting);

} // namespace specfold::backend::cuda
