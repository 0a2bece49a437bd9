#pragma once

#include "device_test.hpp"

#include <atomic>

namespace specfold::test {

/// Holds a queue back until it is opened, or destroyed.
class Gate {
public:
  explicit Gate(const Queue& queue) : flag_(queue.allocate(sizeof(int), MemoryKind::host)) {
    set(0);
    event = queue.launch(kernels().build(queue.device()).get_kernel("gate"), {{1}}, flag_);
  }
  ~Gate() { open(); }

  void open() { set(1); }

  Event event;

private:
  void set(int value) { std::atomic_ref(*static_cast<int*>(flag_.data())) = value; }

  Memory flag_;
};

} // namespace specfold::test
