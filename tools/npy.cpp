#include "npy.hpp"

#include "support/fail.hpp"
#include "support/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace specfold::tools {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

struct Dtype {
  std::string_view name;
  std::string_view code;
  ScalarType element;
  std::size_t size;
};

constexpr auto dtypes = std::to_array<Dtype>({
    {"bool", "b1", ScalarType::boolean, 1},
    {"int8", "i1", ScalarType::i8, 1},
    {"uint8", "u1", ScalarType::i8, 1},
    {"int16", "i2", ScalarType::i16, 2},
    {"uint16", "u2", ScalarType::i16, 2},
    {"int32", "i4", ScalarType::i32, 4},
    {"uint32", "u4", ScalarType::i32, 4},
    {"int64", "i8", ScalarType::i64, 8},
    {"uint64", "u8", ScalarType::i64, 8},
    {"float16", "f2", ScalarType::f16, 2},
    {"float32", "f4", ScalarType::f32, 4},
    {"float64", "f8", ScalarType::f64, 8},
    {"complex64", "c8", ScalarType::f32, 8},
    {"complex128", "c16", ScalarType::f64, 16},
});

/// `quoted` is as in `'<f4'`.
const Dtype* find_dtype(std::string_view quoted) {
  if (quoted.size() < 4) return nullptr;
  const auto* found = std::ranges::find(dtypes, quoted.substr(2, quoted.size() - 3), &Dtype::code);
  return found == dtypes.end() ? nullptr : found;
}

std::size_t checked_product(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > std::size_t{1} << 56)
    fail(errc::invalid, "the array is too large");
  return product;
}

std::size_t byte_size(std::size_t item_size, std::span<const std::size_t> shape) {
  for (const std::size_t extent : shape) item_size = checked_product(item_size, extent);
  return item_size;
}

/// Reads the Python literal that a header is.
class HeaderReader {
public:
  explicit HeaderReader(std::string_view text) : rest_(text) {}

  void read(NpyArray& array) {
    bool fortran_order = false;
    bool has_shape = false;
    expect("{");
    for_each_until("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        skip_spaces();
        const std::string_view start = rest_;
        item_size = dtype(0);
        array.dtype = start.substr(0, start.size() - rest_.size());
      } else if (key == "shape") {
        array.shape = shape();
        has_shape = true;
      } else if (key == "fortran_order") {
        fortran_order = take("True");
        if (!fortran_order) expect("False");
      } else {
        fail(errc::invalid, "the header has an unknown key");
      }
    });
    if (array.dtype.empty() || !has_shape) fail(errc::invalid, "the header lacks a dtype or shape");
    if (fortran_order && std::ranges::count_if(array.shape, [](auto n) { return n > 1; }) > 1)
      fail(errc::invalid, "the array is in Fortran order; save numpy.ascontiguousarray of it");
  }

  std::size_t item_size = 0;

private:
  /// Returns its size.
  std::size_t dtype(unsigned depth) {
    constexpr unsigned deepest = 32;
    if (depth > deepest) fail(errc::invalid, "the dtype is nested too deeply");
    if (!take("[")) return scalar_size(string(), depth);
    std::size_t size = 0;
    for_each_until("]", [&] {
      expect("(");
      string();
      expect(",");
      std::size_t field = dtype(depth + 1);
      if (take(",")) field = byte_size(field, shape());
      expect(")");
      size = checked_product(size + field, 1);
    });
    return size;
  }

  static std::size_t scalar_size(std::string_view code, unsigned depth) {
    if (code.starts_with('>') && depth > 0) fail(errc::invalid, "a field is big-endian");
    if (code.starts_with("|V")) return checked_product(HeaderReader(code.substr(2)).number(), 1);
    const Dtype* known = find_dtype(fmt::format("'{}'", code));
    if (!known) fail(errc::invalid, "the array holds something other than numbers");
    return known->size;
  }

  std::vector<std::size_t> shape() {
    std::vector<std::size_t> extents;
    expect("(");
    for_each_until(")", [&] { extents.push_back(number()); });
    return extents;
  }

  template <class Read> void for_each_until(std::string_view end, Read read_one) {
    while (!take(end)) {
      read_one();
      if (!take(",")) return expect(end);
    }
  }

  std::size_t number() {
    skip_spaces();
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc{}) fail(errc::invalid, "the header is malformed: expected a number");
    rest_ = {end, rest_.end()};
    take("L"); // As Python 2 wrote them.
    return value;
  }

  std::string_view string() {
    const std::string_view quote = take("\"") ? "\"" : (expect("'"), "'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(errc::invalid, "the header is malformed: expected {}", token);
  }

  std::string_view rest_;
};

