#include "numastream/detail/keys/key_index.hpp"

#include <new>
#include <utility>

#include "machine/pages.hpp"
#include "numastream/detail/machine/placed_memory.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {

namespace {

// A table of half a huge page or more gets whole ones.
bool is_large(std::size_t bytes) { return bytes >= huge_page_bytes / 2; }

}  // namespace

void* allocate_table(std::size_t bytes, std::size_t alignment) {
  if (!is_large(bytes)) return ::operator new(bytes, std::align_val_t{alignment});
  bytes = (bytes + huge_page_bytes - 1) / huge_page_bytes * huge_page_bytes;
  void* const table = ::operator new(bytes, std::align_val_t{huge_page_bytes});
  advise_huge_pages(table, bytes);
  return table;
}

void free_table(void* table, std::size_t bytes, std::size_t alignment) noexcept {
  ::operator delete(table, std::align_val_t{is_large(bytes) ? huge_page_bytes : alignment});
}

key_index::key_index() = default;
key_index::key_index(const key_index& other) = default;
key_index::key_index(key_index&& other) noexcept = default;
key_index& key_index::operator=(const key_index& other) = default;
key_index& key_index::operator=(key_index&& other) noexcept = default;
key_index::~key_index() = default;

void key_index::keep_sparse() {
  if (heads_.bucket_count() < 16384 && heads_.size() * 8 > heads_.bucket_count() && heads_.size() >= 8) {
    heads_.rehash(heads_.bucket_count() * 4);
  }
}

void key_index::add(std::uint64_t hash) {
  if (next_.size() == absent) throw error("one hash partition cannot hold more than 2^32 - 1 keys");
  const auto position = static_cast<std::uint32_t>(next_.size());
  next_.push_back(std::exchange(heads_.try_emplace(static_cast<std::uint32_t>(hash), absent).first.value(), position));
}

void key_index::reserve(std::size_t keys) {
  heads_.reserve(2 * keys);
  next_.reserve(keys);
}

void key_index::clear() noexcept {
  heads_.clear();
  next_.clear();
}

}  // namespace numastream::detail
