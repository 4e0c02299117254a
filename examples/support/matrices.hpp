// Encoded tables as Eigen matrices.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <vector>

#include "support/encoding.hpp"

namespace gpstack::examples {

struct Matrices {
  Eigen::MatrixXd x{};  ///< Rows by features.
  Eigen::MatrixXd y{};  ///< Rows by targets; no columns after `encode_inputs`.
};

inline Matrices to_matrices(const Encoded& data) {
  const auto stack = [&](const std::vector<std::vector<double>>& columns) {
    Eigen::MatrixXd matrix(std::ssize(data.rows), std::ssize(columns));
    double* next = matrix.data();
    for (const std::vector<double>& column : columns) next = std::ranges::copy(column, next).out;
    return matrix;
  };
  return {.x = stack(data.x), .y = stack(data.y)};
}

/// X with one column for each input, in which a category is its index, whichever way the encoding has.
inline Eigen::MatrixXd by_input(const Encoding& encoding, const Eigen::MatrixXd& x) {
  Eigen::MatrixXd values(x.rows(), std::ssize(encoding.inputs()));
  for (Eigen::Index j = 0, first = 0; const Variable& input : encoding.inputs()) {
    const Eigen::Index marks = encoding.keeps_gaps() ? 0 : std::ssize(input.categories);
    values.col(j) = x.col(first) * (marks > 0 ? 0 : 1);
    for (Eigen::Index c = 1; c < marks; ++c) values.col(j) += static_cast<double>(c) * x.col(first + c);
    first += std::max<Eigen::Index>(marks, 1);
    ++j;
  }
  return values;
}

/// The reverse of `by_input`.
inline Eigen::MatrixXd by_feature(const Encoding& encoding, const Eigen::MatrixXd& values) {
  Eigen::MatrixXd x(values.rows(), std::ssize(encoding.features()));
  for (Eigen::Index j = 0, next = 0; const Variable& input : encoding.inputs()) {
    const Eigen::Index marks = encoding.keeps_gaps() ? 0 : std::ssize(input.categories);
    if (marks == 0) x.col(next++) = values.col(j);
    for (Eigen::Index c = 0; c < marks; ++c)
      x.col(next++) = (values.col(j).array() == static_cast<double>(c)).cast<double>();
    ++j;
  }
  return x;
}

/// X and Y of a file, for programs that need no more.
inline Matrices read_matrices(const std::filesystem::path& path, const EncodingOptions& options = {}) {
  const Table table = Table::read(path);
  return to_matrices(Encoding::choose(table, options).encode(table));
}

}  // namespace gpstack::examples
