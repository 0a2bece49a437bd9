#include "backends/cuda/executable.hpp"

#include "backends/cuda/tuning.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/small_bytes.hpp"

#include <algorithm>
#include <cstring>

namespace specfold::backend::cuda {
namespace {

using codegen::nvptx::LaunchContext;

constexpr Extents max_grid{INT32_MAX, UINT16_MAX, UINT16_MAX};

/// The entry's name, the remarks and the cubin follow it.
struct Header {
  codegen::nvptx::Shape shape;
  std::uint64_t entry_size = 0;
  std::uint64_t remarks_size = 0;
};

Bytes serialize(const codegen::nvptx::Program& program, std::span<const std::byte> cubin) {
  const Header header{program.shape, program.entry.size(), program.remarks.size()};
  Bytes bytes;
  for (const std::span<const std::byte> part :
       {std::as_bytes(std::span<const Header>(&header, 1)), as_bytes(program.entry),
        as_bytes(program.remarks), cubin})
    bytes.insert(bytes.end(), part.begin(), part.end());
  return bytes;
}

/// Programs size a `Local` argument by their data, index it by the local ID, and drop what the
/// spare work-items read. Other devices let that pass, but here it would fault and cost the process
/// its GPU. So short arguments are followed by a word for each work-item, and one more.
std::size_t room_for_stray_reads(const Launch& launch, std::size_t used_bytes) {
  constexpr std::size_t bytes_on_every_gpu = 48 << 10;
  const Extents& group = launch.group_size;
  const std::size_t room = ((group[0] * group[1] * group[2]) + 1) * sizeof(std::uint64_t);
  const bool are_short = launch.local_argument_bytes != 0 && launch.local_argument_bytes < room;
  return are_short && used_bytes + room <= bytes_on_every_gpu ? room : 0;
}

} // namespace

Bytes assemble(Context& context, const codegen::nvptx::Program& program) {
  std::array<char, 4096> log{};
  std::vector options{JitOption::error_log};
  std::vector<void*> values{log.data()};
  const auto set = [&](JitOption option, std::size_t value) {
    options.push_back(option);
    values.push_back(reinterpret_cast<void*>(value));
  };
  set(JitOption::error_log_size, log.size() - 1);
  if (program.text.find("\t.loc\t") != std::string::npos) set(JitOption::line_info, 1);
  if (program.is_draft) set(JitOption::optimization, tuning::draft_assembler_level);
  const auto check = [&](Result result) {
    if (result != Result::success && log[0] != '\0')
      fail(errc::build, "the driver refuses its PTX: {}", log.data());
    context.check(result, "assemble PTX", errc::build);
  };

  const Context::Scope scope(context);
  CUlinkState state = nullptr;
  check(driver.cuLinkCreate(options.size(), options.data(), values.data(), &state));
  const std::unique_ptr<CUlinkState_st, Result (*)(CUlinkState)> owner(state, driver.cuLinkDestroy);
  check(driver.cuLinkAddData(state, input_ptx, program.text.c_str(), program.text.size() + 1,
                             program.entry.c_str(), 0, nullptr, nullptr));
  void* cubin = nullptr;
  std::size_t size = 0;
  check(driver.cuLinkComplete(state, &cubin, &size));
  return serialize(program, {static_cast<const std::byte*>(cubin), size});
}

void CudaExecutable::Unload::operator()(CUmodule module) const noexcept {
  const Context::Scope scope(*context);
  driver.cuModuleUnload(module);
}

CudaExecutable::CudaExecutable(Context& context, const DeviceInfo& device, const KernelInfo& kernel,
                               std::span<const std::byte> code)
    : context_(context), name_(kernel.name), block_(kernel), module_(nullptr, {&context}) {
  Header header;
  std::memcpy(&header, code.data(), sizeof header);
  shape_ = header.shape;
  const std::string entry(as_text(code.subspan(sizeof header, header.entry_size)));
  const auto remarks = code.subspan(sizeof header + entry.size(), header.remarks_size);
  const auto rest = code.subspan(sizeof header + entry.size() + remarks.size());
  const Bytes aligned_cubin(rest.begin(), rest.end());

  const Context::Scope scope(context);
  const auto check = [&](Result result) { context.check(result, "load code", errc::build); };
  CUmodule module = nullptr;
  check(driver.cuModuleLoadDataEx(&module, aligned_cubin.data(), 0, nullptr, nullptr));
  module_.reset(module);
  check(driver.cuModuleGetFunction(&function_, module, entry.c_str()));

  int shared_bytes = 0;
  int private_bytes = 0;
  int registers = 0;
  check(driver.cuFuncGetAttribute(&registers, FunctionAttribute::registers, function_));
  check(driver.cuFuncGetAttribute(&shared_bytes, FunctionAttribute::shared_bytes, function_));
  check(driver.cuFuncGetAttribute(&private_bytes, FunctionAttribute::private_bytes, function_));
  const auto is_local = [](const Parameter& each) {
    return each.kind == ParameterKind::local_pointer;
  };
  if (shape_.dynamic_bytes != 0 || std::ranges::any_of(kernel.parameters, is_local))
    check(driver.cuFuncSetAttribute(function_, FunctionAttribute::max_dynamic_bytes,
                                    static_cast<int>(device.local_memory_bytes) - shared_bytes));
  // Launch bounds make every group size fit.
  report_ = {.vector_width = codegen::nvptx::warp_size,
             .sub_group_size = shape_.sub_group_size,
             .max_group_size = codegen::nvptx::max_group_size,
             .local_memory_bytes = shape_.local_bytes,
             .private_memory_bytes = static_cast<std::size_t>(private_bytes),
             .registers = static_cast<unsigned>(registers),
             .remarks = std::string(as_text(remarks))};
}

CudaExecutable::~CudaExecutable() {
  const Context::Scope scope(context_);
  launcher_.reset();
}

void CudaExecutable::launch(const Launch& launch, codegen::nvptx::FailedAssertion* assertion,
                            const Destination& destination, Bracket bracket) const {
  LaunchContext facts{.global_size = launch.global_size,
                      .global_offset = launch.offset,
                      .local_argument_bytes = round_up(launch.local_argument_bytes,
                                                       codegen::ArgumentBlock::local_alignment),
                      .dimensions = launch.dimensions,
                      .assertion = assertion};
  KernelNode node{.function = function_};
  Extents blocks{};
  for (unsigned d = 0; d < 3; ++d) {
    facts.group_count[d] = divide_rounding_up(launch.global_size[d], launch.group_size[d]);
    node.block[d] = shape_.block[d] != 0 ? shape_.block[d] : launch.group_size[d];
    blocks[d] = divide_rounding_up(launch.global_size[d],
                                   std::uint64_t{node.block[d]} * shape_.items_per_thread[d]);
  }
  const std::size_t groups = shape_.groups_per_block;
  node.dynamic_bytes =
      shape_.dynamic_bytes + (groups * facts.local_argument_bytes) +
      room_for_stray_reads(launch, groups * (shape_.local_bytes + facts.local_argument_bytes));

  SmallBytes room((block_.offsets.size() + 1) * sizeof(void*));
  auto** parameters = reinterpret_cast<void**>(room.data());
  for (std::size_t i = 0; i < block_.offsets.size(); ++i)
    parameters[i] = const_cast<std::byte*>(launch.arguments.data()) + block_.offsets[i];
  parameters[block_.offsets.size()] = &facts;
  node.parameters = parameters;

  Extents& first = facts.first_block;
  for (first[2] = 0; first[2] < blocks[2]; first[2] += max_grid[2]) {
    for (first[1] = 0; first[1] < blocks[1]; first[1] += max_grid[1]) {
      for (first[0] = 0; first[0] < blocks[0]; first[0] += max_grid[0]) {
        for (unsigned d = 0; d < 3; ++d) node.grid[d] = std::min(blocks[d] - first[d], max_grid[d]);
        const Result result = launcher_->launch(node, destination, bracket);
        bracket.start = nullptr; // Each grid records the end anew.
        if (result != Result::success)
          context_.check(result, fmt::format("launch kernel '{}'", name_));
      }
    }
  }
}

} // namespace specfold::backend::cuda
