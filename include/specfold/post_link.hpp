#pragma once

#include "specfold/reflection.hpp"

#include <filesystem>
#include <span>

namespace specfold {

/// docs/sycl.md gives the flag of `sycl-post-link` for each.
struct PostLinkOptions {
  enum class Split : std::uint8_t { none, source, kernel };
  enum class Constants : std::uint8_t { keep, native, emulation };
  enum class Format : std::uint8_t { bitcode, text, spirv };

  Split split = Split::none;
  Constants constants = Constants::keep;
  Format format = Format::bitcode;
  /// Follows each image that reads constants with a copy that has their defaults built in.
  bool default_images = false;
  bool only_kernels_as_entry_points = false;
  /// Lets an image call functions that another program's images define.
  bool image_dependencies = false;
  /// DPC++'s `lib` folder, for the parts of its device library that the input lacks.
  std::filesystem::path device_library_folder{};

  /// Property sets beyond the device requirements and the constants.
  bool parameter_info = false;
  bool program_metadata = false;
  bool kernel_names = false;
  bool exported_symbols = false;
  bool imported_symbols = false;
  bool device_globals = false;
};

struct PostLinkImage {
  Bytes code;
  std::string properties; ///< The text of a `.prop` file.
  std::vector<std::string> entry_points;
};

struct PostLinkResult {
  PostLinkOptions::Format format = PostLinkOptions::Format::bitcode;
  std::vector<PostLinkImage> images;
  std::vector<std::string> warnings;
};

/// Splits a module of SYCL device code, as LLVM bitcode or text, and lowers the constants of each
/// part. `name` stands for the module in messages. Throws `errc::invalid` for malformed input and
/// `errc::feature_not_supported` for a module that needs what specfold lacks.
SPECFOLD_API PostLinkResult post_link(std::span<const std::byte> module, std::string_view name,
                                      const PostLinkOptions& options);

struct TableOptions {
  struct Output {
    std::filesystem::path table;
    std::string target{}; ///< Recorded in the property files.
  };

  /// The tables share their code and symbol files, which are named after the first.
  std::vector<Output> outputs;
  std::filesystem::path folder{}; ///< Of the images' files; by default, that of the first table.
  bool properties = true;
  bool symbols = true;
};

/// Writes the images' files and the tables. No file is replaced until all have been written.
SPECFOLD_API void write_tables(const PostLinkResult& result, const TableOptions& options);

} // namespace specfold
