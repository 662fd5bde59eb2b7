// Prices binary orders from a table that every node has a copy of, and writes them back sorted by customer and value.
// The files hold the structs below, end to end. A product's number is its place in the table.
//
//   example_enrich PRODUCTS ORDERS OUTPUT

#include <cstdint>
#include <iostream>
#include <numastream/numastream.hpp>
#include <stdexcept>
#include <string>
#include <utility>

namespace ns = numastream;

namespace {

struct product {
  std::uint32_t category;
  std::uint32_t cents;
};

struct order {
  std::uint64_t customer;
  std::uint32_t product;
  std::uint32_t quantity;
};

struct priced_order {
  order placed;
  std::uint64_t category;
  std::uint64_t cents;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: example_enrich PRODUCTS ORDERS OUTPUT");
  const ns::replicated products(ns::from(ns::stored<product>::open_raw(argv[1])).to_vector());

  ns::from(ns::stored<order>::open_raw(argv[2]))
      .map([&](const order& each) {
        const auto& table = products.local();
        if (each.product >= table.size()) throw std::runtime_error("unknown product " + std::to_string(each.product));
        const product& sold = table[each.product];
        return priced_order{each, sold.category, std::uint64_t{sold.cents} * each.quantity};
      })
      .sorted_by([](const priced_order& each) { return std::pair(each.placed.customer, each.cents); })
      .write_raw(argv[3]);
  return 0;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
