#include "stress/subject.hpp"

#include <algorithm>
#include <charconv>
#include <thread>

#include "property/on_numastream.hpp"
#include "stress/faults.hpp"

namespace stress {
namespace {

namespace ns = numastream;
using property::erase;
using property::pipeline;
using property::step;

bool is_text(const std::string& format) { return format.starts_with("txt"); }

number parse(std::string_view line) {
  number value = -1;
  std::from_chars(line.data(), line.data() + line.size(), value);
  return value;
}

// Erasure forgets that text needs blocks of its own, which matters to concat and where its length is unknown.
// A gate needs them too, and that is remembered.
pipeline read_file(const std::string& path, const std::string& format, bool joined = false) {
  if (!is_text(format)) return erase(ns::from(ns::stored<number>::open(path)));
  pipeline lines = erase(ns::lines(path).map(parse));
  return joined || format != "txt" ? property::add_stage(std::move(lines), {"skip", 0}) : std::move(lines);
}

void write_file(pipeline whole, const std::string& path, const std::string& format) {
  std::visit(
      [&](auto& in) {
        is_text(format) ? in.write_lines(path) : in.write_stored(path, {.compress = format == "packed"});
      },
      whole);
}

std::string input_path(const std::string& folder, const step& source) {
  return folder + "/" + std::to_string(source.argument) + "." + source.name;
}

/// A channel, and a thread that fills it.
class feed {
 public:
  explicit feed(number size) : channel(1 + (size % 50)), producer_([this, size] { produce(size); }) {}
  feed(const feed&) = delete;
  feed& operator=(const feed&) = delete;
  ~feed() { channel.close(); }

  ns::channel<number> channel;

 private:
  void produce(number size) {
    const exposure spared(false);
    try {
      for (number i = 0; i < size && channel.push(property::scramble(i)); ++i) {
      }
      channel.close();
    } catch (const ns::channel_closed&) {  // NOLINT(bugprone-empty-catch): the terminal throws the cause.
    }
  }

  std::jthread producer_;
};

pipeline source_of(const program& text, const surroundings& around) {
  const step& source = text.source;
  if (std::ranges::count(file_formats, source.name) == 0) return property::source_of(source, *around.executor);
  const auto joins = [](const step& stage) { return stage.name == "append" || stage.name == "prepend"; };
  return read_file(input_path(around.input_folder, source), source.name, std::ranges::any_of(text.stages, joins));
}

pipeline add_hook(pipeline so_far, const std::function<void()>& hook) {
  const auto call = [&hook](number /*element*/) { hook(); };
  return std::visit([&](auto& in) { return erase(in.peek(call)); }, so_far);
}

void add_controls(pipeline& whole, const surroundings& around) {
  const auto ignore = [](const ns::progress_report& /*report*/) {};
  std::visit(
      [&](auto& in) {
        in = in.on(*around.executor).stop_on(around.stop);
        if (around.grain > 0) in = in.grain(around.grain);
        if (around.report != nullptr) in = in.measure(*around.report);
        if (around.watches_progress) in = in.progress(ignore);
      },
      whole);
}

}  // namespace

void make_input_files(const std::string& folder) {
  for (const number length : file_lengths) {
    for (const std::string& format : file_formats) {
      write_file(property::source_of({"array", length}, ns::executor::standard()), input_path(folder, {format, length}),
                 format);
    }
  }
}

numbers run_exposed(const program& text, const surroundings& around) {
  std::optional<feed> live;
  if (text.source.name == "channel") live.emplace(text.source.argument);
  const exposure exposed(true);
  pipeline so_far = live ? erase(ns::from(live->channel)) : source_of(text, around);
  for (const step& stage : text.stages) {
    so_far = stage.name == "hook" ? add_hook(std::move(so_far), around.hook) : add_stage(std::move(so_far), stage);
  }
  add_controls(so_far, around);
  if (text.terminal.name != "write") return finish(std::move(so_far), text.terminal);
  write_file(std::move(so_far), around.output, format_of(text.terminal));
  return {};
}

numbers read_back(const std::string& path, const std::string& format) {
  pipeline from_file = read_file(path, format);
  // Other threads would suffer faults.
  std::visit([](auto& in) { in = in.sequential(); }, from_file);
  return finish(std::move(from_file), {"to_vector"});
}

}  // namespace stress
