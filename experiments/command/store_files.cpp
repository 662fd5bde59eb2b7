#include "command/store_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <optional>

#include "numastream/file_error.hpp"

namespace numastream::command {
namespace {

std::optional<file_format> format_by_name(const std::filesystem::path& path) {
  const std::string ending = path.extension();
  if (ending == ".nsc") return file_format::stored;
  if (ending == ".npy" || ending == ".npz") return file_format::npy;
  if (ending == ".bin" || ending == ".raw") return file_format::raw;
  if (ending == ".txt" || ending == ".csv" || path == "-") return file_format::text;
  const bool compressed = ending == ".gz" || ending == ".zst";
  if (compressed && format_by_name(path.stem()).value_or(file_format::text) == file_format::text) {
    return file_format::text;
  }
  return std::nullopt;
}

std::optional<file_format> format_of_input(const std::string& path) {
  std::string start(6, '\0');
  // Peeking into a pipe would take the bytes away.
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path).read(start.data(), 6);
  if (start == "\x89NSC\r\n") return file_format::stored;
  return start == "\x93NUMPY" ? file_format::npy : format_by_name(path);
}

file_format choose_format(const std::string& given, std::optional<file_format> evident, const std::string& path,
                          const char* option) {
  if (!given.empty()) return static_cast<file_format>(std::ranges::find(format_names, given) - format_names.begin());
  if (!evident) throw file_error(path, {}, fmt::format("cannot tell its format; give {} stored|npy|raw|text", option));
  return *evident;
}

void check_type(const any_file& input) {
  const bool needs_type = input.format == file_format::raw || input.format == file_format::text;
  if (needs_type && input.type.empty()) {
    throw file_error(input.path.string(), {},
                     "does not say what type its numbers have; give --type, such as --type float64");
  }
  if (needs_type || input.type.empty()) return;
  if (const std::string held = describe_file(input).type; held != input.type) {
    throw file_error(input.path.string(), {}, fmt::format("holds {}, but --type says {}", held, input.type));
  }
}

}  // namespace

any_file self_describing_file(const std::string& path) {
  return {path, format_of_input(path) == file_format::npy ? file_format::npy : file_format::stored};
}

void convert(const conversion& job) {
  const file_format from = choose_format(job.from, format_of_input(job.input), job.input, "--from");
  const file_format to = choose_format(job.to, format_by_name(job.output), job.output, "--to");
  if (job.compress && to != file_format::stored) throw error("--compress applies only to stored output");
  if (job.offset != 0 && from != file_format::raw) throw error("--offset applies only to raw input");
  if (!job.byte_order.empty() && from != file_format::raw && to != file_format::raw) {
    throw error("--byte-order applies only to raw input or output");
  }
  const std::endian order = job.byte_order == "big" ? std::endian::big : std::endian::little;
  const any_file input{job.input, from, job.type, {.offset = job.offset, .byte_order = order}};
  check_type(input);
  convert_file(input, job.output, to,
               {.stored = {job.compress}, .raw = {from == file_format::raw ? std::endian::little : order}});
}

}  // namespace numastream::command
