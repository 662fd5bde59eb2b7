#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace numastream::command {

/// A new, private folder in `parent`, which is removed with its contents at the end.
class scratch_folder {
 public:
  explicit scratch_folder(const std::filesystem::path& parent = std::filesystem::temp_directory_path()) {
    std::string name = std::filesystem::absolute(parent / "numastream-XXXXXX");
    if (mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot make a folder in " + parent.string());
    }
    path_ = name;
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace numastream::command
