#include "spirv_to_llvm/debug_info.hpp"

#include "llvm_host/variable_notes.hpp"
#include "spirv_to_llvm/marks.hpp"

#include <llvm/Demangle/Demangle.h>

namespace specfold::spirv_to_llvm {
namespace {

std::string readable_name(std::string_view symbol) {
  const std::string demangled = llvm::demangle(symbol.substr(0, 2000));
  llvm::StringRef name = demangled;
  name.consume_front("typeinfo name for "); // As DPC++ names its kernels.
  name.consume_front("__clang_ocl_kern_imp_");
  return name.str();
}

/// The first that it has: a kernel that only wraps a function may have none.
spirv::SourceLine first_line(const spirv::Module& module, const spirv::Lines& lines) {
  for (const spirv::Function& function : llvm::reverse(module.functions()))
    if (const spirv::SourceLine line = lines.of(function.definition); line.number != 0) return line;
  return {};
}

} // namespace

DebugInfo::DebugInfo(Reader& reader, std::string_view kernel_name)
    : reader_(reader), lines_(reader.module), detail_(spirv::detail_of(reader.module)),
      builder_(reader.target) {
  for (const spirv::SourceFile& file : lines_.files())
    files_.push_back(builder_.createFile(file.path.empty() ? "unknown" : file.path, ""));
  if (files_.empty()) files_.push_back(builder_.createFile("unknown", ""));

  using Unit = llvm::DICompileUnit;
  const spirv::SourceLine start = first_line(reader.module, lines_);
  builder_.createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C99), file_of(start),
                             "specfold", detail_ != Detail::variables, "", 0, "",
                             detail_ == Detail::places ? Unit::NoDebug : Unit::FullDebug);
  reader.target.addModuleFlag(llvm::Module::Warning, "Debug Info Version",
                              llvm::DEBUG_METADATA_VERSION);
  kernel_ = create_subprogram(kernel_name, start);
}

llvm::DIFile* DebugInfo::file_of(spirv::SourceLine line) const { return files_[line.file]; }

llvm::DISubprogram* DebugInfo::create_subprogram(std::string_view name, spirv::SourceLine line) {
  return builder_.createFunction(
      file_of(line), readable_name(name), "", file_of(line), line.number,
      builder_.createSubroutineType(builder_.getOrCreateTypeArray({nullptr})), line.number,
      llvm::DINode::FlagPrototyped, llvm::DISubprogram::SPFlagDefinition);
}

llvm::DILocalScope* DebugInfo::Routine::scope_at(unsigned line) const {
  for (const Block& block : llvm::reverse(blocks))
    if (block.first_line <= line && line <= block.last_line) return block.scope;
  return subprogram;
}

void DebugInfo::add_variables(Routine& routine, const spirv::Function& function) {
  std::vector<std::pair<Id, llvm_host::VariableNote>> notes;
  for (const std::span<const Instruction> part : {function.parameters, function.body})
    for (const Instruction& each : part)
      if (auto note = llvm_host::read_variable_note(reader_.module.name(each.result), builder_))
        notes.emplace_back(each.result, *std::move(note));
  llvm::sort(notes, [](const auto& a, const auto& b) {
    return std::pair(a.second.first_line, a.first) < std::pair(b.second.first_line, b.first);
  });

  llvm::DIFile* file = routine.subprogram->getFile();
  unsigned parameters = 0;
  for (const auto& [id, note] : notes) {
    if (note.is_parameter) {
      variables_[id] = builder_.createParameterVariable(routine.subprogram, note.name, ++parameters,
                                                        file, note.first_line, note.type);
      continue;
    }
    llvm::DILocalScope* scope =
        builder_.createLexicalBlock(routine.scope_at(note.first_line), file, note.first_line, 0);
    routine.blocks.push_back({note.first_line, note.last_line, scope});
    variables_[id] =
        builder_.createAutoVariable(scope, note.name, file, note.first_line, note.type);
  }
}

void DebugInfo::enter(const spirv::Function& function) {
  const llvm::DebugLoc before = reader_.builder.getCurrentDebugLocation();
  const bool is_wrapped = frames_.size() == 1 && routines_.size() == 1 && !before;
  const Id id = function.definition.result;
  const auto [entry, is_new] = routines_.try_emplace(id);
  Routine& routine = entry->second;
  if (is_new) {
    routine.subprogram =
        frames_.empty() || is_wrapped
            ? kernel_
            : create_subprogram(reader_.module.name(id), lines_.of(function.definition));
    if (detail_ == Detail::variables) add_variables(routine, function);
  }

  llvm::DILocation* call = nullptr;
  if (routine.subprogram != kernel_) {
    const Frame& caller = frames_.back();
    call = llvm::DILocation::getDistinct(kernel_->getContext(), before ? before.getLine() : 0, 0,
                                         before ? before->getScope() : caller.routine->subprogram,
                                         caller.call);
  }
  frames_.push_back({&routine, call, before, lines_.of(function.definition)});
}

void DebugInfo::leave() {
  reader_.builder.SetCurrentDebugLocation(frames_.back().before);
  frames_.pop_back();
}

void DebugInfo::locate(const Instruction& instruction) {
  const spirv::SourceLine line = lines_.of(instruction);
  if (line.number == 0) return;
  Frame& frame = frames_.back();
  // A debugger that steps into a function should find its parameters set.
  using enum spv::Op;
  if (detail_ == Detail::variables && line == frame.heading &&
      llvm::is_contained({OpVariable, OpBitcast, OpStore}, instruction.opcode))
    return;
  frame.heading = {};
  llvm::DILocalScope* scope = frame.routine->scope_at(line.number);
  llvm::LLVMContext& context = scope->getContext();
  if (scope->getFile() != file_of(line))
    scope = llvm::DILexicalBlockFile::get(context, scope, file_of(line), 0);
  reader_.builder.SetCurrentDebugLocation(
      llvm::DILocation::get(context, line.number, 0, scope, frame.call));
}

void DebugInfo::declare(Value& variable, Id id) {
  if (id == 0) return;
  llvm::LLVMContext& context = variable.getContext();
  llvm::SmallVector<llvm::Metadata*> mark{
      llvm::ConstantAsMetadata::get(reader_.builder.getInt32(id))};
  if (auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&variable)) {
    if (const auto note = llvm_host::read_variable_note(reader_.module.name(id), builder_))
      mark.push_back(builder_.createAutoVariable(kernel_, note->name, kernel_->getFile(),
                                                 note->first_line, note->type));
    return global->setMetadata(variable_mark, llvm::MDNode::get(context, mark));
  }

  auto& memory = llvm::cast<llvm::AllocaInst>(variable);
  if (llvm::DILocalVariable* origin = variables_.lookup(id);
      origin != nullptr &&
      origin->getScope()->getSubprogram() == frames_.back().routine->subprogram) {
    mark.push_back(origin);
    memory.setDebugLoc(llvm::DILocation::get(context, origin->getLine(), 0, origin->getScope(),
                                             frames_.back().call));
  }
  memory.setMetadata(variable_mark, llvm::MDNode::get(context, mark));
}

} // namespace specfold::spirv_to_llvm
