#include "backends/cuda/launcher.hpp"

#include "backends/cuda/tuning.hpp"

namespace specfold::backend::cuda {

Launcher::Graph::Graph(const KernelNode& launch) {
  const RelaxedCapture relaxed;
  const bool made =
      driver.cuGraphCreate(&graph_, 0) == Result::success &&
      driver.cuGraphAddKernelNode(&node_, graph_, nullptr, 0, &launch) == Result::success &&
      driver.cuGraphInstantiateWithFlags(&executable_, graph_, 0) == Result::success;
  if (!made) executable_ = nullptr;
}

Launcher::Graph::~Graph() {
  if (executable_ != nullptr) driver.cuGraphExecDestroy(executable_);
  if (graph_ != nullptr) driver.cuGraphDestroy(graph_);
}

bool Launcher::Graph::launch(const KernelNode& launch, CUstream stream) const {
  // Launches that are already queued keep their arguments.
  return executable_ != nullptr &&
         driver.cuGraphExecKernelNodeSetParams(executable_, node_, &launch) == Result::success &&
         driver.cuGraphLaunch(executable_, stream) == Result::success;
}

Launcher::Seat* Launcher::seat_of(const Destination& destination) {
  const std::scoped_lock lock(mutex_);
  Seat* vacant = nullptr;
  for (Seat& seat : seats_) {
    const std::shared_ptr<const Destination> holder = seat.holder.lock();
    if (holder.get() == &destination) return &seat;
    if (!holder && vacant == nullptr) vacant = &seat;
  }
  // A queue ends only after its commands have, so its graph can pass to another.
  if (vacant != nullptr) vacant->holder = destination.weak_from_this();
  return vacant;
}

Result Launcher::launch(const KernelNode& launch, const Destination& destination) {
  CUstream stream = destination.stream;
  Seat* seat = destination.takes_graphs ? seat_of(destination) : nullptr;
  if (seat != nullptr && !seat->graph && seat->plain_launches++ == tuning::launches_before_graph)
    seat->graph.emplace(launch);
  if (seat != nullptr && seat->graph && seat->graph->launch(launch, stream)) return Result::success;

  const auto& [function, grid, block, dynamic_bytes, parameters, extra] = launch;
  return driver.cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                               dynamic_bytes, stream, parameters, extra);
}

} // namespace specfold::backend::cuda
