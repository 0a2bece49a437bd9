#include "backends/cuda/fill.hpp"

#include "support/arithmetic.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace specfold::backend::cuda {
namespace {

constexpr unsigned threads_per_block = 256;
constexpr unsigned vectors_per_block = 1024;
/// Stores that straddle cache lines cost a tenth of the bandwidth.
constexpr unsigned bytes_per_warp = 512;

/// The shortest prefix that `pattern` repeats, among the lengths that have a faster path.
std::span<const std::byte> shortest_period(std::span<const std::byte> pattern) {
  for (const std::size_t length : {1, 2, 4, 8, 16})
    if (pattern.size() % length == 0 &&
        std::equal(pattern.begin() + length, pattern.end(), pattern.begin()))
      return pattern.first(length);
  return pattern;
}

void tile(std::span<std::byte> to, std::span<const std::byte> pattern) {
  for (std::size_t done = 0; done < to.size(); done += pattern.size())
    std::memcpy(&to[done], pattern.data(), std::min(pattern.size(), to.size() - done));
}

} // namespace

// Writes `count` vectors of 16 bytes, 1024 to a block. With a period of zero each is `value`;
// otherwise they continue the `period` vectors that lie just before `to`.
const std::string_view Filler::ptx = R"(
.version 6.3
.target sm_70
.address_size 64

.visible .entry specfold_fill(.param .u64 to, .param .u64 count, .param .u32 period,
                              .param .align 16 .b8 value[16])
.reqntid 256
{
  .reg .pred %constant, %more;
  .reg .u32 %block, %thread, %period, %phase;
  .reg .u64 %to, %index, %end, %wide, %address, %table, %low, %high;

  ld.param.u64 %to, [to];
  cvta.to.global.u64 %to, %to;
  ld.param.u32 %period, [period];
  ld.param.v2.u64 {%low, %high}, [value];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mul.wide.u32 %index, %block, 1024;
  add.u64 %wide, %index, 1024;
  ld.param.u64 %end, [count];
  min.u64 %end, %end, %wide;
  cvt.u64.u32 %wide, %thread;
  add.u64 %index, %index, %wide;
  setp.lt.u64 %more, %index, %end;
  @!%more ret;

  setp.eq.u32 %constant, %period, 0;
  @%constant bra store;
  cvt.u64.u32 %wide, %period;
  mad.lo.s64 %table, %wide, -16, %to;
  rem.u64 %wide, %index, %wide;
  cvt.u32.u64 %phase, %wide;
load:
  mad.wide.u32 %address, %phase, 16, %table;
  ld.global.nc.v2.u64 {%low, %high}, [%address];
  add.u32 %phase, %phase, 256;
  rem.u32 %phase, %phase, %period;
store:
  mad.lo.u64 %address, %index, 16, %to;
  st.global.v2.u64 [%address], {%low, %high};
  add.u64 %index, %index, 256;
  setp.lt.u64 %more, %index, %end;
  @!%more ret;
  @%constant bra store;
  bra load;
}
)";

std::shared_ptr<void> Filler::fill(std::byte* to, std::size_t bytes,
                                   std::span<const std::byte> pattern, CUstream stream) {
  constexpr std::size_t width = sizeof(Vector);
  pattern = shortest_period(pattern);
  if (try_memset(to, bytes, pattern, stream)) return nullptr;

  const auto address = reinterpret_cast<std::uintptr_t>(to);
  const std::size_t period = std::lcm(pattern.size(), width);
  if (period == width && address % width == 0 && bytes % width == 0) {
    Vector value{};
    tile(value, pattern);
    repeat(to, bytes / width, 0, value, stream);
    return nullptr;
  }

  // Copies supply the unaligned ends and the first period, and the kernel all that lies between.
  const std::size_t start = std::min(bytes, round_up(address + period, bytes_per_warp) - address);
  const std::shared_ptr<std::byte> staging = memory_.pinned(start);
  tile({staging.get(), start}, pattern);
  const auto copy = [&](std::size_t position, std::size_t source, std::size_t size) {
    context_.check(driver.cuMemcpyAsync(to + position, staging.get() + source, size, stream),
                   "fill memory");
  };
  const std::size_t count = (bytes - start) / width;
  const std::size_t tail = (bytes - start) % width;
  copy(0, 0, start);
  if (count != 0) repeat(to + start, count, period / width, {}, stream);
  if (tail != 0) copy(bytes - tail, start - period + (count * width % period), tail);
  return staging;
}

bool Filler::try_memset(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern,
                        CUstream stream) {
  const auto attempt = [&]<class Word>(Result (*set)(void*, Word, std::size_t, CUstream)) {
    if (pattern.size() != sizeof(Word) || reinterpret_cast<std::uintptr_t>(to) % sizeof(Word) != 0)
      return false;
    Word word = 0;
    std::memcpy(&word, pattern.data(), sizeof word);
    context_.check(set(to, word, bytes / sizeof word, stream), "fill memory");
    return true;
  };
  return attempt(driver.cuMemsetD8Async) || attempt(driver.cuMemsetD16Async) ||
         attempt(driver.cuMemsetD32Async);
}

void Filler::repeat(std::byte* to, std::uint64_t count, std::uint32_t period, Vector value,
                    CUstream stream) {
  std::array<void*, 4> parameters{static_cast<void*>(&to), &count, &period, &value};
  context_.check(driver.cuLaunchKernel(kernel(), divide_rounding_up(count, vectors_per_block), 1, 1,
                                       threads_per_block, 1, 1, 0, stream, parameters.data(),
                                       nullptr),
                 "fill memory");
}

CUfunction Filler::kernel() {
  const std::scoped_lock lock(mutex_);
  if (kernel_ == nullptr) {
    CUmodule module = nullptr;
    context_.check(
        driver.cuModuleLoadDataEx(&module, std::string(ptx).c_str(), 0, nullptr, nullptr),
        "load the fill kernel");
    context_.check(driver.cuModuleGetFunction(&kernel_, module, "specfold_fill"),
                   "load the fill kernel");
  }
  return kernel_;
}

} // namespace specfold::backend::cuda
