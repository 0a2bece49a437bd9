#include "commands.hpp"
#include "npy.hpp"
#include "output.hpp"
#include "specfold/queue.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "values.hpp"

#include <nlohmann/json.hpp>

namespace specfold::tools {
namespace {

constexpr std::string_view npy_extension = ".npy";

NpyArray read_array(std::string_view path) {
  const Bytes file = read_file(path);
  try {
    return parse_npy(file);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path, error.what());
  }
}

/// `text` is a file, or DTYPE:SHAPE.
NpyArray make_array(std::string_view text) {
  if (text.ends_with(npy_extension)) return read_array(text);
  const std::size_t colon = text.find(':');
  if (colon == text.npos)
    throw UsageError(fmt::format("'{}' is neither a .npy file nor like float32:480x640", text));
  return zeros(text.substr(0, colon), parse_extents(text.substr(colon + 1), "a shape"));
}

/// A half travels as its bits as often as not, and a pointer to bytes may point to anything.
void check_elements(const NpyArray& array, const Parameter& parameter) {
  const std::optional<ScalarType> held = array.element();
  const std::optional<ScalarType> declared = parameter.element;
  if (!held || !declared || held == declared || size_of(*declared) == 1 ||
      (size_of(*held) == 2 && size_of(*declared) == 2))
    return;
  fail(errc::invalid, "the array holds {} but the parameter is {}", to_string(*held),
       parameter.layout.spelling);
}

Value pass_by_value(NpyArray array, const Layout& layout) {
  for (const Leaf& leaf : layout.leaves)
    if (array.element() && array.element() != leaf.type)
      fail(errc::invalid, "the array holds {} but the parameter is {}", to_string(*array.element()),
           layout.spelling);
  return std::move(array.data);
}

class Arguments {
public:
  explicit Arguments(const Queue& queue) : queue_(queue) {}

  void add(std::string_view text, const Parameter& parameter) {
    const std::string subject = fmt::format(
        "argument {}{}", values_.size(),
        parameter.name.empty() ? "" : fmt::format(" ('{}')", printable(parameter.name)));
    try {
      values_.push_back(parse(text, parameter));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", subject, error.what()));
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", subject, error.what());
    }
  }

  const std::vector<Value>& values() const { return values_; }

  std::vector<std::string> save_outputs() {
    std::vector<std::string> paths;
    for (Output& output : outputs_) {
      queue_.copy(std::span(output.array.data), output.memory).wait();
      write_file(output.path, serialize_npy(output.array));
      paths.push_back(output.path);
    }
    return paths;
  }

private:
  struct Output {
    std::string path;
    NpyArray array;
    Memory memory;
  };

  Value parse(std::string_view text, const Parameter& parameter) {
    constexpr std::string_view local_prefix = "local:";
    if (parameter.kind == ParameterKind::image || parameter.kind == ParameterKind::sampler)
      fail(errc::invalid, "the command line cannot give images or samplers");
    const bool is_pointer = parameter.kind == ParameterKind::global_pointer ||
                            parameter.kind == ParameterKind::constant_pointer;
    if (const std::size_t at = text.find(".npy="); at != text.npos) {
      if (!is_pointer) fail(errc::invalid, "{} cannot be an output", parameter.layout.spelling);
      const std::size_t equals = at + npy_extension.size();
      return add_output(std::string(text.substr(0, equals)), text.substr(equals + 1), parameter);
    }
    if (text.ends_with(npy_extension))
      return is_pointer ? upload(read_array(text), parameter)
                        : pass_by_value(read_array(text), parameter.layout);
    if (text == "null") return nullptr;
    if (text.starts_with(local_prefix)) {
      const auto sizes = parse_extents(text.substr(local_prefix.size()), local_prefix);
      if (sizes.size() != 1) throw UsageError("local: takes one number of bytes");
      return Local{sizes.front()};
    }
    if (is_pointer || parameter.kind == ParameterKind::local_pointer)
      fail(errc::invalid, "{} takes {}, not '{}'", parameter.layout.spelling,
           is_pointer ? "IN.npy, OUT.npy=DTYPE:SHAPE or null" : "local:BYTES", text);
    return parse_value(text);
  }

  Memory add_output(std::string path, std::string_view contents, const Parameter& parameter) {
    for (const Output& earlier : outputs_)
      if (earlier.path == path) throw UsageError(fmt::format("'{}' is already an output", path));
    NpyArray array = make_array(contents);
    const Memory memory = upload(array, parameter);
    return outputs_.emplace_back(Output{std::move(path), std::move(array), memory}).memory;
  }

  Memory upload(const NpyArray& array, const Parameter& parameter) const {
    check_elements(array, parameter);
    Memory memory = queue_.allocate(array.data.size());
    queue_.copy(memory, std::span(array.data)).wait();
    return memory;
  }

  const Queue& queue_;
  std::vector<Value> values_;
  std::vector<Output> outputs_;
};

void check_count(const KernelInfo& kernel, std::size_t given) {
  if (given == kernel.parameters.size()) return;
  std::string signature;
  for (const Parameter& parameter : kernel.parameters)
    signature += fmt::format("\n  {} {}", parameter.layout.spelling, printable(parameter.name));
  fail(errc::kernel_argument, "kernel '{}' takes {} arguments, not {}:{}", printable(kernel.name),
       kernel.parameters.size(), given, signature);
}

} // namespace

void run_command(const Options& options) {
  const NdRange range{parse_range(options.global_size, "--global"),
                      parse_range(options.local_size, "--local"),
                      parse_range(options.offset, "--offset")};
  const InputBundle bundle = options.input.load();
  const std::string name = choose_kernel(bundle, options.kernel);
  const KernelInfo& info = bundle.kernel(name);
  check_count(info, options.arguments.size());

  const Queue queue(options.device.empty() ? Device() : Device(options.device),
                    {.profiling = true});
  const Kernel kernel = bundle.build(queue.device(), {options.vector_width}).get_kernel(name);
  Arguments arguments(queue);
  for (std::size_t index = 0; const std::string& text : options.arguments)
    arguments.add(text, info.parameters[index++]);
  const EventTimes times = queue.submit(kernel, range, arguments.values()).times();
  queue.wait();
  const std::vector<std::string> outputs = arguments.save_outputs();

  const double milliseconds = static_cast<double>(times.ended - times.started) / 1e6;
  const KernelReport report = kernel.report();
  if (options.json)
    return print_json({{"kernel", info.name},
                       {"device", queue.device().info().id},
                       {"milliseconds", milliseconds},
                       {"vector_width", report.vector_width},
                       {"fallback_reason", report.fallback_reason},
                       {"outputs", outputs}});
  fmt::print("{} ran on {} in {:.3f} ms\n", printable(info.name), queue.device().info().id,
             milliseconds);
  for (const std::string& path : outputs) fmt::print("wrote {}\n", path);
}

} // namespace specfold::tools