void make_little_endian(NpyArray& array) {
  if (!array.element() || array.dtype[1] != '>') return;
  array.dtype[1] = '<';
  const std::size_t size = size_of(*array.element());
  for (std::size_t at = 0; at < array.data.size(); at += size)
    std::ranges::reverse(std::span(array.data).subspan(at, size));
}

} // namespace

std::optional<ScalarType> NpyArray::element() const {
  const Dtype* known = dtype.starts_with('[') ? nullptr : find_dtype(dtype);
  return known ? std::optional(known->element) : std::nullopt;
}

NpyArray parse_npy(std::span<const std::byte> file) {
  constexpr std::size_t length_at = npy_magic.size() + 2;
  std::uint32_t length = 0;
  if (!as_text(file).starts_with(npy_magic) || file.size() < length_at + sizeof length)
    fail(errc::invalid, "not a .npy file");
  const auto version = std::to_integer<int>(file[npy_magic.size()]);
  if (version < 1 || version > 3) fail(errc::invalid, ".npy version {} is not known", version);
  const std::size_t length_size = version == 1 ? 2 : 4;
  std::memcpy(&length, &file[length_at], length_size);
  file = file.subspan(length_at + length_size);
  if (length > file.size()) fail(errc::invalid, "the file is truncated inside its header");

  NpyArray array;
  HeaderReader header(as_text(file.first(length)));
  header.read(array);
  file = file.subspan(length);
  if (const std::size_t size = byte_size(header.item_size, array.shape); size != file.size())
    fail(errc::invalid, "the header describes {} bytes of data, but {} follow", size, file.size());
  array.data.assign(file.begin(), file.end());
  make_little_endian(array);
  return array;
}

Bytes serialize_npy(const NpyArray& array) {
  std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}", array.dtype,
                  fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  // Version 3 is for long headers and for field names in UTF-8; every reader knows version 1.
  const bool is_simple = array.element() && header.size() < 60000;
  const std::size_t length_size = is_simple ? 2 : 4;
  constexpr std::size_t alignment = 64;
  header.append(alignment - 1 - ((npy_magic.size() + 2 + length_size + header.size()) % alignment),
                ' ');
  header += '\n';

  std::string start = std::string(npy_magic) + (is_simple ? '\1' : '\3') + '\0';
  for (std::size_t byte = 0; byte < length_size; ++byte)
    start += static_cast<char>(header.size() >> (8 * byte));
  start += header;
  Bytes file(as_bytes(start).begin(), as_bytes(start).end());
  file.insert(file.end(), array.data.begin(), array.data.end());
  return file;
}

NpyArray zeros(std::string_view dtype, std::vector<std::size_t> shape) {
  const auto* known = std::ranges::find(dtypes, dtype, &Dtype::name);
  if (known == dtypes.end())
    fail(errc::invalid, "'{}' is not a dtype such as float32, int64 or uint8", dtype);
  Bytes data(byte_size(known->size, shape));
  return {fmt::format("'{}{}'", known->size == 1 ? '|' : '<', known->code), std::move(shape),
          std::move(data)};
}

} // namespace specfold::tools
