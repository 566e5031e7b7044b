// The largest input that is read. docs/input.md states these.
#pragma once

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

constexpr Index kMostRows = 100'000'000;
constexpr Index kMostColumns = 1'000'000;
constexpr Index kLongestLineBytes = Index{64} << 20;
constexpr Index kLargestSpecBytes = Index{16} << 20;

// Compressed data may expand to this size freely, and beyond it only by this factor. Sparse counts
// reach about 100, and deflate's own limit is 1,032.
constexpr Index kFreelyExpandedBytes = Index{64} << 20;
constexpr Index kMostExpansion = 250;

// A workbook keeps the text of all its sheets in one list, which is held whole.
constexpr Index kMostWorkbookTextBytes = Index{512} << 20;

}  // namespace latentsweep::host
