// Runs one group after another, and in it one work-item after another, each until it ends or has to
// meet the others.

#include "scheduler.h"

#include <stdbool.h>
#include <ucontext.h>

// The odd size keeps the tops of the stacks in different cache sets.
enum { max_members = 256, stack_bytes = 65536 + 320 };

typedef void Kernel(const ulong* arguments);
typedef void* Continuation[5];

struct Item {
  struct Position position;
  enum { ready, waiting, ended } state;
  const struct Meeting* meeting;
  Number result;
  Continuation continuation;
};

struct Range oracle_range;
struct Position* oracle_position;

static Kernel* kernel;
static const ulong* arguments;
static struct Item items[max_members];
static struct Item* current;
static Continuation scheduler;

// `swapcontext` makes a system call, which is too slow for a million work-items.
// Without `noipa`, GCC would conclude that a switch leaves the variables above as they were.
__attribute__((noipa)) static void resume(Continuation to) { __builtin_longjmp(to, 1); }

__attribute__((noipa)) static void switch_stacks(Continuation from, Continuation to) {
  if (!__builtin_setjmp(from)) resume(to);
}

static void serve(void) {
  for (;;) {
    switch_stacks(current->continuation, scheduler);
    kernel(arguments);
    current->state = ended;
  }
}

__attribute__((noipa)) static void start_on(char* stack) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = stack_bytes};
  makecontext(&context, serve, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

__attribute__((constructor)) static void give_out_stacks(void) {
  static char stacks[max_members][stack_bytes];
  for (current = items; current < items + max_members; ++current) start_on(stacks[current - items]);
}

Number oracle_meet(const struct Meeting* meeting) {
  current->meeting = meeting;
  current->state = waiting;
  switch_stacks(current->continuation, scheduler);
  return current->result;
}

static Number combine(Number total, const struct Meeting* next) {
  if (next->operation == by_add) return total + next->value;
  return (next->operation == by_min) == (next->value < total) ? next->value : total;
}

/// Hands out the results, if all these work-items wait at one meeting of this scope.
static bool release(struct Item* first, ulong count, unsigned scope) {
  for (const struct Item* item = first; item < first + count; ++item)
    if (item->state != waiting || item->meeting->scope != scope ||
        item->meeting->line != first->meeting->line)
      return false;

  Number total = first->meeting->identity;
  for (struct Item* item = first; item < first + count; ++item) {
    const Number before = total;
    total = combine(total, item->meeting);
    item->result = item->meeting->purpose == to_scan_exclusive ? before : total;
  }
  for (struct Item* item = first; item < first + count; ++item) {
    if (item->meeting->purpose == to_reduce) item->result = total;
    if (item->meeting->purpose == to_pick)
      item->result = first[item->meeting->picked].meeting->value;
    item->state = ready;
  }
  return true;
}

static bool release_any(ulong members) {
  const ulong size = oracle_range.sub_group_size;
  bool released = false;
  for (ulong at = 0; at < members; at += size)
    released |= release(items + at, members - at < size ? members - at : size, of_sub_group);
  return released || release(items, members, of_work_group);
}

static bool run_together(ulong members) {
  do {
    for (current = items; current < items + members; ++current) {
      oracle_position = &current->position;
      if (current->state == ready) switch_stacks(scheduler, current->continuation);
    }
  } while (release_any(members));

  for (ulong member = 0; member < members; ++member)
    if (items[member].state != ended) return false;
  return true;
}

static bool run_group(ulong x, ulong y, ulong z) {
  const ulong* const size = oracle_range.group;
  struct Position at = {.group_id = {x, y, z}};
  ulong* const id = at.local_id;
  oracle_position = &at;
  for (id[2] = 0; id[2] < size[2]; ++id[2]) {
    for (id[1] = 0; id[1] < size[1]; ++id[1]) {
      for (id[0] = 0; id[0] < size[0]; ++id[0], ++at.member) {
        for (int d = 0; d < 3; ++d)
          at.global_id[d] = oracle_range.offset[d] + at.group_id[d] * size[d] + id[d];
        if (oracle_range.items_meet) {
          items[at.member].position = at;
          items[at.member].state = ready;
        } else {
          kernel(arguments);
        }
      }
    }
  }
  return !oracle_range.items_meet || run_together(at.member);
}

/// False if work-items wait for others that never come. The scheduler is then of no further use.
bool oracle_run(Kernel* entry, const ulong* words, const struct Range* range) {
  kernel = entry;
  arguments = words;
  oracle_range = *range;
  for (ulong z = 0; z < range->size[2] / range->group[2]; ++z)
    for (ulong y = 0; y < range->size[1] / range->group[1]; ++y)
      for (ulong x = 0; x < range->size[0] / range->group[0]; ++x)
        if (!run_group(x, y, z)) return false;
  return true;
}
