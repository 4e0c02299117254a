// How much each input matters to a function, found by shuffling it among rows.
#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

namespace gpstack::examples {

/// Gives a row of outputs for each row of its argument.
using RowFunction = std::function<Eigen::MatrixXd(const Eigen::MatrixXd&)>;

/// For each input, ½ E |m(x) − m(x′)|², where x′ takes that input from another row: Sobol's total effect on m. Unlike a
/// lengthscale, it means the same under every kernel, depth and likelihood. `inputs` lists the columns of each input.
///
/// A row costs time in proportion to its columns, so all rows for every input would be quadratic in them. Beyond 48
/// inputs, they therefore share a fixed number of rows, and the 16 that matter most are then measured on all rows.
std::vector<double> total_effects(const RowFunction& m, const Eigen::MatrixXd& x,
                                  const std::vector<std::vector<Eigen::Index>>& inputs);

}  // namespace gpstack::examples
