#pragma once

// The numbers that the CPU's code generator and back end choose for speed.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace specfold::codegen::cpu::tuning {

using namespace std::chrono_literals;

// The width and direction of vectors

/// Up to this size a kernel gets two registers for each value. That is twice the code to compile.
inline constexpr std::size_t max_doubled_instructions = 600;
/// A kernel is one chain if the longest has this share of its instructions. Then a second register
/// nearly halves its time, which repays more compiling.
inline constexpr double chain_share = 0.4;
inline constexpr std::size_t max_doubled_chain_instructions = 1500;
/// A loop that carries this many floats has chains enough to overlap without a second register.
inline constexpr std::size_t min_undoubled_chains = 6;
/// Rows shorter than this fill too little of a register.
inline constexpr unsigned min_row_length = 4;
/// Of one vector's private arrays. Wider copies of larger arrays would not stay in any cache.
inline constexpr std::uint64_t max_spread_bytes = std::uint64_t{16} << 20;
/// Instructions for each element that lanes load from rows of their own. Where these outweigh the
/// rest of a loop, lanes try another dimension.
inline constexpr unsigned transposing_cost = 16;
/// The estimate is rough, so the other dimension must be this many times better.
inline constexpr unsigned gain_to_turn_lanes = 2;
/// By which a kernel's own vectors must beat vectors of work-items, whose chains overlap better.
inline constexpr double gain_for_own_vectors = 1.25;
/// Work-items that lie this far apart have rows of their own: closer ones take a few shuffles.
inline constexpr double min_row_bytes = 16;

// Unrolling, in instructions afterwards

/// Each instruction costs compile time, and saves only the loop's own counting.
inline constexpr std::uint64_t max_unrolled_size = 256;
/// Copies of inner loops and conditions gain less still.
inline constexpr std::uint64_t max_unrolled_branchy_size = 64;
/// Freeing a private array to live in registers is worth far more.
inline constexpr std::uint64_t max_unrolled_size_for_arrays = 4000;
/// Each brings a nest of loops over the group. A tree over 4,096 work-items has this many.
inline constexpr std::uint64_t max_unrolled_barriers = 24;
/// A larger array would be spilled anyway.
inline constexpr std::uint64_t max_register_array_bytes = 1024;
/// In rounds. A longer walk is left to `mark_walking_loops`, which needs only one transpose.
inline constexpr std::uint64_t max_unrolled_row_length = 16;
/// What a maths function, an atomic, a barrier or a long division counts as.
inline constexpr std::uint64_t expanded_size = 25;
/// A copy or fill of more loads and stores than this becomes a loop, which compiles sooner.
inline constexpr std::uint64_t max_straight_units = 16;

// Shapes of loops

/// A lane's share of a gather costs about as much as this many scalar instructions.
inline constexpr unsigned gather_cost = 3;
/// A loop that walks rows takes this many elements of each at once, which transpose in three steps.
inline constexpr unsigned walking_unroll_count = 8;
/// In instructions. In a longer loop the gathers matter less than the copies cost.
inline constexpr std::size_t max_walking_size = 24;
/// A loop is paced if its steps are this long. Shorter ones stay within the reach of the
/// processor's prefetchers.
inline constexpr std::uint64_t min_leap_elements = 128;
/// The lines that a shorter loop touches are still in the cache for the next vector.
inline constexpr unsigned min_paced_trips = 16;
/// Rounds from one barrier to the next. Rows that lie a power of two apart compete for the same few
/// ways of the cache, so a loop that reads many takes fewer at a time.
inline constexpr unsigned long_pace = 8;
inline constexpr unsigned short_pace = 4;
inline constexpr std::size_t max_leaps_for_long_pace = 2;
/// Each is loaded and stored at every barrier.
inline constexpr unsigned max_paced_phis = 4;
/// For one work-item. With a barrier, each vector of the group needs its own.
inline constexpr std::uint64_t max_paced_private_bytes = 4096;
/// Fewer vectors together read no row long enough to prefetch.
inline constexpr unsigned min_paced_vectors = 4;

// Register tiles and local arrays. Costs are in instructions, for a register of 32-bit lanes.

