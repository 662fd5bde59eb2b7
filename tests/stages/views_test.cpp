// What may be kept. What may not is in tests/diagnostics.
#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/expected.hpp"

namespace {

class customer {
 public:
  explicit customer(std::string name) : name_(std::move(name)) {}
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};
class declared_customer : public customer {
  using customer::customer;
};

}  // namespace

template <>
inline constexpr bool numastream::owning<declared_customer> = true;

namespace {

namespace ns = numastream;
using std::string;
using testing::ElementsAre;

string text_of(int x) { return string(30, 'x') + std::to_string(x); }
auto texts() { return ns::range(0, 1000).on(support::simulated(4)).map(text_of); }

TEST(views, of_temporaries_are_kept_as_strings_in_a_deduced_container) {
  const auto view = [](const string& text) { return std::string_view(text); };
  EXPECT_EQ(texts().map(view).collect(ns::to<std::set>()), texts().collect(ns::to<std::set<string>>()));
}

TEST(views, of_a_lone_temporary_character_are_kept_as_strings) {
  const auto view = [](const char& letter) { return std::string_view(&letter, 1); };
  EXPECT_THAT(ns::range('a', 'd').map(view).to_vector(), ElementsAre("a", "b", "c"));
}

TEST(views, of_a_buffer_that_is_filled_again_are_kept_as_strings) {
  const auto next = [buffer = string(), i = 0]() mutable { return std::string_view(buffer = text_of(i++)); };
  EXPECT_EQ(ns::generate(next).on(support::simulated(4)).limit(1000).to_vector(), texts().to_vector());

  const std::vector<int> numbers = ns::range(0, 1000).to_vector();
  const auto refill = [](int x) -> const auto& {
    thread_local std::vector<string> buffer;
    return buffer = {text_of(x)};
  };
  const auto view = [](const string& text) { return std::string_view(text); };
  EXPECT_EQ(ns::from(numbers).flat_map(refill).map(view).to_vector(), texts().to_vector());
}

TEST(views, of_what_a_callback_has_captured_are_kept_as_strings) {
  const auto inner = [](int x) {
    return ns::range(0, 1).map([text = text_of(x)](int from) { return std::string_view(text).substr(from); });
  };
  EXPECT_EQ(ns::range(0, 1000).flat_map(inner).to_vector(), texts().to_vector());
  auto listed = ns::of(text_of(1), std::string_view("b"));
  EXPECT_THAT(listed.to_vector(), ElementsAre(text_of(1), "b"));
}

TEST(views, of_another_field_of_a_temporary_are_kept_as_strings) {
  struct document {
    string text;
    std::vector<std::string_view> words;
    std::string_view title;
  };
  const auto parse = [](string text) {
    document made{std::move(text), {}, {}};
    made.words = {made.title = made.text};
    return made;
  };
  EXPECT_EQ(texts().map(parse).map(&document::title).to_vector(), texts().to_vector());
  EXPECT_EQ(texts().map(parse).flat_map(&document::words).to_vector(), texts().to_vector());
}

TEST(views, of_what_lasts_stay_views) {
  struct word {
    std::string_view text;
    std::size_t size;
  };
  const std::vector<string> kept = texts().to_vector();
  const auto as_word = [](const auto& text) { return word{text, text.size()}; };
  const auto shortened = [](const word& whole) { return word{whole.text.substr(30), 0}; };
  const auto words = ns::from(kept).map(as_word).sorted_by(&word::text).map(shortened).to_vector();
  EXPECT_EQ(words.back().text.data(), kept[999].data() + 30);

  const std::map<string, word> table{{kept[3], words[0]}};
  const auto look_up = [&](const string& text) { return table.contains(text) ? &table.at(text) : nullptr; };
  EXPECT_EQ(texts().map(look_up).to_vector()[3], &table.at(kept[3]));
  EXPECT_EQ(texts().filter_map(look_up).find_first()->text, "0");
}

TEST(views, do_not_stop_what_plainly_owns_its_data) {
  const auto parse = [](const string& text) { return support::expected<string, int>(text); };
  EXPECT_EQ(texts().map(parse).to_vector()[7].value(), text_of(7));

  const auto take_over = [](string text) { return customer(std::move(text)); };
  const auto longer = [](const customer& a, const customer& b) { return a.name().size() < b.name().size() ? b : a; };
  EXPECT_EQ(texts().map(take_over).sorted_by(&customer::name).reduce(longer)->name(), text_of(100));
  EXPECT_EQ(texts().map([](const string& text) { return declared_customer(text); }).to_vector().size(), 1000);

  struct scratch {
    std::mt19937 random;
    std::ostringstream out;
  };
  const auto echo = [](scratch& own, const string& text) { return own.out.str(text), own.out.str(); };
  EXPECT_EQ(texts().map_with([] { return scratch(); }, echo).to_vector(), texts().to_vector());
}

}  // namespace
