#include "frontend/sycl/bitcode.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Bitcode/LLVMBitCodes.h>
#include <llvm/Bitstream/BitstreamReader.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <span>

namespace specfold::frontend {
namespace {

/// A record without an abbreviation is its code, its length and its fields, each in chunks of five
/// bits and a sixth that says "more follows". A last field of zero can become one more chunk of the
/// field before it. Nothing moves then, so the offsets that the file holds stay true.
class RecordShortener {
public:
  explicit RecordShortener(llvm::SmallVectorImpl<char>& bitcode)
      : bitcode_(bitcode), cursor_(llvm::StringRef(bitcode.data(), bitcode.size())) {}

  void run() {
    llvm::cantFail(cursor_.JumpToBit(32));
    while (llvm::cantFail(cursor_.advance()).ID != llvm::bitc::MODULE_BLOCK_ID)
      llvm::cantFail(cursor_.SkipBlock());
    visit_block(llvm::bitc::MODULE_BLOCK_ID);
  }

private:
  static constexpr unsigned chunk = 6;

  void visit_block(unsigned block) {
    using llvm::BitstreamEntry;
    llvm::cantFail(cursor_.EnterSubBlock(block));
    for (BitstreamEntry entry = llvm::cantFail(cursor_.advance());
         entry.Kind == BitstreamEntry::Record || entry.Kind == BitstreamEntry::SubBlock;
         entry = llvm::cantFail(cursor_.advance())) {
      if (entry.Kind == BitstreamEntry::SubBlock)
        visit_inner_block(entry.ID);
      else if (block == llvm::bitc::METADATA_BLOCK_ID && entry.ID == llvm::bitc::UNABBREV_RECORD)
        visit_metadata();
      else
        llvm::cantFail(cursor_.skipRecord(entry.ID));
    }
  }

  void visit_inner_block(unsigned block) {
    if (block == llvm::bitc::BLOCKINFO_BLOCK_ID) {
      abbreviations_ = *llvm::cantFail(cursor_.ReadBlockInfoBlock());
      cursor_.setBlockInfo(&abbreviations_);
    } else if (block == llvm::bitc::METADATA_BLOCK_ID || block == llvm::bitc::FUNCTION_BLOCK_ID) {
      visit_block(block);
    } else {
      llvm::cantFail(cursor_.SkipBlock());
    }
  }

  void visit_metadata() {
    const std::uint64_t length_at = cursor_.GetCurrentBitNo() + chunk;
    llvm::SmallVector<std::uint64_t, 32> fields;
    const unsigned code = llvm::cantFail(cursor_.readRecord(llvm::bitc::UNABBREV_RECORD, fields));
    const bool has_grown = (code == llvm::bitc::METADATA_COMPILE_UNIT && fields.size() == 23) ||
                           (code == llvm::bitc::METADATA_BASIC_TYPE && fields.size() == 9);
    if (!has_grown || fields.back() != 0) return;
    flip(length_at); // Both lengths are odd.
    flip(cursor_.GetCurrentBitNo() - chunk - 1);
  }

  void flip(std::uint64_t bit) { bitcode_[bit / 8] ^= static_cast<char>(1U << (bit % 8)); }

  llvm::SmallVectorImpl<char>& bitcode_;
  llvm::BitstreamCursor cursor_;
  llvm::BitstreamBlockInfo abbreviations_;
};

} // namespace

void remove_newer_hints(llvm::Module& module) {
  for (llvm::Function& function : module) {
    function.removeFnAttr(llvm::Attribute::NoCreateUndefOrPoison);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      if (instruction.isLifetimeStartOrEnd()) instruction.eraseFromParent();
  }
}

Bytes write_bitcode(const llvm::Module& module) {
  llvm::SmallVector<char, 0> bitcode;
  {
    llvm::BitcodeWriter writer(bitcode);
    writer.writeModule(module);
    writer.writeStrtab();
  }
  if (!module.debug_compile_units().empty()) RecordShortener(bitcode).run();
  const auto bytes = std::as_bytes(std::span(bitcode));
  return {bytes.begin(), bytes.end()};
}

} // namespace specfold::frontend
