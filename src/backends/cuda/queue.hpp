#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/clock.hpp"
#include "backends/cuda/fill.hpp"
#include "backends/cuda/watcher.hpp"

namespace specfold::backend::cuda {

/// What the queues of one GPU share.
struct Gpu {
  Gpu(int device, const DeviceInfo& info, bool has_quick_graphs)
      : ordinal(info.index), has_quick_graphs(has_quick_graphs), context(device, info.id),
        memory(context, info.global_memory_bytes), filler(context, memory), clock(context) {}

  const unsigned ordinal;
  const bool has_quick_graphs;
  Context context;
  MemoryPool memory;
  Filler filler;
  DeviceClock clock;
  Watcher watcher;
};

std::unique_ptr<Queue> make_queue(Gpu& gpu, const QueueOptions& options);

} // namespace specfold::backend::cuda
