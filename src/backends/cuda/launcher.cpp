#include "backends/cuda/launcher.hpp"

#include "backends/cuda/tuning.hpp"

namespace specfold::backend::cuda {

Launcher::Graph::Graph(const KernelNode& launch, const Bracket& bracket) {
  const RelaxedCapture relaxed;
  const bool timed = bracket.start != nullptr;
  const bool made =
      driver.cuGraphCreate(&graph_, 0) == Result::success &&
      (!timed || driver.cuGraphAddEventRecordNode(&start_, graph_, nullptr, 0, bracket.start) ==
                     Result::success) &&
      driver.cuGraphAddKernelNode(&node_, graph_, timed ? &start_ : nullptr, timed ? 1 : 0,
                                  &launch) == Result::success &&
      (!timed || driver.cuGraphAddEventRecordNode(&end_, graph_, &node_, 1, bracket.end) ==
                     Result::success) &&
      driver.cuGraphInstantiateWithFlags(&executable_, graph_, 0) == Result::success;
  if (!made) executable_ = nullptr;
}

Launcher::Graph::~Graph() {
  if (executable_ != nullptr) driver.cuGraphExecDestroy(executable_);
  if (graph_ != nullptr) driver.cuGraphDestroy(graph_);
}

bool Launcher::Graph::launch(const KernelNode& launch, const Bracket& bracket,
                             CUstream stream) const {
  const auto set = [&](CUgraphNode node, CUevent event) {
    return node == nullptr ||
           driver.cuGraphExecEventRecordNodeSetEvent(executable_, node, event) == Result::success;
  };
  // Launches that are already queued keep their arguments.
  return executable_ != nullptr && set(start_, bracket.start) && set(end_, bracket.end) &&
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

const Launcher::Graph* Launcher::graph_for(const KernelNode& launch, const Destination& destination,
                                           const Bracket& bracket) {
  const bool timed = bracket.start != nullptr;
  if (!destination.takes_graphs || timed != (bracket.end != nullptr)) return nullptr;
  Seat* seat = seat_of(destination);
  if (seat == nullptr) return nullptr;
  std::optional<Graph>& graph = timed ? seat->timed_graph : seat->graph;
  if (!graph && (timed || seat->plain_launches++ == tuning::launches_before_graph))
    graph.emplace(launch, bracket);
  return graph ? &*graph : nullptr;
}

Result Launcher::launch(const KernelNode& launch, const Destination& destination,
                        const Bracket& bracket) {
  CUstream stream = destination.stream;
  if (const Graph* graph = graph_for(launch, destination, bracket);
      graph != nullptr && graph->launch(launch, bracket, stream))
    return Result::success;

  const auto record = [&](CUevent event) {
    return event != nullptr ? driver.cuEventRecord(event, stream) : Result::success;
  };
  const auto& [function, grid, block, dynamic_bytes, parameters, extra] = launch;
  Result result = record(bracket.start);
  if (result == Result::success)
    result = driver.cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1],
                                   block[2], dynamic_bytes, stream, parameters, extra);
  return result == Result::success ? record(bracket.end) : result;
}

} // namespace specfold::backend::cuda
