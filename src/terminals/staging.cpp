#include "numastream/terminals/staging.hpp"

namespace numastream::detail {

std::size_t arrange(std::vector<staged_piece>& pieces) {
  std::ranges::sort(pieces, {}, [](const staged_piece& piece) { return std::pair(piece.block, piece.sequence); });
  std::size_t total = 0;
  for (staged_piece& piece : pieces) piece.offset = std::exchange(total, total + piece.size);
  return total;
}

}  // namespace numastream::detail
