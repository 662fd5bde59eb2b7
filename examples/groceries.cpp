// The query from the York talk: the ids of the grocery transactions, from the highest value to the lowest.

#include <cstdint>
#include <cstdio>
#include <numastream/numastream.hpp>
#include <vector>

namespace ns = numastream;

namespace {

enum class category : std::uint8_t { grocery, fuel, clothing };

struct transaction {
  int id;
  category type;
  double value;
};

}  // namespace

int main() {
  const std::vector<transaction> transactions{
      {1, category::grocery, 12.50},  {2, category::fuel, 61.00},    {3, category::grocery, 80.25},
      {4, category::clothing, 35.00}, {5, category::grocery, 12.50}, {6, category::grocery, 47.10},
  };

  const std::vector<int> ids = ns::from(transactions)
                                   .filter([](const transaction& t) { return t.type == category::grocery; })
                                   .sorted_by(&transaction::value, ns::descending)
                                   .map(&transaction::id)
                                   .to_vector();
  for (const int id : ids) std::printf("%d\n", id);
}
