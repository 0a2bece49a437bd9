#pragma once

#include "backends/commands.hpp"

#include <mutex>

namespace specfold::runtime {

/// A back end's event, with something to do once it has ended. That happens when its failure is
/// first asked for, which every wait does before it returns.
class WatchedEvent : public backend::Event {
public:
  explicit WatchedEvent(backend::EventPtr inner) : inner_(std::move(inner)) {}

  const backend::EventPtr& inner() const { return inner_; }

  bool wait(backend::Timeout timeout) override { return inner_->wait(timeout); }
  bool known_ended() const noexcept override { return inner_->known_ended(); }
  bool started() override { return inner_->started(); }
  void notify(std::function<void()> listener) override { inner_->notify(std::move(listener)); }
  void notify_start(std::function<void()> listener) override {
    inner_->notify_start(std::move(listener));
  }
  EventTimes times() override { return inner_->times(); }
  void single_out() override { inner_->single_out(); }
  std::shared_ptr<const void> recording() const override { return inner_->recording(); }

  std::exception_ptr failure() final {
    std::call_once(concluded_, [&] { failure_ = conclude(inner_->failure()); });
    return failure_;
  }

private:
  /// Gives the command's failure.
  virtual std::exception_ptr conclude(std::exception_ptr inner_failure) = 0;

  const backend::EventPtr inner_;
  std::once_flag concluded_;
  std::exception_ptr failure_;
};

} // namespace specfold::runtime
