#include "numastream/detail/keys/lazy_indexes.hpp"

#include <algorithm>
#include <memory>

namespace numastream::detail {
namespace {

// Of threads that race to make the same thing, the first one's is used.
template <class T>
T& publish(std::atomic<T*>& place, std::unique_ptr<T> made) noexcept {
  T* earlier = nullptr;
  return place.compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
}

}  // namespace

lazy_indexes::~lazy_indexes() {
  const std::unique_ptr<indexes> all(parts_.load());
  if (!all) return;
  for (const std::atomic<key_index*>& each : *all) delete each.load();
}

const key_index& lazy_indexes::build(std::size_t part, std::size_t parts, std::size_t keys,
                                     function_ref<std::uint64_t(std::size_t)> hash_at) const {
  if (parts_.load() == nullptr) publish(parts_, std::make_unique<indexes>(std::max<std::size_t>(parts, 1)));
  auto index = std::make_unique<key_index>();
  index->reserve(keys);
  for (std::size_t i = 0; i < keys; ++i) index->add(hash_at(i));
  return publish((*parts_.load())[part], std::move(index));
}

}  // namespace numastream::detail
