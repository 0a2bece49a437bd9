// Devices and their memory.

#include "api/c/boundary.hpp"

using namespace specfold;
using namespace specfold::capi;

specfold_status specfold_device_open(const char* selector, specfold_device** out_device) {
  return give(out_device, [&] { return selector != nullptr ? Device(selector) : Device(); });
}

specfold_status specfold_device_count(size_t* out_count) {
  return guarded([&] { need(out_count, "out_count") = devices().size(); });
}

specfold_status specfold_device_at(size_t index, specfold_device** out_device) {
  return give(out_device, [&] { return need_entry(devices(), index); });
}

specfold_status specfold_device_count_of(const char* backends, size_t* out_count) {
  return guarded(
      [&] { need(out_count, "out_count") = devices_of(need_text(backends, "backends")).size(); });
}

specfold_status specfold_device_at_of(const char* backends, size_t index,
                                      specfold_device** out_device) {
  return give(out_device,
              [&] { return need_entry(devices_of(need_text(backends, "backends")), index); });
}

specfold_status specfold_device_get_abilities(const specfold_device* device,
                                              specfold_device_abilities* out_abilities) {
  return guarded([&] {
    const DeviceAbilities& abilities = need(device, "device").info().abilities;
    need(out_abilities, "out_abilities") = {
        .runs_on_host = abilities.runs_on_host,
        .vectorizes = abilities.vectorizes,
        .survives_fork = abilities.survives_fork,
        .takes_cuda_stream = abilities.takes_cuda_stream,
        .has_shared_memory = abilities.has_shared_memory,
        .has_host_memory = abilities.has_host_memory,
        .uses_host_in_place = abilities.uses_host_in_place,
        .max_pointer_alignment = abilities.max_pointer_alignment,
        .dlpack_device_type = abilities.dlpack_device_type,
    };
  });
}

specfold_status specfold_device_get_info(const specfold_device* device,
                                         specfold_device_info* out_info) {
  return guarded([&] {
    const DeviceInfo& info = need(device, "device").info();
    const auto [x, y, z] = info.max_group_extents;
    need(out_info, "out_info") = {
        .id = info.id.c_str(),
        .backend = to_string(info.backend).data(), // NOLINT: a literal.
        .type = to_string(info.type).data(),       // NOLINT: a literal.
        .name = info.name.c_str(),
        .vendor = info.vendor.c_str(),
        .driver_version = info.driver_version.c_str(),
        .compute_units = info.compute_units,
        .max_group_size = info.max_group_size,
        .max_group_extents = {x, y, z},
        .global_memory_bytes = info.global_memory_bytes,
        .local_memory_bytes = info.local_memory_bytes,
        .max_allocation_bytes = info.max_allocation_bytes,
        .has_fp16 = info.has_fp16,
        .has_fp64 = info.has_fp64,
        .has_atomic64 = info.has_atomic64,
    };
  });
}

void specfold_device_release(specfold_device* device) { delete device; }

specfold_status specfold_memory_allocate(const specfold_device* device, size_t bytes,
                                         specfold_memory_kind kind, specfold_memory** out_memory) {
  static_assert(SPECFOLD_MEMORY_HOST == static_cast<int>(MemoryKind::host));
  return give(out_memory, [&] {
    if (static_cast<unsigned>(kind) > SPECFOLD_MEMORY_HOST)
      fail(errc::invalid, "{} is not a kind of memory", static_cast<int>(kind));
    return Memory(need(device, "device"), bytes, static_cast<MemoryKind>(kind));
  });
}

specfold_status specfold_memory_wrap(const specfold_device* device, void* data, size_t bytes,
                                     specfold_memory** out_memory) {
  return give(out_memory, [&] { return Memory::wrap(need(device, "device"), data, bytes); });
}

specfold_status specfold_memory_use_host(const specfold_device* device, void* data, size_t bytes,
                                         specfold_memory** out_memory) {
  return give(out_memory, [&] { return Memory::use_host(need(device, "device"), {data, bytes}); });
}

specfold_status specfold_memory_find(const void* address, specfold_memory** out_memory) {
  return guarded([&] {
    need(out_memory, "out_memory") = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    if (const auto found = Memory::find(address)) *out_memory = new specfold_memory{*found};
  });
}

specfold_status specfold_memory_get_kind(const specfold_memory* memory,
                                         specfold_memory_kind* out_kind) {
  return guarded([&] {
    need(out_kind, "out_kind") = static_cast<specfold_memory_kind>(need(memory, "memory").kind());
  });
}

specfold_status specfold_memory_get_device(const specfold_memory* memory,
                                           specfold_device** out_device) {
  return give(out_device, [&] { return need(memory, "memory").device(); });
}

specfold_status specfold_memory_slice(const specfold_memory* memory, size_t offset, size_t bytes,
                                      specfold_memory** out_slice) {
  return give(out_slice, [&] { return need(memory, "memory").slice(offset, bytes); });
}

void* specfold_memory_data(const specfold_memory* memory) {
  return memory != nullptr ? memory->data() : nullptr;
}

size_t specfold_memory_size(const specfold_memory* memory) {
  return memory != nullptr ? memory->size() : 0;
}

void specfold_memory_release(specfold_memory* memory) { delete memory; }