/// A load or store with its share of a transpose.
inline constexpr unsigned shuffled_access_cost = 3;
inline constexpr unsigned scattered_access_cost = 10;
/// A sum that has no register is loaded and stored on every round, and the next round waits for it.
inline constexpr unsigned spill_cost = 4;
/// What a loop needs for the factors of its sums.
inline constexpr unsigned operand_registers = 4;
/// Of the registers, for a tile's sums. Eight keep two multipliers with a latency of four busy.
inline constexpr double tile_share = 0.75;
/// Where the results of a loop need this many times its instructions, they share too much to part.
inline constexpr std::size_t max_slice_overlap = 16;
/// A shorter stretch of straight code has too few values to run out of registers.
inline constexpr std::size_t min_reordered_instructions = 64;
/// The estimate is rough, so another order must reload this many times less.
inline constexpr unsigned gain_to_reorder = 2;
/// For a loop whose count is not known.
inline constexpr unsigned assumed_trips = 16;
/// Each field of a local array's records is a stream of its own.
inline constexpr std::uint64_t max_planes = 32;
/// The estimate is rough, so planes must be this many times better.
inline constexpr double gain_for_planes = 1.25;

// Loops that may wait

/// Rounds after which a work-item gives way to others. Most probes of a hash table and most retries
/// end sooner, so their lanes never part.
inline constexpr unsigned rounds_before_pause = 16;
/// One in this many turns goes to a single lane. A long loop that waits for no one loses that
/// share.
inline constexpr unsigned turns_per_solo = 4;

// Vector code

/// A block of up to this many instructions costs less to run with an empty mask than to test for.
inline constexpr std::size_t max_speculated_instructions = 12;
/// Beyond this many elements a lane, loading them all and shuffling costs more than a gather.
inline constexpr std::int64_t max_shuffled_pitch = 4;
/// Each field of a merged access holds a register throughout the transpose.
inline constexpr std::size_t max_merged_fields = 8;
/// Instructions that may be repeated after a barrier to save keeping a value. Most are scalar
/// address arithmetic that is shared or hoisted afterwards.
inline constexpr unsigned recomputation_budget = 16;

// Large kernels, whose compile time must grow no faster than they do

/// In instructions. The scheduler moves nothing from one piece of a longer block to the next.
inline constexpr std::size_t max_block_length = 200;
/// A kernel with more calls of long maths functions has one copy of each, and pays for calling it.
inline constexpr std::size_t max_inlined_maths = 8;
/// In a larger kernel, what is hoisted out of the loops over groups and vectors is only spilled,
/// and the register allocator must carry each such value through every block.
inline constexpr std::size_t max_hoisting_instructions = 2000;
/// Beyond this, the back end goes without the passes that take more than linear time.
inline constexpr std::size_t max_polished_instructions = 3000;
/// Code that more regions between barriers than this can reach becomes a region of its own.
inline constexpr std::size_t max_region_copies = 3;
/// So does this much, in instructions, if two can reach it.
inline constexpr std::size_t max_copied_stretch = 80;

// Prefetching and streaming

/// Covers the latency of memory at a core's full rate, and several streams fit the first cache.
inline constexpr std::int64_t bytes_ahead = 4096;
/// Rounds this far apart would all but miss what is fetched `bytes_ahead`.
inline constexpr std::uint64_t far_step_elements = 512;
/// Such a loop prefetches by rounds instead, which the whole group takes together: by a whole
/// pace, or by this many between the kernel's own barriers.
inline constexpr unsigned rounds_ahead = 4;
/// A loop with shorter steps would ask for the same line on every round.
inline constexpr std::uint64_t min_step_elements = 16;
/// For a kernel. A core has no more misses than about this in flight.
inline constexpr unsigned max_prefetches = 32;
/// Addresses that follow no stride across a vector are prefetched if they do in runs this long.
inline constexpr unsigned shortest_prefetched_run = 2;
/// A shorter row may fill no cache line in one go, and a part of one is slow to stream.
inline constexpr std::uint64_t min_streamed_row = 64;
/// For one vector. Less than half a cache line at a time is slow to stream.
inline constexpr std::uint64_t min_streamed_bytes = 32;

// How far analyses look. Each keeps compile time near linear; indices are seldom deeper.

