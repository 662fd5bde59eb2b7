#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/throws.hpp"

namespace ns = numastream;

/// Workers on four simulated nodes, with a memory budget.
inline ns::executor budgeted(ns::memory_size memory, std::size_t workers) {
  return ns::executor({.workers = workers, .topology = support::simulated(1).topology(), .memory = memory});
}

/// A run on this fails as soon as it tries to spill.
inline ns::executor without_a_folder(ns::memory_size memory) {
  return ns::executor({.memory = memory, .spill_folder = "/no/such/folder"});
}

/// Looks random, and differs for every `i`.
inline std::uint64_t scrambled(std::uint64_t i) {
  i = (i ^ i >> 31U) * 0x9e3779b97f4a7c15;
  i = (i ^ i >> 29U) * 0xd6e8feb86659fd93;
  return i ^ i >> 32U;
}

template <class Make>
auto made(std::size_t size, Make make) {
  std::vector<decltype(make(size))> items;
  items.reserve(size);
  for (std::size_t i = 0; i < size; ++i) items.push_back(make(i));
  return items;
}

template <class T, class Less>
std::vector<T> stably_sorted(std::vector<T> items, Less less) {
  std::stable_sort(items.begin(), items.end(), less);
  return items;
}
