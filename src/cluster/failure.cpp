#include "cluster/failure.hpp"

#include <cxxabi.h>

#include <array>
#include <new>
#include <stdexcept>
#include <string>
#include <typeinfo>

#include "numastream/cluster.hpp"
#include "numastream/detail/memory/serialise.hpp"
#include "numastream/file_error.hpp"

namespace numastream::detail {
namespace {

struct description {
  std::string type;
  std::size_t kind = 0;
  std::string message;
  std::string path;
  std::optional<std::uint64_t> offset;

  void serialize(auto& archive) { archive(type, kind, message, path, offset); }
};

struct kind {
  bool (*matches)(const std::exception&);
  void (*raise)(const description&);
};

template <class Error>
constexpr kind kind_of{
    .matches = [](const std::exception& thrown) { return dynamic_cast<const Error*>(&thrown) != nullptr; },
    .raise =
        [](const description& found) {
          if constexpr (std::same_as<Error, file_error>) {
            const std::size_t prefix = std::string_view(file_error(found.path, found.offset, "").what()).size();
            throw file_error(found.path, found.offset, found.message.substr(prefix));
          } else if constexpr (std::default_initializable<Error>) {
            throw Error();
          } else {
            throw Error(found.message);
          }
        }};

// Each stands before its base.
constexpr std::array kinds{kind_of<cancelled>,
                           kind_of<file_error>,
                           kind_of<std::bad_alloc>,
                           kind_of<std::out_of_range>,
                           kind_of<std::invalid_argument>,
                           kind_of<std::domain_error>,
                           kind_of<std::length_error>,
                           kind_of<std::logic_error>,
                           kind_of<std::overflow_error>,
                           kind_of<std::underflow_error>,
                           kind_of<std::range_error>};

description describe(const std::exception_ptr& failure) {
  description found;
  found.kind = kinds.size();
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& thrown) {
    found.type = typeid(thrown).name();
    found.message = thrown.what();
    const auto* const match = std::ranges::find_if(kinds, [&](const kind& each) { return each.matches(thrown); });
    found.kind = static_cast<std::size_t>(match - kinds.begin());
    if (const auto* const in_file = dynamic_cast<const file_error*>(&thrown)) {
      found.path = in_file->path();
      found.offset = in_file->offset();
    }
  } catch (...) {
    found.type = abi::__cxa_current_exception_type()->name();
    found.message = "another rank threw something that is not a std::exception";
  }
  return found;
}

}  // namespace

bytes describe_failure(const std::exception_ptr& failure) {
  bytes out;
  put(out, describe(failure));
  return out;
}

void throw_failure(chunk described, int rank, const std::exception_ptr& own) {
  const auto found = take<description>(described);
  if (own && describe(own).type == found.type) std::rethrow_exception(own);
  if (found.kind < kinds.size()) kinds[found.kind].raise(found);
  throw remote_error(rank, found.message);
}

}  // namespace numastream::detail
