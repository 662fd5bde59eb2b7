// Writes the distinct lines of some texts in byte order, as `LC_ALL=C sort -u` does, with the work shared among ranks.
//
//   mpirun --map-by ppr:1:node --bind-to none example_unique_lines OUTPUT FILE...
//   sbatch --nodes=4 --ntasks-per-node=1 --exclusive --mem=0
//          --wrap 'srun --cpu-bind=none --mpi=pmix example_unique_lines OUTPUT FILE...'

#include <iostream>
#include <numastream/cluster.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace ns = numastream;

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: example_unique_lines OUTPUT FILE...");
  const std::vector<std::string> files(argv + 2, argv + argc);
  const ns::cluster world;

  // Every rank runs these lines, and each reads only its share of the files.
  ns::locality_report report;
  ns::lines(files).across(world).measure(report).distinct().sorted().write_lines(argv[1]);

  // Every rank gets the result, so one prints it.
  const std::size_t count = ns::lines(argv[1]).across(world).count();
  if (world.rank() == 0) std::cout << count << " distinct lines\n" << report;
  return 0;
} catch (const std::exception& problem) {
  std::cerr << std::string(problem.what()) + '\n';
  return 1;
}
