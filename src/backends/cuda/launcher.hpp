#pragma once

#include "backends/cuda/context.hpp"

#include <optional>

namespace specfold::backend::cuda {

/// Where launches go. A queue holds the only lasting reference, and uses it from one thread at a
/// time.
struct Destination : std::enable_shared_from_this<Destination> {
  Destination(CUstream stream, bool takes_graphs) : stream(stream), takes_graphs(takes_graphs) {}

  CUstream stream;
  bool takes_graphs; ///< Not while the stream is being captured into someone else's.
};

/// Timed events to record just before and after a launch. Either may be null.
struct Bracket {
  CUevent start = nullptr;
  CUevent end = nullptr;
};

/// Launches one function. The driver takes half as long to update and launch a graph of one node as
/// to launch the function itself, so a queue that keeps coming back gets such a graph.
/// A timed launch gets one at once, with its events: on their own, an idle GPU would record the
/// first while the host is still submitting the kernel.
/// Safe from any thread, with the context current.
class Launcher {
public:
  Result launch(const KernelNode& launch, const Destination& destination, const Bracket& bracket);

private:
  class Graph {
  public:
    /// The bracket has both events or neither, here and in each launch alike.
    Graph(const KernelNode& launch, const Bracket& bracket);
    ~Graph();
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;

    /// False if the driver refuses, in which case nothing is launched.
    bool launch(const KernelNode& launch, const Bracket& bracket, CUstream stream) const;

  private:
    CUgraph graph_ = nullptr;
    CUgraphNode start_ = nullptr;
    CUgraphNode node_ = nullptr;
    CUgraphNode end_ = nullptr;
    CUgraphExec executable_ = nullptr;
  };

  /// The launches of a graph follow one another even across streams, so queues cannot share one.
  struct Seat {
    std::weak_ptr<const Destination> holder;
    unsigned plain_launches = 0;
    std::optional<Graph> graph;
    std::optional<Graph> timed_graph;
  };

  Seat* seat_of(const Destination& destination);
  const Graph* graph_for(const KernelNode& launch, const Destination& destination,
                         const Bracket& bracket);

  ForkSafeMutex mutex_;
  std::array<Seat, 4> seats_; ///< Few, since a graph takes about 110 KiB of device memory.
};

} // namespace specfold::backend::cuda
