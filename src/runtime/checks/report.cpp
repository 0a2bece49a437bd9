#include "runtime/checks/report.hpp"

#include "spirv/types.hpp"
#include "support/arithmetic.hpp"
#include "support/files.hpp"
#include "support/journal.hpp"
#include "support/lines.hpp"

#include <algorithm>

namespace specfold::runtime {
namespace {

namespace checks = codegen::checks;
using Kind = checks::Object::Kind;

struct Finding {
  checks::Place place;
  std::string heading; ///< The place and the kind of fault.
  std::string key;     ///< With the heading, the same for its repeats in other launches.
  std::string text;
  std::uint64_t count;
};

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

class Reporter {
public:
  explicit Reporter(const CheckedScene& scene)
      : scene_(scene), lines_(scene.module), types_(scene.module) {}

  Finding describe(const checks::Fault& fault) {
    const Subject subject = subject_of(fault.object, fault.bytes);
    const auto position = static_cast<std::uint64_t>(fault.position);
    const bool is_inside = position <= fault.size && fault.bytes <= fault.size - position;
    const std::string doing =
        fmt::format("{} {} {}", work_item(fault.work_item), fault.writes != 0 ? "writes" : "reads",
                    counted(fault.bytes, "byte"));
    const std::string at = fmt::format("{} at {}", doing, element(subject, fault.position));
    const auto finding = [&](std::string_view kind, const std::string& text) {
      const auto place = static_cast<checks::Place>(fault.place);
      return Finding{place, heading(place, kind), subject.name + (fault.writes != 0 ? " w" : " r"),
                     text + quote(place), fault.count};
    };

    if (fault.object.kind == Kind::null)
      return finding("null pointer", subject.name.empty()
                                         ? doing + " through a null pointer"
                                         : fmt::format("{}, but {} is null", at, subject.title));
    if (fault.object.kind == Kind::freed)
      return finding("use after free", at + ", which has been freed");
    if (!is_inside)
      return finding("out of bounds", fmt::format("{}, but {}", at, extent(subject, fault.size)));
    if (fault.address % fault.alignment != 0)
      return finding("misaligned access",
                     fmt::format("{}, which is not aligned to {} bytes", at, fault.alignment));
    return finding("write to read-only memory",
                   fmt::format("{}, but {} is read-only", at, subject.title));
  }

  Finding describe(const Hazard& hazard) {
    const auto& [kind, party, other, object, position, bytes, count] = hazard;
    const Subject subject = subject_of(object, bytes);
    const auto finding = [&](std::string_view name, const std::string& text) {
      const auto [first, last] = std::minmax(hazard.party.place, hazard.other.place);
      return Finding{last, heading(hazard.party.place, name),
                     subject.name + where(first) + where(last),
                     text + (first != last ? quote(first) : "") + quote(last), hazard.count};
    };
    const std::string one = work_item(party.item);
    const std::string another = work_item(other.item);
    const std::string doing = fmt::format("{} {} {} at {}", one, verb(party.step),
                                          counted(bytes, "byte"), element(subject, position));
    switch (kind) {
    case Hazard::Kind::race:
      return finding("race",
                     fmt::format("{}, and {} {} there{}, {}", doing, another, verb(other.step),
                                 other.place == 0 ? "" : " at " + where(other.place),
                                 party.item / group_items() == other.item / group_items()
                                     ? "with no barrier between them"
                                     : "in another work-group"));
    case Hazard::Kind::unwritten_read:
      return finding("unwritten local memory", doing + ", which no work-item has written");
    case Hazard::Kind::missed_barrier:
      return finding("divergent barrier",
                     fmt::format("{} reaches this barrier, but {} does not", one, another));
    default:
      return finding("divergent barrier",
                     fmt::format("{} reaches this barrier, but {} waits at another{}", one, another,
                                 other.place == 0 ? "" : ", at " + where(other.place)));
    }
  }

private:
  struct Subject {
    std::string name; ///< Empty if it has none.
    std::string title;
    std::int64_t element_bytes = 1;
    std::int64_t bytes_before = 0;
  };

  static std::string_view verb(checks::Step step) {
    constexpr auto verbs = std::to_array<std::string_view>(
        {"reads", "writes", "atomically reads", "atomically writes"});
    return step <= checks::Step::atomic_write ? verbs[static_cast<std::size_t>(step)] : "";
  }

  /// Of what a pointer points to, or of an array's innermost elements. Zero if that has no size.
  std::uint64_t element_size(spirv::Id pointer) try {
    const spirv::Module& module = scene_.module;
    spirv::Id type = module.definition(module.definition(pointer).type).operand(1);
    while (module.definition(type).opcode == spv::Op::OpTypeArray)
      type = module.definition(type).operand(0);
    return types_.size(type);
  } catch (const Error&) {
    return 0;
  }

