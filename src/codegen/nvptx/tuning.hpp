#pragma once

// The numbers that the NVPTX code generator and the CUDA back end choose for speed.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace specfold::codegen::nvptx::tuning {

// Weights: roughly how many machine instructions an operation becomes

/// An estimate from the special function unit, and its scaling.
inline constexpr unsigned native_maths_weight = 3;
/// A polynomial of libdevice.
inline constexpr unsigned maths_weight = 30;
/// One that reduces its range first, or works in double precision.
inline constexpr unsigned long_maths_weight = 100;
/// An estimate and its correction.
inline constexpr unsigned float_division_weight = 10;
/// No instruction divides integers; by a constant, it is a product and a shift.
inline constexpr unsigned integer_division_weight = 20;
inline constexpr unsigned constant_division_weight = 3;

// Coarsening

/// In weights, for all copies together. The driver's compile time grows with it.
inline constexpr unsigned code_budget = 640;
/// What each thread must be loading at once to keep the memory busy.
inline constexpr unsigned bytes_in_flight = 16;
/// Work-items that load the same values. More would save few loads, and cost registers.
inline constexpr unsigned copies_for_sharing = 4;
/// Sharing pays when more than one in this many loads is shared.
inline constexpr unsigned loads_per_shared_load = 4;
/// Where the budget allows fewer neighbours than wanted, and than this, another plan gains more.
inline constexpr unsigned min_copies_to_widen = 4;
/// In bytes. No two neighbours further apart fit one access.
inline constexpr std::int64_t max_widened_stride = 8;
/// With fewer threads, a multiprocessor's limit on blocks leaves it partly empty.
inline constexpr unsigned min_block_size = 64;
/// Lets eight blocks share a multiprocessor of a data-centre GPU.
inline constexpr std::uint64_t shared_budget = 24 << 10;
/// A loop is taken to run 2^4 times, so that its accesses outweigh those around it.
inline constexpr unsigned assumed_trip_bits = 4;
/// Deeper loops count no more, so that sums cannot overflow.
inline constexpr unsigned max_weighed_depth = 4;

// The direction of warps

/// A shorter run of work-items would leave most of each 32-byte sector unused.
inline constexpr unsigned min_run_in_warp = 4;
/// The estimate is rough, so y must scatter this many times less than x.
inline constexpr unsigned gain_to_turn_warps = 2;

// Unrolling, in weights afterwards

/// Unrolling in full folds a loop's indices, and costs the driver's compile time.
inline constexpr std::uint64_t complete_budget = 600;
/// A longer loop gains as much from partial unrolling.
inline constexpr unsigned few_trips = 16;
/// Freeing a private array to live in registers is worth far more.
inline constexpr std::uint64_t complete_budget_with_array = 4000;
/// The inner loop of a tiled kernel takes all its time, and local memory at constant offsets.
inline constexpr std::uint64_t complete_budget_for_tile = 1200;
/// For all partly unrolled loops together, so that a kernel of many does not grow tenfold.
inline constexpr std::uint64_t kernel_budget = 1500;
/// A longer body already hides its own counting and the latency of its loads.
inline constexpr std::uint64_t partial_budget = 160;
/// More loads than this at once would cost registers, and lengthen the remainder.
inline constexpr std::uint64_t most_turns = 8;
/// Where threads are scarce, or a variant tries it.
inline constexpr std::uint64_t most_eager_turns = 16;
/// Along a row, this many words make one 128-bit access.
inline constexpr std::uint64_t merging_turns = 4;
/// Merging them saves so much traffic that it is worth a longer body.
inline constexpr std::uint64_t merging_budget = 400;

// Maths functions

/// A function that is called from more places, and whose copies would together have more
/// instructions than the budget, stays a call. The driver's time would grow faster than the code.
inline constexpr unsigned max_inlined_calls = 16;
inline constexpr unsigned inlining_budget = 4000;

// Registers

/// What loads for the next turn may hold meanwhile. More would leave room for fewer threads.
inline constexpr unsigned registers_for_next_turn = 16;
/// And those for later blocks, where threads are scarce.
inline constexpr unsigned registers_for_later_blocks = 32;
/// With these, every GPU since compute capability 7.0 holds 1,024 threads in a multiprocessor.
inline constexpr unsigned usual_registers = 64;
/// Leaves room for the driver's temporaries, since it would spill what does not fit.
inline constexpr unsigned max_live_registers = 48;
/// With fewer, the driver has no use for many registers.
inline constexpr int min_loads_for_registers = 16;
/// Smaller blocks could not add up to 1,024 threads on every GPU.
inline constexpr unsigned min_block_threads = 64;

