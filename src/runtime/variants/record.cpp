#include "runtime/variants/record.hpp"

#include "cache/disk.hpp"

#include <cstring>

namespace specfold::runtime {
namespace {

cache::Key key_of_record(const cache::Key& code) {
  return cache::KeyBuilder().text("variants").value(code).finish();
}

// An entry is only read by the build that wrote it, and has a checksum, so plain bytes will do.

class RecordWriter {
public:
  template <class T> void write(const T& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    written.insert(written.end(), bytes.begin(), bytes.end());
  }

  template <class T> void write(const std::vector<T>& values) {
    write(values.size());
    for (const T& value : values) write(value);
  }

  void write(const codegen::Variant& variant) {
    write(variant.knobs);
    write(variant.scalars);
    write(variant.global_size);
  }

  Bytes written;
};

class RecordReader {
public:
  explicit RecordReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class T> void read(T& value) {
    if (rest_.size() < sizeof value) return;
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_ = rest_.subspan(sizeof value);
  }

  template <class T> void read(std::vector<T>& values) {
    std::size_t count = 0;
    read(count);
    values.resize(std::min(count, rest_.size()));
    for (T& value : values) read(value);
  }

  void read(codegen::Variant& variant) {
    read(variant.knobs);
    read(variant.scalars);
    read(variant.global_size);
  }

private:
  std::span<const std::byte> rest_;
};

} // namespace

SearchRecord SearchRecord::load(const cache::Key& code) {
  SearchRecord record;
  if (const std::optional<Bytes> stored = cache::find(key_of_record(code))) {
    RecordReader reader(*stored);
    reader.read(record.winners);
    reader.read(record.tried);
  }
  return record;
}

void SearchRecord::store(const cache::Key& code) const {
  RecordWriter writer;
  writer.write(winners);
  writer.write(tried);
  cache::store(key_of_record(code), writer.written);
}

} // namespace specfold::runtime
