#include "device_test.hpp"

#include <numeric>

namespace specfold::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using ByteList = std::vector<std::uint8_t>;

constexpr std::array kinds{MemoryKind::device, MemoryKind::shared, MemoryKind::host};

class Fills : public DeviceTest {
protected:
  /// Also checks the bytes on both sides.
  void check_fill(std::size_t length, std::size_t count, std::size_t offset,
                  MemoryKind kind = MemoryKind::device) const {
    ByteList pattern(length);
    std::iota(pattern.begin(), pattern.end(), 1);
    ByteList expected(offset, 0xee);
    for (std::size_t i = 0; i < count; ++i)
      expected.insert(expected.end(), pattern.begin(), pattern.end());
    expected.resize(expected.size() + 64, 0xee);

    const Memory memory = queue.allocate(expected.size(), kind);
    queue.fill(memory, std::uint8_t{0xee}, memory.size());
    queue.fill_bytes(memory.slice(offset, length * count), std::as_bytes(std::span(pattern)),
                     count);
    ASSERT_TRUE(download<std::uint8_t>(memory) == expected)
        << count << " patterns of " << length << " bytes at offset " << offset;
  }
};

INSTANTIATE_TEST_SUITE_P(, Fills, testing::ValuesIn(chosen_devices()), device_label);

TEST_P(Fills, TakeAnyPatternLength) {
  std::vector<std::size_t> lengths(33);
  std::iota(lengths.begin(), lengths.end(), 1);
  lengths.insert(lengths.end(), {127, 128, 129, 5000});
  for (const MemoryKind kind : kinds)
    for (const std::size_t length : lengths)
      for (const std::size_t count : {0, 1, 2, 1001}) check_fill(length, count, 0, kind);
}

TEST_P(Fills, StartAtAnyOffset) {
  for (std::size_t length = 1; length <= 128; length *= 2)
    for (std::size_t offset = 0; offset < length; ++offset) check_fill(length, 67, offset);
}

TEST_P(Fills, StayInPhaseWhenTheyOutgrowTheCache) {
  check_fill(16, 2'000'001, 5);
  check_fill(129, 250'001, 63);
}

TEST_P(Fills, PastTheEndAreRefused) {
  const Memory memory = zeros(4);
  EXPECT_THAT([&] { queue.fill(memory, 1, 5); }, fails(errc::invalid, "past the end"));
  EXPECT_THAT([&] { queue.fill(memory, 1, (SIZE_MAX / 4) + 2); },
              fails(errc::invalid, "past the end"));
  EXPECT_THAT([&] { queue.fill_bytes(memory, {}, 1); }, fails(errc::invalid, "empty"));
  queue.fill(memory, 9, 3);
  EXPECT_THAT(download<int>(memory), ElementsAre(9, 9, 9, 0));
}

SPECFOLD_DEVICE_SUITE(Allocations);

TEST_P(Allocations, AreAligned) {
  for (const MemoryKind kind : kinds) {
    for (const std::size_t bytes : {0, 1, 40'000, 3'000'000}) {
      const Memory memory = queue.allocate(bytes, kind);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory.data()) % 128, 0);
      EXPECT_EQ(memory.size(), bytes);
      EXPECT_EQ(memory.kind(), kind);
    }
  }
}

TEST_P(Allocations, SharedAndHostAreReachedFromBothSides) {
  for (const MemoryKind kind : {MemoryKind::shared, MemoryKind::host}) {
    const Memory memory = queue.allocate(100 * sizeof(int), kind);
    const std::span values(static_cast<int*>(memory.data()), 100);
    std::ranges::fill(values, 2);
    queue.launch(kernel("add"), {{100}}, memory, 3).wait();
    EXPECT_THAT(std::vector(values.begin(), values.end()), Each(5));
  }
}

TEST_P(Allocations, DetachedLiveUntilFreedAndHandlesOutliveThat) {
  void* start = Memory(device, 16, MemoryKind::device, 4096).detach();
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(start) % 4096, 0);
  const Memory found = Memory::find(start).value_or(zeros(1));
  EXPECT_EQ(found.size(), 16);
  EXPECT_THAT([&] { Memory::wrap(device, start, 8).detach(); }, fails(errc::invalid, "borrowed"));
  EXPECT_THAT([&] { Memory::wrap(device, start, 17); }, fails(errc::invalid, "17 bytes"));
  Memory::free(start);
  EXPECT_FALSE(Memory::find(start));
  EXPECT_THAT([&] { Memory::free(start); }, fails(errc::invalid, "no allocation"));
  queue.fill(found, 3, 4);
  EXPECT_THAT(download<int>(found), Each(3));
}

TEST_P(Allocations, TooLargeAreErrors) {
  EXPECT_THAT([&] { queue.allocate(SIZE_MAX); }, fails(errc::memory_allocation, device.info().id));
}

TEST_P(Allocations, CopiesAreChecked) {
  const Memory memory = upload<int>({1, 2, 3, 4});
  EXPECT_THAT([&] { queue.copy(memory, zeros(3)); }, fails(errc::invalid, "the source has 12"));
  EXPECT_THAT([&] { queue.copy(memory.slice(0, 8), memory.slice(4, 8)); },
              fails(errc::invalid, "overlap"));
  EXPECT_THAT([&] { memory.slice(8, SIZE_MAX); }, fails(errc::invalid, "past the end"));
  queue.copy(memory.slice(0, 8), memory.slice(8, 8));
  EXPECT_THAT(download<int>(memory), ElementsAre(3, 4, 3, 4));
}

TEST_P(Allocations, LargeCopiesAreExact) {
  std::vector<int> values(4'000'003);
  std::iota(values.begin(), values.end(), 0);
  EXPECT_TRUE(download<int>(upload(values)) == values);
}

TEST_P(Allocations, ReadOnlyAreNotWritten) {
  const Memory memory = zeros(1);
  const Memory view = Memory::wrap(device, memory.data(), 4, {}, MemoryAccess::read_only);
  EXPECT_THAT([&] { queue.fill(view, 1, 1); }, fails(errc::invalid, "read-only"));
  EXPECT_THAT([&] { queue.launch(kernel("add"), {{1}}, view, 1); },
              fails(errc::kernel_argument, "read-only"));
  const Memory out = zeros(1);
  queue.launch(kernel("reread"), {{1}}, out, view);
  EXPECT_THAT(download<int>(out), ElementsAre(1));
}

} // namespace
} // namespace specfold::test
