#pragma once

// The steps from the translator's IR to PTX; compile.cpp has their order.

#include "codegen/nvptx/compile.hpp"
#include "codegen/nvptx/ir.hpp"

namespace llvm {
class Loop;
} // namespace llvm

namespace specfold::codegen::nvptx {

// address_spaces.cpp

/// Renumbers SPIR's address spaces as NVPTX's. Returns what replaces `kernel`.
llvm::Function& map_address_spaces(llvm::Function& kernel);

// null_pointers.cpp

/// Makes casts between local and generic pointers turn null into null.
void keep_nulls_in_casts(llvm::Function& kernel);
/// LLVM's inference of address spaces casts a null that it meets, which then is null no more. This
/// hides them until the next simplification.
void hide_generic_nulls(llvm::Function& kernel);
/// What must stay unused at the start of shared memory, so that no local variable passes for null.
std::uint64_t bytes_kept_for_null(llvm::Function& kernel);

// parameters.cpp

/// Makes an entry point that takes local pointers as offsets and a `LaunchContext` last, with the
/// attributes that the launch facts allow. `is_exposed` is the kernel's `acquires_from_outside`.
/// Returns what replaces `kernel`.
llvm::Function& make_entry(llvm::Function& kernel, const Request& request, bool is_exposed);
/// Splits the masked loads that merging makes, except from global memory. A struct argument that
/// one reads would be copied to each thread's stack.
void unmask_parameter_loads(llvm::Function& kernel);

// local_memory.cpp

/// Stands for the start of the `Local` arguments.
llvm::GlobalVariable& local_arguments(llvm::Module& module);
/// Without `Local` arguments.
std::uint64_t local_bytes(const llvm::Module& module);
/// Gives each of `copies` groups its own local memory; `copy` is in the entry block.
void replicate_local_memory(llvm::Function& kernel, llvm::Instruction& copy, unsigned copies);
/// Moves variables to dynamic shared memory if they exceed the static limit, or if its first
/// `unused_bytes` must stay so. Returns its size.
std::uint64_t place_local_memory(llvm::Module& module, std::uint64_t unused_bytes);

// sub_groups.cpp

bool has_collectives(const llvm::Function& kernel);
/// A kernel with collectives has no switch, and its loops are reducible and simplified.
void lower_sub_groups(llvm::Function& kernel, const LaunchFacts& facts, const Target& target,
                      unsigned width);

// memory_model.cpp

/// Barriers, the orders and scopes of atomics, and tests of a pointer's address space.
void lower_synchronization(llvm::Function& kernel);

// printf.cpp

/// Returns whether the kernel had any.
bool lower_printf(llvm::Function& kernel);

// assertions.cpp

/// Returns whether the kernel had any.
bool lower_assertions(llvm::Function& kernel);

// same_bits.cpp

/// Makes all variants compute the same bits; see common/same_bits.hpp.
void settle_arithmetic(llvm::Function& kernel);
/// Keeps the assembler from folding estimates, and drops the settling of NaNs that the hardware
/// makes needless. No simplification may follow.
void leave_to_hardware(llvm::Function& kernel);

// textures.cpp

void lower_textures(llvm::Function& kernel);

// maths.cpp

void lower_maths(llvm::Function& kernel, const Target& target);

// division.cpp

/// Those in single precision that must be correctly rounded.
llvm::SmallVector<llvm::Instruction*> divisions_and_roots(llvm::Function& kernel);
/// Spells them out, so that the driver compiles them sooner.
void expand_divisions_and_roots(llvm::Function& kernel);

/// Computes a scalar quotient from two operands, or a root from one.
using Expansion = llvm::Value* (*)(Builder&, llvm::ArrayRef<llvm::Value*> operands);
void expand_division_or_root(llvm::Instruction& instruction, Expansion compute);

// conversions.cpp

/// Where bytes and shorts become floats often, puts each in the mantissa of 2^23 and subtracts
/// that.
void convert_by_subtracting(llvm::Function& kernel);

// estimates.cpp

/// Replaces those that may be 2.5 ULP off. It comes before anything that a variant knows is folded,
/// so that all variants round alike.
void estimate_divisions_and_roots(llvm::Function& kernel);

// sines.cpp

/// In single precision. Unless the angle is known to be small, it is part of a call that needs
/// libdevice, and that the optimizer can share between the two.
llvm::Value* sine_or_cosine(Builder& builder, llvm::Value* angle, bool is_cosine);
llvm::SmallVector<llvm::CallInst*> sines(llvm::Function& kernel);
/// Leaves only huge angles to those calls.
void expand_sines(llvm::Function& kernel);

// errata.cpp

/// LLVM 22 turns a signed shift into the sign bit, once extended, into a product of the wrong sign.
void avoid_widened_sign_shifts(llvm::Function& kernel);
/// Replaces instructions that NVIDIA's assembler gets wrong. The back end makes them itself, so
/// this works on the text.
std::string avoid_assembler_faults(std::string_view ptx);

// registers.cpp

/// Tells the driver how many threads to leave room for.
void budget_registers(llvm::Function& kernel, const Shape& shape, const Request& request);
/// Whether more is live at once than any thread has registers for.
bool must_spill(llvm::Function& kernel);

// unrolling.cpp

void mark_complete_unrolling(llvm::Function& kernel, const Knobs& knobs);
void mark_partial_unrolling(llvm::Function& kernel, const Knobs& knobs);
/// For those that are left, which LLVM cannot count.
void batch_uncounted_loops(llvm::Function& kernel, const Request& request);

// batches.cpp

/// Puts a loop in front of `loop` that runs `turns` at a time, while there are as many. `loop` is
/// simplified and has a foreseeable end.
void add_batch_loop(const llvm::Loop& loop, unsigned turns);

// early_loads.cpp

/// In a loop with barriers, loads the next turn's data while this turn computes.
void load_for_next_turns(llvm::Function& kernel);
/// Moves loads up past the branches that cannot skip them.
void load_for_later_blocks(llvm::Function& kernel);

// live_ranges.cpp

/// Moves arithmetic from the end of the kernel up to its operands, where that frees registers.
void shorten_live_ranges(llvm::Function& kernel);

// long_blocks.cpp

void cut_long_blocks(llvm::Function& kernel);

// offsets.cpp

/// Moves the constant part of a 32-bit index out of its extension, where the size of the buffer
/// shows that it cannot wrap. Neighbouring accesses then share a base and can merge.
void split_constant_offsets(llvm::Function& kernel, const LaunchFacts& facts);

} // namespace specfold::codegen::nvptx
