#include "codegen/cpu/vectorize/transpose.hpp"

#include "codegen/cpu/vectorize/masks.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// The elements that shuffle cheaply among themselves. AVX's halves are all but separate registers,
/// so each transposes its own records, which takes one crossing for each register.
unsigned block_length(const Value* vector) {
  const bool has_halves = vector->getType()->getPrimitiveSizeInBits() == 256;
  return width_of(vector) / (has_halves ? 2 : 1);
}

/// Applies `picks`, which choose from two blocks, to each pair of blocks of the two registers.
Value* shuffle_blocks(IRBuilderBase& builder, Value* left, Value* right, ArrayRef<int> picks) {
  const auto chunk = static_cast<int>(width_of(left));
  const auto block = static_cast<int>(picks.size());
  SmallVector<int, 64> mask;
  for (int start = 0; start < chunk; start += block)
    for (const int pick : picks) mask.push_back((pick / block * chunk) + start + (pick % block));
  return builder.CreateShuffleVector(left, right, mask);
}

/// The same half of two registers.
Value* join_halves(IRBuilderBase& builder, Value* left, Value* right, unsigned half) {
  const unsigned length = width_of(left) / 2;
  auto mask = createSequentialMask(half * length, length, 0);
  mask.append(createSequentialMask((half + 2) * length, length, 0));
  return builder.CreateShuffleVector(left, right, mask);
}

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
  const unsigned block = block_length(registers.front());
  if (count > 1 && block != chunk) {
    for (unsigned index = 0; index < count; ++index)
      next[index] =
          join_halves(builder, registers[index / 2], registers[(index + count) / 2], index % 2);
    std::swap(registers, next);
  }
  for (unsigned round = 1; round < count; round *= 2) {
    for (unsigned index = 0; index < count; ++index) {
      const unsigned even = 2 * index % count;
      next[index] = shuffle_blocks(builder, registers[even], registers[even + 1],
                                   createStrideMask(2 * index / count, 2, block));
    }
    std::swap(registers, next);
  }
  return registers;
}

Values zip_registers(IRBuilderBase& builder, Values registers) {
  const unsigned count = registers.size();
  const unsigned chunk = width_of(registers.front());
  Values next(count);
  if (!isPowerOf2_32(count)) {
    Value* all = concatenate(builder, registers);
    for (unsigned part = 0; part < count; ++part)
      next[part] = builder.CreateShuffleVector(
          all,
          ArrayRef(createInterleaveMask(chunk, count)).slice(std::size_t{part} * chunk, chunk));
    return next;
  }
  const unsigned block = block_length(registers.front());
  const auto zipped = createInterleaveMask(block, 2);
  for (unsigned round = 1; round < count; round *= 2) {
    for (unsigned index = 0; index < count; ++index)
      next[index] = shuffle_blocks(builder, registers[index / 2], registers[(index + count) / 2],
                                   ArrayRef(zipped).slice(index % 2 == 0 ? 0 : block, block));
    std::swap(registers, next);
  }
  if (count == 1 || block == chunk) return registers;
  for (unsigned index = 0; index < count; ++index) {
    const unsigned even = 2 * index % count;
    next[index] = join_halves(builder, registers[even], registers[even + 1], 2 * index / count);
  }
  return next;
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
