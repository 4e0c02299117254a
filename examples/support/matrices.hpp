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

/// X and Y of a file, for programs that need no more.
inline Matrices read_matrices(const std::filesystem::path& path, const EncodingOptions& options = {}) {
  const Table table = Table::read(path);
  return to_matrices(Encoding::choose(table, options).encode(table));
}

}  // namespace gpstack::examples