  Subject subject_of(checks::Object object, std::uint64_t bytes) {
    const spirv::Module& module = scene_.module;
    const bool is_variable = object.kind == Kind::variable;
    Subject subject{.title = is_variable ? "a variable" : "an allocation"};
    if (object.index == checks::Object::nameless) return subject;

    std::uint64_t size = 0;
    if (is_variable) {
      // Clang calls a local array "kernel.tile", and an inlined private one "row.i".
      std::string_view name = module.name(object.index);
      name = name.substr(0, name.find(' '));
      const bool is_private = module.definition(object.index).opcode != spv::Op::OpVariable ||
                              module.definition(object.index).operand(0) ==
                                  static_cast<spirv::Word>(spv::StorageClass::Function);
      if (!is_private) name.remove_prefix(name.find('.') + 1);
      subject.name = name.substr(0, name.find('.'));
      size = element_size(object.index);
    } else {
      const Parameter& parameter = scene_.kernel.parameters[object.index];
      subject.name =
          parameter.name.empty() ? fmt::format("argument{}", object.index) : parameter.name;
      subject.bytes_before = static_cast<std::int64_t>(scene_.bytes_before[object.index]);
      const auto declared = module.function(module.entry_points().front().function).parameters;
      if (parameter.kind != ParameterKind::image)
        size = element_size(declared[object.index].result);
      // SPIR-V has pointers to bytes where its writer knew no better.
      if (size == 1 && parameter.type_name.find("char") == std::string::npos) size = 0;
    }
    subject.element_bytes =
        static_cast<std::int64_t>(size != 0 ? size : std::clamp<std::uint64_t>(bytes, 1, 128));
    if (!subject.name.empty()) subject.title = fmt::format("'{}'", subject.name);
    return subject;
  }

  static std::string element(const Subject& subject, std::int64_t position) {
    const auto offset =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(position) - subject.bytes_before);
    if (subject.name.empty()) return fmt::format("byte {} of {}", offset, subject.title);
    const std::int64_t rest = offset % subject.element_bytes;
    const std::int64_t index = (offset / subject.element_bytes) - (rest < 0 ? 1 : 0);
    std::string whole = fmt::format("{}[{}]", subject.name, index);
    if (rest == 0) return whole;
    return fmt::format("byte {} of {}", rest < 0 ? rest + subject.element_bytes : rest, whole);
  }

  static std::string extent(const Subject& subject, std::uint64_t size) {
    if (subject.name.empty()) return "it has " + counted(size, "byte");
    const std::int64_t before = subject.bytes_before / subject.element_bytes;
    return fmt::format("{} has {} ({}){}", subject.title,
                       counted(size / subject.element_bytes, "element"), counted(size, "byte"),
                       before == 0 ? "" : fmt::format(", from {}[-{}] on", subject.name, before));
  }

  std::uint64_t group_items() const {
    const backend::Extents& size = scene_.launch.group_size;
    return size[0] * size[1] * size[2];
  }

  std::string work_item(const backend::Extents& id) const {
    return fmt::format("work-item ({})",
                       fmt::join(std::span(id).first(scene_.launch.dimensions), ", "));
  }

  std::string work_item(std::uint64_t linear) const {
    const backend::Launch& launch = scene_.launch;
    std::uint64_t group = linear / group_items();
    std::uint64_t local = linear % group_items();
    backend::Extents id = launch.offset;
    for (unsigned d = 0; d < 3; ++d) {
      const std::uint64_t groups = divide_rounding_up(launch.global_size[d], launch.group_size[d]);
      id[d] += (group % groups * launch.group_size[d]) + (local % launch.group_size[d]);
      group /= groups;
      local /= launch.group_size[d];
    }
    return work_item(id);
  }

  std::string where(checks::Place place) const {
    const spirv::SourceLine line = checks::line_at(place);
    if (line.number == 0) return "";
    const std::filesystem::path path = lines_.files()[line.file].path;
    return fmt::format("{}:{}", path.filename().string(), line.number);
  }

  std::string heading(checks::Place place, std::string_view kind) const {
    return place == 0 ? std::string(kind) : fmt::format("{}: {}", where(place), kind);
  }

  /// A module from another compiler may only name its files.
  static std::string text_of(const spirv::SourceFile& file) try {
    constexpr std::uintmax_t largest = 32 << 20;
    if (!file.text.empty() || std::filesystem::file_size(file.path) > largest) return file.text;
    return std::string(as_text(read_file(file.path)));
  } catch (const std::runtime_error&) {
    return {};
  }

  /// On a line of its own; empty if the text is not to be had.
  std::string quote(checks::Place place) const {
    constexpr std::size_t longest = 200;
    const spirv::SourceLine wanted = checks::line_at(place);
    if (wanted.number == 0) return "";
    const std::string text = text_of(lines_.files()[wanted.file]);
    for (const auto& [number, line] : split_lines(text))
      if (number == wanted.number)
        return fmt::format(
            "\n{:>7} | {}", number,
            line.substr(std::min(line.find_first_not_of(" \t"), line.size()), longest));
    return "";
  }

  const CheckedScene& scene_;
  const spirv::Lines lines_;
  spirv::Types types_;
};

} // namespace

std::exception_ptr report_faults(const CheckedScene& scene, std::span<const checks::Fault> faults,
                                 std::span<const Hazard> hazards) {
  const auto happened = [](const checks::Fault& fault) { return fault.count != 0; };
  if (hazards.empty() && std::ranges::none_of(faults, happened)) return nullptr;

  Reporter reporter(scene);
  std::vector<Finding> findings;
  for (const checks::Fault& fault : faults)
    if (happened(fault)) findings.push_back(reporter.describe(fault));
  for (const Hazard& hazard : hazards) findings.push_back(reporter.describe(hazard));
  std::ranges::sort(findings, {},
                    [](const Finding& each) { return std::tie(each.place, each.key); });

  const std::string& name = scene.kernel.name;
  std::string message = fmt::format("kernel '{}' has {}:", name, counted(findings.size(), "fault"));
  for (const Finding& finding : findings) {
    const std::string whole = fmt::format("{}: {}", finding.heading, finding.text);
    journal::write("fault", name, fmt::format("{} {}", finding.heading, finding.key), finding.count,
                   whole);
    message += '\n' + whole;
    if (finding.count > 1) message += fmt::format("\n        ({} times)", finding.count);
  }
  return std::make_exception_ptr(Error(errc::kernel, message));
}

} // namespace specfold::runtime
