#include "backends/cuda/capture.hpp"

namespace specfold::backend::cuda {

bool is_capturing(CUstream stream) {
  int status = capture_status_none;
  // The legacy stream is out of bounds while any stream that it would wait for is captured.
  return driver.cuStreamIsCapturing(stream, &status) == Result::capture_implicit ||
         status != capture_status_none;
}

std::shared_ptr<const void> Capture::graph_life(Context& context, CUstream stream) {
  constexpr std::string_view action = "add to a captured graph";
  int status = 0;
  std::uint64_t id = 0;
  CUgraph graph = nullptr;
  context.check(driver.cuStreamGetCaptureInfo(stream, &status, &id, &graph, nullptr, nullptr),
                action);
  if (auto known = life_.lock(); known && id == id_) return known;

  using Life = std::shared_ptr<const void>;
  const Life life = std::make_shared<const std::uint64_t>(id);
  auto owned = std::make_unique<Life>(life);
  CUuserObject object = nullptr;
  const auto destroy = [](void* address) { delete static_cast<Life*>(address); };
  context.check(driver.cuUserObjectCreate(&object, owned.get(), destroy, 1, destroy_without_sync),
                action);
  std::ignore = owned.release(); // NOLINT(bugprone-unused-return-value)
  context.check(driver.cuGraphRetainUserObject(graph, object, 1, move_user_object), action);
  id_ = id;
  life_ = life;
  return life;
}

void order_streams(Context& context, CUstream stream, CUstream waiting) {
  if (stream == waiting) return;
  const Marker marker = context.record(stream);
  context.check(driver.cuStreamWaitEvent(waiting, marker.get(), 0), "make a stream wait");
}

} // namespace specfold::backend::cuda
