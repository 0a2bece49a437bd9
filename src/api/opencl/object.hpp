#pragma once

// Handles and their counts of references.
//
// A handle is the address of a slot in a table that is never freed. So any address can be checked
// without being read, and a loader can still dispatch through a handle that has been released.

#include "api/opencl/error.hpp"

#include <atomic>
#include <utility>

namespace specfold::icd {

/// It lives while the application or another object refers to it.
class Object {
public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  /// Null unless `handle` is that of a living object. Takes no lock.
  static Object* at(const void* handle) noexcept;

  /// The code for a wrong handle of its type, which also tells the types apart.
  cl_int kind() const noexcept { return kind_; }
  /// The context that hears of errors in calls on this object.
  virtual const Context* listener() const noexcept { return nullptr; }

  /// The application's references.
  void retain() noexcept;
  void release();
  cl_uint reference_count() const noexcept { return retained_.load(std::memory_order_relaxed); }

  /// The driver's own; see `Ref`.
  void hold() noexcept { held_.fetch_add(1, std::memory_order_relaxed); }
  void drop() noexcept;

protected:
  explicit Object(cl_int kind);
  virtual ~Object();

  void* slot() const noexcept { return slot_; }

private:
  void* slot_;
  const cl_int kind_;
  std::atomic<cl_uint> retained_ = 0;
  std::atomic<cl_uint> held_ = 0; ///< Includes `retained_`.
};

template <class Self, class HandleType, cl_int wrong_handle> class ObjectOf : public Object {
public:
  using Handle = HandleType;

  static Self* find(Handle handle) noexcept {
    Object* object = at(handle);
    return object != nullptr && object->kind() == wrong_handle ? static_cast<Self*>(object)
                                                               : nullptr;
  }

  static Self& from(Handle handle, cl_int code = wrong_handle) {
    Self* self = find(handle);
    require(self != nullptr, code, "{} is not a {}, or has been released",
            static_cast<const void*>(handle), Self::noun);
    return *self;
  }

  Handle handle() const noexcept { return static_cast<Handle>(slot()); }

  /// The handle, with a reference for the application.
  Handle publish() noexcept {
    retain();
    return handle();
  }

private:
  friend Self;
  ObjectOf() : Object(wrong_handle) {}
};

/// Keeps an object alive, unseen by the application.
template <class T> class Ref {
public:
  Ref() = default;
  // NOLINTNEXTLINE(*-explicit-constructor): it stands in for a reference.
  Ref(T& object) noexcept : object_(&object) { object.hold(); }
  Ref(const Ref& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) object_->hold();
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->drop();
  }

  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  auto handle() const noexcept { return object_ != nullptr ? object_->handle() : nullptr; }

private:
  T* object_ = nullptr;
};

template <class T, class... Arguments> Ref<T> make(Arguments&&... arguments) {
  return *new T(std::forward<Arguments>(arguments)...);
}

/// The bodies of `clRetain*` and `clRelease*`.
template <class T> void retain(T& object) { object.retain(); }
template <class T> void release(T& object) { object.release(); }

} // namespace specfold::icd
