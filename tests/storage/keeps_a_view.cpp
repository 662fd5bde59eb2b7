// Must not compile: the rows would point into a buffer that is reused.

#include <numastream/numastream.hpp>

struct row {
  std::string_view name;
  int cents;
};

int main() {
  return numastream::lines("sales.txt").map([](std::string_view line) { return row{line, 0}; }).to_vector()[0].cents;
}
