#pragma once

#include "api/opencl/error.hpp"

#include <cstring>
#include <ranges>
#include <type_traits>
#include <vector>

namespace specfold::icd {

/// The bytes with which a query gives a number, a handle, a list or a string.
template <class T> std::span<const std::byte> bytes_of(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::as_bytes(std::span(value.c_str(), value.size() + 1));
  } else if constexpr (std::ranges::contiguous_range<T>) {
    return std::as_bytes(std::span(value));
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>);
    return std::as_bytes(std::span(&value, 1));
  }
}

/// The last three parameters of every `clGet*Info`.
struct Reply {
  std::size_t room;
  void* value;
  std::size_t* size;

  template <class T> void operator()(const T& answer) const {
    const std::span<const std::byte> bytes = bytes_of(answer);
    reserve(bytes.size());
    if (value != nullptr && !bytes.empty()) std::memcpy(value, bytes.data(), bytes.size());
  }

  /// For an answer that the caller writes.
  void reserve(std::size_t bytes) const {
    require(value == nullptr || room >= bytes, CL_INVALID_VALUE,
            "the answer has {} bytes, but there is room for {}", bytes, room);
    if (size != nullptr) *size = bytes;
  }
};

[[noreturn]] inline void refuse_query(cl_uint name) {
  refuse(CL_INVALID_VALUE, "the query {:#x} is unknown, or belongs to an absent feature", name);
}

constexpr cl_bool truth(bool value) { return value ? CL_TRUE : CL_FALSE; }

/// A row in a table of answers that never change.
struct Fact {
  template <class T>
  Fact(cl_uint name, const T& answer)
      : name(name), bytes(bytes_of(answer).begin(), bytes_of(answer).end()) {}

  cl_uint name;
  std::vector<std::byte> bytes;
};

using Facts = std::vector<Fact>;

inline void reply_from(const Facts& facts, cl_uint name, const Reply& reply) {
  for (const Fact& fact : facts)
    if (fact.name == name) return reply(fact.bytes);
  refuse_query(name);
}

} // namespace specfold::icd
