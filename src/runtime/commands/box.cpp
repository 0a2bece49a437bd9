#include "runtime/commands/box.hpp"

#include "support/fail.hpp"

namespace specfold::runtime {
namespace {

/// `count` steps of `pitch` and then `rest` bytes, or the largest size if that is too many.
std::size_t reach(std::size_t count, std::size_t pitch, std::size_t rest) {
  std::size_t bytes = 0;
  const bool overflows =
      __builtin_mul_overflow(count, pitch, &bytes) || __builtin_add_overflow(bytes, rest, &bytes);
  return overflows ? SIZE_MAX : bytes;
}

/// As `measure`, with checks.
std::size_t fit(const Box& box, Pitches& pitches, std::size_t available, std::string_view side) {
  const std::size_t bytes = measure(box, pitches);
  const std::size_t slice = reach(box.height - 1, pitches.row, box.width);
  if (pitches.row < box.width)
    fail(errc::invalid, "copy: the {}'s row pitch of {} is less than the width of {}", side,
         pitches.row, box.width);
  if (pitches.slice < slice)
    fail(errc::invalid, "copy: the {}'s slice pitch of {} is less than a slice's {} bytes", side,
         pitches.slice, slice);
  if (bytes > available)
    fail(errc::invalid, "copy: the box runs past the end of the {}'s {} bytes", side, available);
  return bytes;
}

/// The rows of each side are in ascending order, so one pass over both finds any overlap.
bool rows_overlap(const backend::Copy& copy) {
  const std::less_equal<const std::byte*> not_after;
  for (std::size_t to = 0, from = 0; to < copy.rows() && from < copy.rows();) {
    if (not_after(copy.row_to(to) + copy.box.width, copy.row_from(from)))
      ++to;
    else if (not_after(copy.row_from(from) + copy.box.width, copy.row_to(to)))
      ++from;
    else
      return true;
  }
  return false;
}

void join_touching_rows(Box& box) {
  const auto rows_touch = [&] { return box.to.row == box.width && box.from.row == box.width; };
  for (int turn = 0; turn < 2 && (box.height == 1 || rows_touch()); ++turn) {
    box = {box.width * box.height,
           box.depth,
           1,
           {box.to.slice, box.to.slice},
           {box.from.slice, box.from.slice}};
  }
}

} // namespace

std::size_t measure(const Box& box, Pitches& pitches) {
  if (pitches.row == 0) pitches.row = box.width;
  if (pitches.slice == 0) pitches.slice = reach(box.height, pitches.row, 0);
  return reach(box.depth - 1, pitches.slice, reach(box.height - 1, pitches.row, box.width));
}

std::optional<backend::Copy> plan_copy(std::span<std::byte> to, std::span<const std::byte> from,
                                       Box box) {
  if (box.width == 0 || box.height == 0 || box.depth == 0) return std::nullopt;
  const std::byte* to_end = to.data() + fit(box, box.to, to.size(), "destination");
  const std::byte* from_end = from.data() + fit(box, box.from, from.size(), "source");
  join_touching_rows(box);
  const backend::Copy copy{to.data(), from.data(), box};
  const std::less<const std::byte*> before;
  if (before(to.data(), from_end) && before(from.data(), to_end) && rows_overlap(copy))
    fail(errc::invalid, "copy: the source and the destination overlap");
  return copy;
}

} // namespace specfold::runtime
