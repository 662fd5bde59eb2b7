// A source of your own: the values of a binary tree, in order, each subtree read on the node that holds it.
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <numastream/numastream.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace ns = numastream;

namespace {

struct tree {
  std::unique_ptr<tree> left;
  std::int64_t value = 0;
  std::unique_ptr<tree> right;
  std::size_t size = 0;
};

// Lopsided on purpose: the library evens the work out by splitting the largest part first.
std::unique_ptr<tree> grow(std::int64_t first, std::int64_t last) {
  if (first > last) return nullptr;
  const std::int64_t root = first + ((last - first) / 5);
  return std::make_unique<tree>(
      tree{grow(first, root - 1), root, grow(root + 1, last), static_cast<std::size_t>(last - first + 1)});
}

class tree_spliterator {
 public:
  using value_type = std::int64_t;

  explicit tree_spliterator(const tree* root) { push_subtree(root); }

  // Gives away the next part, after opening a lone subtree into its left, its value and its right.
  std::optional<tree_spliterator> try_split() {
    if (pending_.size() == 1 && pending_.back().whole) open_next();
    if (pending_.size() < 2) return std::nullopt;
    tree_spliterator prefix(nullptr);
    prefix.pending_.push_back(pending_.back());
    pending_.pop_back();
    return prefix;
  }

  template <std::invocable<std::int64_t> Action>
  bool try_advance(Action&& action) {
    while (!pending_.empty() && pending_.back().whole) open_next();
    if (pending_.empty()) return false;
    const std::int64_t value = pending_.back().root->value;
    pending_.pop_back();
    action(value);
    return true;
  }

  [[nodiscard]] std::size_t estimate_size() const {
    std::size_t size = 0;
    for (const part& each : pending_) size += each.whole ? each.root->size : 1;
    return size;
  }

  // An address will do: the library asks the kernel for its node.
  [[nodiscard]] const void* home() const { return pending_.empty() ? nullptr : pending_.front().root; }

 private:
  struct part {
    const tree* root = nullptr;
    bool whole = false;  // The subtree, or else only its root's value.
  };

  void push_subtree(const tree* root) {
    if (root != nullptr) pending_.push_back({root, true});
  }

  void open_next() {
    const tree* const root = pending_.back().root;
    pending_.pop_back();
    push_subtree(root->right.get());
    pending_.push_back({root, false});
    push_subtree(root->left.get());
  }

  std::vector<part> pending_;  // A stack: the next part is at the back.
};

}  // namespace

int main() {
  const std::unique_ptr<tree> root = grow(1, 1'000'000);
  std::cout << "sum " << ns::from(tree_spliterator(root.get())).sum() << '\n';

  const auto in_place = [](std::pair<std::size_t, std::int64_t> each) {
    return std::cmp_equal(each.first + 1, each.second);
  };
  std::cout << "in order " << ns::from(tree_spliterator(root.get())).enumerate().filter(in_place).count() << '\n';
}
