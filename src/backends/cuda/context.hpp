#pragma once

#include "backends/cuda/driver.hpp"
#include "specfold/error.hpp"
#include "support/fork.hpp"

#include <array>
#include <atomic>
#include <memory>
#include <vector>

namespace specfold::backend::cuda {

/// Goes back to its context's pool, with no call to the driver.
using Marker = std::shared_ptr<CUevent_st>;

/// While this lives, allocations and queries do not spoil a capture that another library has begun.
class RelaxedCapture {
public:
  RelaxedCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

private:
  int mode_ = capture_mode_relaxed;
};

/// A GPU's primary context, which is the one that PyTorch and CuPy use. It is started on first use
/// and never released. Safe from any thread.
class Context {
public:
  Context(int device, std::string id) : device_(device), id_(std::move(id)) {}

  /// Makes the context current on this thread, and then puts back the one that was. This alone is
  /// enough for putting work on a stream.
  class Current {
  public:
    explicit Current(Context& context);
    ~Current();
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;

  private:
    bool pushed_ = false;
  };

  /// For all other calls to the driver.
  class Scope {
  public:
    explicit Scope(Context& context) : current_(context) {}

  private:
    Current current_;
    RelaxedCapture relaxed_;
  };

  CUcontext handle();
  const std::string& id() const { return id_; }

  /// Throws "cannot ACTION on cuda:0: ...", unless `result` tells of a kernel's fault.
  void check(Result result, std::string_view action, errc code = errc::runtime) {
    if (result != Result::success) raise(result, action, code);
  }

  /// One that has yet to be recorded.
  Marker marker(bool timed);
  void record(const Marker& marker, CUstream stream);
  Marker record(CUstream stream, bool timed = false);

  // The driver does not say which kernel faulted, so we keep the names of those that may have.
  void suspect(const void* owner, std::uint64_t serial, const std::string& kernel);
  void acquit(const void* owner, std::uint64_t through);
  bool may_be_running_kernels();

  /// How many streams wait for the host. Until none does, waiting for the device might never end.
  std::atomic<unsigned> closed_gates;

private:
  struct Suspect {
    const void* owner;
    std::uint64_t serial;
    std::string kernel;
  };

  [[noreturn]] void raise(Result result, std::string_view action, errc code);

  const int device_;
  const std::string id_;
  std::atomic<CUcontext> handle_ = nullptr;

  ForkSafeMutex mutex_;
  std::array<std::vector<CUevent>, 2> spare_events_; ///< Untimed, then timed.
  std::vector<Suspect> suspects_;
  std::string fault_;
};

} // namespace specfold::backend::cuda
