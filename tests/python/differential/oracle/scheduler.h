#pragma once

// What a kernel in plain C asks of the scheduler that runs its work-items one at a time.

typedef unsigned long ulong;
typedef __int128 Number; // Holds every value of every integer type.

struct Range {
  ulong dimensions, size[3], group[3], offset[3];
  ulong sub_group_size;
  ulong items_meet; // At barriers or collectives, so each needs a stack of its own.
};

struct Position {
  ulong global_id[3], local_id[3], group_id[3];
  ulong member; // The linear ID in the group.
};

/// A barrier is a meeting whose result is unused.
struct Meeting {
  int line;
  enum { of_work_group, of_sub_group } scope;
  enum { to_reduce, to_scan_inclusive, to_scan_exclusive, to_pick } purpose;
  enum { by_add, by_min, by_max } operation;
  Number value, identity;
  ulong picked; // Counted from the start of the scope.
};

extern struct Range oracle_range;
extern struct Position* oracle_position;

/// Returns when every work-item of the scope has come to the same line.
Number oracle_meet(const struct Meeting* meeting);
