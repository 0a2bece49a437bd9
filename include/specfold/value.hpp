#pragma once

#include "specfold/image.hpp"
#include "specfold/memory.hpp"
#include "specfold/reflection.hpp"

#include <concepts>
#include <span>
#include <type_traits>
#include <variant>

namespace specfold {

/// Fills a work-group pointer parameter with this many bytes of local memory.
struct Local {
  std::size_t bytes = 0;
};

/// An address whose extent is unknown. The caller keeps what it points to alive.
struct Pointer {
  const void* address = nullptr;
  /// The kernel may leave it unused, so a launch takes it even if the device cannot reach it.
  bool may_be_unreachable = false;
};

/// A kernel argument or the value of a constant. It is converted to the type that the module
/// declares, or refused: a number must fit, bytes must have the exact size, and a list gives the
/// scalar leaves of a vector or struct in order.
class Value {
public:
  using List = std::vector<Value>;
  using Held = std::variant<bool, std::int64_t, std::uint64_t, double, Bytes, Memory, Pointer,
                            Local, List, Image, Sampler>;

  // NOLINTBEGIN(*-explicit-constructor): arguments are written as plain values.
  template <std::same_as<bool> T> Value(T value) : held_(value) {}
  template <std::signed_integral T> Value(T value) : held_(std::int64_t{value}) {}
  template <std::unsigned_integral T>
    requires(!std::same_as<T, bool>)
  Value(T value) : held_(std::uint64_t{value}) {}
  template <std::floating_point T> Value(T value) : held_(static_cast<double>(value)) {}
  template <class T> Value(T* address) : held_(Pointer{address}) {}
  Value(std::nullptr_t) : held_(Pointer{}) {}
  Value(Pointer pointer) : held_(pointer) {}
  Value(Local local) : held_(local) {}
  Value(Memory memory) : held_(std::move(memory)) {}
  Value(Image image) : held_(std::move(image)) {}
  Value(Sampler sampler) : held_(sampler) {}
  Value(Bytes bytes) : held_(std::move(bytes)) {}
  Value(std::span<const std::byte> bytes) : held_(Bytes(bytes.begin(), bytes.end())) {}
  Value(List leaves) : held_(std::move(leaves)) {}

  /// Any other plain object travels as its bytes.
  template <class T>
    requires((std::is_class_v<T> || std::is_union_v<T> || std::is_enum_v<T>) &&
             !std::is_same_v<T, Value> && !std::is_convertible_v<T, std::span<const std::byte>> &&
             !std::is_convertible_v<T, std::string_view> && std::is_trivially_copyable_v<T> &&
             !requires(const T& wrapper) { wrapper.has_value(); })
  Value(const T& object)
      : Value(std::span<const std::byte>(std::as_bytes(std::span(&object, 1)))) {}
  // NOLINTEND(*-explicit-constructor)

  const Held& held() const noexcept { return held_; }

private:
  Held held_;
};

/// The bytes of `value` as a `layout`, with zeros for padding. Throws `errc::invalid`.
SPECFOLD_API Bytes to_bytes(const Value& value, const Layout& layout);

} // namespace specfold