// How far analyses look. Each keeps compile time near linear; expressions are seldom deeper.

inline constexpr unsigned max_estimate_depth = 12;
inline constexpr unsigned max_sign_depth = 8;
inline constexpr std::size_t max_nan_sources = 64;
inline constexpr unsigned max_foreseen_steps = 32;
inline constexpr unsigned max_skipped_blocks = 16;
/// How many instructions may lead from an operation to the select that guards it.
inline constexpr unsigned max_guarded = 6;

// Blocks

/// The driver schedules a block of this many in good time, and longer ones in parts of this many.
inline constexpr unsigned max_loads_in_block = 400;
inline constexpr unsigned loads_in_cut_block = 128;
/// The driver may run a block of up to this length under a predicate, without its branch.
inline constexpr std::size_t max_predicated_instructions = 10;

// Variants

/// Of a kernel's time. The compiler runs on the host, and takes nothing away from the GPU.
inline constexpr double share_for_variants = 0.5;
inline constexpr std::uint32_t eager_unrolling = 4;
/// On every GPU since compute capability 5.0.
inline constexpr std::uint32_t registers_per_multiprocessor = 1 << 16;
/// Likewise, for a thread.
inline constexpr unsigned most_registers = 255;
/// With these, from an eighth to all of a multiprocessor's threads are resident.
inline constexpr std::array<std::uint32_t, 5> register_limits{64, 255, 48, 128, 32};
inline constexpr std::array<std::uint32_t, 3> coarsenings{2, 4, 1};
/// Block sizes to try, for a range of one row and for one of many.
inline constexpr std::array<std::array<std::uint32_t, 2>, 2> other_rows{{{128, 1}, {512, 1}}};
inline constexpr std::array<std::array<std::uint32_t, 2>, 2> other_tiles{{{32, 8}, {128, 2}}};

// Drafts

/// In weights. Either takes about 5 ms, which is less than a draft saves.
inline constexpr std::uint64_t draft_weight_per_multiprocessor = 500'000'000;
inline constexpr std::uint64_t draft_weight_per_item = 1'000'000;
/// It unrolls nothing. Level 0 saves another fifth of the time, and loses it in running.
inline constexpr unsigned draft_assembler_level = 1;

// Launches

/// Where the kernel cannot tell. It divides the threads of every multiprocessor, and leaves each
/// thread all its registers.
inline constexpr std::uint64_t free_block_size = 256;
/// Two warps read whole cache lines, and leave room for rows that share their data.
inline constexpr std::uint64_t free_row_length = 64;
/// The oldest driver on which graphs were measured to launch sooner than functions.
inline constexpr unsigned quick_graphs_version = 13000;
/// Making a graph costs about what it then saves on this many launches.
inline constexpr unsigned launches_before_graph = 4;

// Streams

/// The driver blocks once a stream holds about a thousand entries, and a command may be three. So a
/// queue that is well ahead leaves markers, and holds commands back when a few are outstanding.
inline constexpr unsigned commands_before_milestones = 192;
inline constexpr unsigned commands_per_milestone = 64;
inline constexpr std::size_t max_milestones = 3;
/// An idle stream copies this much pageable memory in about the time that a thread takes to wake.
inline constexpr std::size_t quick_copy_bytes = std::size_t{1} << 20;
/// The driver's own waits spin throughout, and cannot time out. After this long a nap is cheap.
inline constexpr std::chrono::milliseconds spin_time{20};
inline constexpr std::chrono::microseconds nap{50};

// The pool of memory

/// The driver's own granularity.
inline constexpr std::size_t smallest_block = 512;
/// Few sizes let blocks be reused, and these waste at most an eighth.
inline constexpr std::size_t sizes_per_doubling = 8;
/// Each allocation searches them in turn.
inline constexpr std::size_t max_spare_blocks = 512;
/// Spare blocks take at most this fraction of the GPU's memory, which other libraries need too.
inline constexpr std::size_t spare_fraction = 16;

// Arithmetic

/// In instructions. Where fewer others lie between conversions of small integers to floats, the
/// unit for those is the limit.
inline constexpr std::size_t conversion_cost = 12;

} // namespace specfold::codegen::nvptx::tuning
