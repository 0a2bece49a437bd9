#include "frontend/opencl_c/clang/file_system.hpp"

#include <llvm/Support/MemoryBuffer.h>

namespace specfold::embedded_clang {
namespace {

using namespace std::string_view_literals;

struct Header {
  std::string_view name;
  std::string_view text;
};

constexpr Header headers[] = {
#include "headers.inc"
};

/// `text` is followed by a zero, as clang needs.
class OpenFile final : public llvm::vfs::File {
public:
  OpenFile(llvm::vfs::Status status, std::string_view text)
      : status_(std::move(status)), text_(text) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override { return status_; }
  std::error_code close() override { return {}; }

  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name,
                                                               std::int64_t /*size*/,
                                                               bool /*needs_zero*/,
                                                               bool /*is_volatile*/) override {
    return llvm::MemoryBuffer::getMemBuffer(text_, name.str());
  }

private:
  llvm::vfs::Status status_;
  std::string_view text_;
};

using Opened = llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>;

Opened opened(const std::string& path, llvm::sys::fs::UniqueID id, bool is_folder,
              std::string_view text) {
  using llvm::sys::fs::file_type;
  return std::make_unique<OpenFile>(
      llvm::vfs::Status(path, id, {}, 0, 0, text.size(),
                        is_folder ? file_type::directory_file : file_type::regular_file,
                        llvm::sys::fs::all_read),
      text);
}

Opened open_header(const std::string& path) {
  constexpr std::uint64_t device = -1;
  if (path == header_folder) return opened(path, {device, std::size(headers)}, true, "");
  for (const Header& header : headers)
    if (header.name == std::string_view(path).substr(header_folder.size() + 1))
      return opened(path, {device, static_cast<std::uint64_t>(&header - headers)}, false,
                    header.text);
  return std::errc::no_such_file_or_directory;
}

class RequestedFiles final : public llvm::vfs::FileSystem {
public:
  explicit RequestedFiles(const Request& request) : request_(request) {}

  Opened openFileForRead(const llvm::Twine& name) override {
    const std::string path = name.str();
    if (path.starts_with(header_folder)) return open_header(path);
    const File& file = request_.look_up(path);
    switch (file.kind) {
    case File::Kind::missing: return std::errc::no_such_file_or_directory;
    case File::Kind::too_large: return std::errc::file_too_large;
    case File::Kind::unreadable: return std::errc::permission_denied;
    default:
      return opened(path, {file.device, file.inode}, file.kind == File::Kind::folder, file.text);
    }
  }

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& name) override {
    const Opened file = openFileForRead(name);
    if (!file) return file.getError();
    return (*file)->status();
  }

  llvm::vfs::directory_iterator dir_begin(const llvm::Twine& /*folder*/,
                                          std::error_code& error) override {
    error = std::make_error_code(std::errc::operation_not_supported);
    return {};
  }

  std::error_code setCurrentWorkingDirectory(const llvm::Twine& /*folder*/) override {
    return std::make_error_code(std::errc::operation_not_supported);
  }

  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override {
    return std::errc::operation_not_supported;
  }

private:
  const Request& request_;
};

} // namespace

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> make_file_system(const Request& request) {
  return llvm::makeIntrusiveRefCnt<RequestedFiles>(request);
}

} // namespace specfold::embedded_clang
