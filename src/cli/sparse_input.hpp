#pragma once

#include <numeric>
#include <rangeholder/sparse.hpp>
#include <tuple>

#include "cli/dense_input.hpp"

namespace rangeholder::cli {

template <class Scalar>
struct SparseInput {
  Sparse<Scalar> matrix;
  double narrowing_loss;
};

/// Reads a coordinate file as a sparse operator, without ever forming the dense matrix.
template <class Scalar>
SparseInput<Scalar> read_sparse(Context<>& ctx, MatrixFile& file) {
  constexpr double least_vectors = 128;  // What any factorisation of it needs.
  constexpr double entry_bytes = sizeof(Entry) + 3 * (sizeof(Scalar) + sizeof(int));
  const MatrixHeader header = file.header();
  check_fits_in_memory(
      header, static_cast<double>(header.rows + header.cols) * least_vectors * sizeof(Scalar) +
                  static_cast<double>(header.listed) * entry_bytes);
  std::vector<Entry> entries;
  entries.reserve(header.listed);
  file.for_each_entry([&](const Entry& entry) { entries.push_back(entry); });
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.row, a.col, a.real, a.imag) < std::tie(b.row, b.col, b.real, b.imag);
  });

  std::vector<Index> offsets(header.rows + 1);
  std::vector<int> columns;
  std::vector<Scalar> values;
  Narrower<Scalar> narrower(header);
  const Entry* previous = nullptr;
  for (const Entry& entry : entries) {
    if (previous == nullptr || previous->row != entry.row || previous->col != entry.col) {
      ++offsets[entry.row + 1];
      columns.push_back(static_cast<int>(entry.col));
      values.emplace_back(0);
    }
    narrower.add(entry, values.back());
    previous = &entry;
  }
  narrower.finish();
  entries = std::vector<Entry>();
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return {
      sparse(ctx, header.rows, header.cols, to_device(offsets.data(), header.rows + 1),
             to_device(columns.data(), columns.size()), to_device(values.data(), values.size())),
      narrower.loss()};
}

}  // namespace rangeholder::cli
