#include "command/store.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "command/store_files.hpp"
#include "numastream/file_error.hpp"

namespace numastream::command {
namespace {

void print_info(const std::string& path) {
  const any_file file = self_describing_file(path);
  const file_summary summary = describe_file(file);
  fmt::print("file:      {}\nformat:    {}\ntype:      {}\nelements:  {}\nbytes:     {} stored, {} in memory\n", path,
             file.format == file_format::npy ? "npy" : "stored", summary.type, summary.size, summary.stored_bytes,
             summary.size * summary.element_bytes);
}

void print_verdict(const std::string& path) {
  const any_file file = self_describing_file(path);
  const file_summary summary = verify_file(file);
  fmt::print("{}: ok, {} elements of {}{}\n", path, summary.size, summary.type,
             file.format == file_format::npy ? " (.npy has no checksums: only its header and size were checked)" : "");
}

/// Goes on after a bad file, and fails at the end.
void add_inspection(CLI::App& store, const char* name, const char* description, void (*inspect)(const std::string&)) {
  const auto paths = std::make_shared<std::vector<std::string>>();
  CLI::App* const command = store.add_subcommand(name, description);
  command->add_option("FILE", *paths, "Stored collections or .npy files")->required();
  command->callback([paths, inspect] {
    bool failed = false;
    for (const std::string& path : *paths) {
      try {
        inspect(path);
      } catch (const file_error& problem) {
        fmt::print(stderr, "numastream: {}\n", problem.what());
        failed = true;
      }
    }
    if (failed) throw CLI::RuntimeError(1);
  });
}

void add_convert(CLI::App& store) {
  const auto job = std::make_shared<conversion>();
  const CLI::IsMember formats(std::vector<std::string>(format_names.begin(), format_names.end()));
  CLI::App* const command = store.add_subcommand("convert", "Copy a file's elements into another format");
  command->add_option("INPUT", job->input, "The file to read, or - for text on standard input")->required();
  command->add_option("OUTPUT", job->output, "The file to write, or - for standard output")->required();
  command->add_option("--from", job->from, "The input's format, if neither its contents nor its name tell")
      ->check(formats);
  command->add_option("--to", job->to, "The output's format, if its name (.nsc, .npy, .bin, .txt) does not tell")
      ->check(formats);
  command->add_option("--type", job->type, "The numbers' type, which raw and text input need")
      ->check(CLI::IsMember(number_type_names()));
  command->add_flag("--compress", job->compress, "Pack the blocks of a stored collection");
  command->add_option("--offset", job->offset, "Bytes to skip in raw input")->check(CLI::NonNegativeNumber);
  command->add_option("--byte-order", job->byte_order, "Of raw input, or else of raw output")
      ->check(CLI::IsMember({"little", "big"}));
  command->callback([job] { convert(*job); });
}

}  // namespace

void add_store_command(CLI::App& app) {
  CLI::App& store = *app.add_subcommand("store", "Examine, check and convert stored collections");
  store.require_subcommand(1);
  add_inspection(store, "info", "Print a file's element type, count and size", print_info);
  add_inspection(store, "verify", "Read a whole file, and check every checksum", print_verdict);
  add_convert(store);
}

}  // namespace numastream::command
