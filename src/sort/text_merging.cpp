#include <string_view>

#include "machine/fork_guard.hpp"
#include "numastream/detail/sort/sort.hpp"
#include "numastream/detail/sort/sort_input.hpp"

namespace numastream::detail {
namespace {

std::string_view text_at(const void* element) { return *static_cast<const std::string_view*>(element); }

constexpr element_codec view_codec = [] {
  element_codec codec = make_codec<std::string_view>();
  codec.is_record = false;
  codec.borrows = true;
  codec.write = [](bytes& out, const void* element, const void* upcoming) {
    __builtin_prefetch(text_at(upcoming).data());
    __builtin_prefetch(text_at(upcoming).data() + text_at(upcoming).size());
    const std::string_view text = text_at(element);
    put_size(out, text.size());
    out.append(text.data(), text.size());
    return allocated_bytes(text.size() + 1);
  };
  codec.read = [](std::span<const std::byte>& in, void* place) { ::new (place) std::string_view(take_text(in)); };
  return codec;
}();

template <sort_order Order>
const sort_rules& rules_for() {
  using less = by_key<std::identity>;
  static constexpr auto compare = [](const void* a, const void* b) {
    return sorts_before(text_at(a), text_at(b), Order);
  };
  static constexpr auto sort = [](const sort_source& in, const run& alone, function_ref<void(sorted_view)> use) {
    use({.places = sorted_addresses<std::string_view>(in, less{{}, Order}, alone).data()});
  };
  static constinit std::atomic<sort_rules*> rules{nullptr};
  return made_once(rules,
                   [] { return sort_rules{view_codec, working_bytes<std::string_view, less>(), compare, sort}; });
}

}  // namespace

const sort_rules& text_merging_rules(sort_order order) {
  return order == ascending ? rules_for<ascending>() : rules_for<descending>();
}

}  // namespace numastream::detail