inline constexpr unsigned max_recomputed_depth = 4;
inline constexpr unsigned max_pitch_depth = 8;
inline constexpr unsigned max_address_depth = 8;
inline constexpr unsigned max_mask_depth = 4;
inline constexpr unsigned max_followed_phis = 8;
/// In instructions between the accesses.
inline constexpr unsigned max_merge_distance = 256;

// Groups, where the kernel cannot tell. Each shape is one more compilation, so there are few.

/// Repays the work of starting a group.
inline constexpr std::uint64_t long_row = 256;
/// For rows of up to twice this, which would leave most of a long one idle.
inline constexpr std::uint64_t short_row = 64;
/// For a range without a long row for each thread.
inline constexpr std::uint64_t tiny_row = 16;
/// Neighbouring rows often read the same data.
inline constexpr std::uint64_t rows_per_group = 4;
/// With fewer such bands, groups of one row go round the threads better.
inline constexpr std::uint64_t min_bands_per_thread = 8;

// Variants

/// Of a kernel's time on all its threads. The compiler takes a core away from it.
inline constexpr double share_for_variants = 0.1;
/// Enough for a loop over a 7 by 7 window or a tile's 32 columns.
inline constexpr std::uint32_t eager_unrolling = 8;
/// Squarer, for data that rows share, and taller.
inline constexpr std::array<std::array<std::uint32_t, 2>, 2> other_tiles{{{64, 16}, {256, 16}}};
/// Streams through memory with the fewest starts of a group.
inline constexpr std::uint32_t longest_row = 1024;

// Drafts

/// In weights. That takes up to 10 ms, of which a draft loses about a quarter.
inline constexpr std::uint64_t draft_weight_per_thread = 400'000'000;
/// For a launch of so few work-items that most lanes are idle.
inline constexpr std::uint64_t draft_weight_per_item = 1'000'000;

// Threads

/// Work that takes less than this is not worth handing to another thread: waking one costs as much.
inline constexpr std::chrono::nanoseconds tiny_work = 8us;
/// A launch's time is trusted once this many like it in a row have been measured.
inline constexpr unsigned launches_to_trust = 4;
/// Reading the clock is a sixth of the quickest launch, so one in this many is timed. They are
/// drawn at random, or a loop of several kernels could hide one for ever.
inline constexpr unsigned inline_launches_per_sample = 4;
/// How long an idle thread spins before it sleeps: enough to bridge a caller's next submission.
inline constexpr std::chrono::nanoseconds spin_time = 100us;
/// How often the stand-in looks for work that no caller is waiting for, and for how many idle
/// looks it goes on.
inline constexpr std::chrono::nanoseconds stand_in_period = 1ms;
inline constexpr unsigned stand_in_patience = 20;
/// A thread claims this fraction of what is left of a range.
inline constexpr unsigned claims_per_range = 8;
/// Unless the work is brief, it also claims at most this fraction of a thread's share: most of the
/// time may lie in a few neighbouring groups.
inline constexpr unsigned claims_per_share = 64;
inline constexpr std::chrono::nanoseconds brief_work = 200us;

// Memory

/// Fills and copies are shared out in blocks of this size; one block or less is tiny work.
inline constexpr std::size_t transfer_block = std::size_t{64} << 10;
/// A thread frees scratch memory larger than this after each launch.
inline constexpr std::size_t max_kept_scratch = std::size_t{32} << 20;
/// For a group. It is ordinary memory, so this only keeps scratch within what a thread keeps.
inline constexpr std::size_t local_memory_bytes = std::size_t{16} << 20;
/// A server's large cache is shared with others, so only this much counts when a fill or copy
/// decides whether to stream.
inline constexpr std::size_t max_own_cache_bytes = std::size_t{32} << 20;
/// A smaller array fits the first cache wherever it starts.
inline constexpr std::size_t staggered_from = std::size_t{32} << 10;
/// Freed memory that is kept for the next allocations: room for an expression's temporaries, but
/// not so much that a process which frees its arrays seems to leak.
inline constexpr std::size_t largest_spare_bytes = 64 << 20;
inline constexpr std::size_t spare_bytes = 4 * largest_spare_bytes;
/// More arrays than most kernels take each start somewhere else.
inline constexpr unsigned staggers = 16;
/// In units of the alignment. It is odd, so that no two staggers agree within a page.
inline constexpr std::size_t stagger_step = 9;

} // namespace specfold::codegen::cpu::tuning
