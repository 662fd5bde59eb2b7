#include "files/files.hpp"

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "support/kernel_files.hpp"

with_files::with_files() : folder(std::filesystem::temp_directory_path() / "numastream-test-XXXXXX") {
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot create " + folder);
}

with_files::~with_files() { std::filesystem::remove_all(folder); }

std::string with_files::save(const std::string& name, std::string_view bytes) const {
  // Overwriting in place would make ext4 flush the file.
  std::filesystem::remove(path(name));
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

strings with_files::listing() const {
  strings names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string contents(const std::string& path) {
  std::ostringstream all;
  all << std::ifstream(path, std::ios::binary).rdbuf();
  return all.str();
}

numbers random_numbers(std::size_t count, std::uint64_t mask) {
  std::mt19937_64 random(count);
  numbers values(count);
  for (std::uint64_t& value : values) value = random() & mask;
  return values;
}

numbers read_all(const ns::stored<std::uint64_t>& source) { return ns::from(source).to_vector(); }
std::uint64_t sum_of(const ns::stored<std::uint64_t>& source) {
  return ns::from(source).reduce(std::uint64_t{0}, std::plus());
}

void store(const numbers& values, const std::string& path, ns::write_options options) {
  ns::from(values).write_stored(path, options);
}

strings lines_of(const strings& paths, std::size_t grain) {
  return grain == 0 ? ns::lines(paths).to_vector() : ns::lines(paths).grain(grain).to_vector();
}

std::size_t count_lines_of(const std::string& path) { return ns::lines(path).count(); }
void save_lines(const strings& lines, const std::string& path) { ns::from(lines).write_lines(path); }

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const ns::file_error& problem) {
    return problem.what();
  }
  return "nothing was thrown";
}

long peak_growth_of(const std::function<void()>& action) {
  const auto peak = [] { return static_cast<long>(support::status_bytes("VmHWM:") / 1024); };
  std::ofstream("/proc/self/clear_refs") << "5";
  const long before = peak();
  action();
  return peak() - before;
}

testing::Matcher<std::string> has_all(const strings& parts) {
  std::vector<testing::Matcher<std::string>> matchers;
  for (const std::string& part : parts) matchers.push_back(testing::HasSubstr(part));
  return testing::AllOfArray(matchers);
}
