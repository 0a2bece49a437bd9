#include "codegen/cpu/vectorize/transpose.hpp"

#include "codegen/cpu/vectorize/masks.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

// For a power of two, parting even from odd elements once for each bit of the count is a transpose.
Values unzip(IRBuilderBase& builder, Values registers) {
  const unsigned count = registers.size();
  const unsigned chunk = width_of(registers.front());
  Values next(count);
  if (!isPowerOf2_32(count)) {
    Value* all = concatenate(builder, registers);
    for (unsigned field = 0; field < count; ++field)
      next[field] = builder.CreateShuffleVector(all, createStrideMask(field, count, chunk));
    return next;
  }
  for (unsigned round = 1; round < count; round *= 2) {
    for (unsigned index = 0; index < count; ++index) {
      const unsigned even = 2 * index % count;
      next[index] = builder.CreateShuffleVector(registers[even], registers[even + 1],
                                                createStrideMask(2 * index / count, 2, chunk));
    }
    std::swap(registers, next);
  }
  return registers;
}

Values zip_registers(IRBuilderBase& builder, Values registers) {
  const unsigned count = registers.size();
  const unsigned chunk = width_of(registers.front());
  const auto part_of = [&](const SmallVector<int, 16>& picks, unsigned part) {
    return to_vector(ArrayRef(picks).slice(std::size_t{part} * chunk, chunk));
  };
  Values next(count);
  if (!isPowerOf2_32(count)) {
    Value* all = concatenate(builder, registers);
    for (unsigned part = 0; part < count; ++part)
      next[part] =
          builder.CreateShuffleVector(all, part_of(createInterleaveMask(chunk, count), part));
    return next;
  }
  for (unsigned round = 1; round < count; round *= 2) {
    for (unsigned index = 0; index < count; ++index)
      next[index] =
          builder.CreateShuffleVector(registers[index / 2], registers[(index + count) / 2],
                                      part_of(createInterleaveMask(chunk, 2), index % 2));
    std::swap(registers, next);
  }
  return registers;
}

} // namespace

Values recut(IRBuilderBase& builder, ArrayRef<Value*> pieces, unsigned length) {
  const unsigned old_length = width_of(pieces.front());
  Values result;
  for (unsigned start = 0; start < old_length * pieces.size(); start += length) {
    const unsigned first = start / old_length;
    const unsigned last = (start + length - 1) / old_length;
    result.push_back(slice(builder, concatenate(builder, pieces.slice(first, last - first + 1)),
                           start % old_length, length));
  }
  return result;
}

Values split_fields(IRBuilderBase& builder, ArrayRef<Value*> pieces, unsigned fields,
                    unsigned chunk) {
  const Values registers = recut(builder, pieces, chunk);
  SmallVector<Values> parts(fields);
  for (std::size_t start = 0; start < registers.size(); start += fields) {
    const Values unzipped = unzip(builder, Values(ArrayRef(registers).slice(start, fields)));
    for (const auto [part, value] : zip_equal(parts, unzipped)) part.push_back(value);
  }
  return map_to_vector<4>(parts, [&](const Values& part) { return concatenate(builder, part); });
}

Values join_fields(IRBuilderBase& builder, ArrayRef<Value*> fields, unsigned chunk) {
  Values pieces;
  for (unsigned lane = 0; lane < width_of(fields.front()); lane += chunk) {
    const auto part = [&](Value* field) { return slice(builder, field, lane, chunk); };
    append_range(pieces, zip_registers(builder, map_to_vector<4>(fields, part)));
  }
  return pieces;
}

} // namespace specfold::codegen::cpu
