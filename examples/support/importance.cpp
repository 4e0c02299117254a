#include "support/importance.hpp"

#include <algorithm>
#include <numeric>

#include "gpstack/tools.hpp"

namespace gpstack::examples {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using InputColumns = std::vector<std::vector<Index>>;

constexpr std::size_t most_measured_in_full = 48;
constexpr std::size_t leaders = 16;
constexpr std::size_t shared_rows = 8192;
constexpr std::size_t rows_at_once = 512;

/// One row with one input taken from its partner, and the weight of that change in the input's effect.
struct Swap {
  std::size_t input{};
  Index row{};
  double weight{};
};

/// An equal number of swaps for each input. Only rows that a swap changes are spent, so a rare category is not missed.
std::vector<Swap> sample_swaps(const MatrixXd& x, const MatrixXd& partners, const InputColumns& inputs) {
  const std::size_t each = std::max<std::size_t>(shared_rows / inputs.size(), 2);
  std::vector<Swap> swaps;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    std::vector<Index> changed;
    for (Index i = 0; i < x.rows(); ++i) {
      if (std::ranges::any_of(inputs[input], [&](Index c) { return x(i, c) != partners(i, c); })) changed.push_back(i);
    }
    const std::size_t taken = std::min(each, changed.size());
    for (std::size_t k = 0; k < taken; ++k) {
      const double stands_for = static_cast<double>(changed.size()) / static_cast<double>(taken);
      swaps.push_back({input, changed[(input + (k * changed.size() / taken)) % changed.size()], stands_for});
    }
  }
  return swaps;
}

/// The sum of |m(x) − m(x′)|² over all rows for each input, estimated from a sample of them.
std::vector<double> sampled_sums(const RowFunction& m, const MatrixXd& x, const MatrixXd& partners,
                                 const InputColumns& inputs) {
  const std::vector<Swap> swaps = sample_swaps(x, partners, inputs);
  std::vector<double> sums(inputs.size());
  for (std::size_t first = 0; first < swaps.size(); first += rows_at_once) {
    const auto swap = [&](Index i) { return swaps[first + static_cast<std::size_t>(i)]; };
    MatrixXd before(static_cast<Index>(std::min(rows_at_once, swaps.size() - first)), x.cols());
    for (Index i = 0; i < before.rows(); ++i) before.row(i) = x.row(swap(i).row);
    MatrixXd after = before;
    for (Index i = 0; i < after.rows(); ++i) {
      for (const Index c : inputs[swap(i).input]) after(i, c) = partners(swap(i).row, c);
    }
    const MatrixXd change = m(after) - m(before);
    for (Index i = 0; i < change.rows(); ++i) sums[swap(i).input] += swap(i).weight * change.row(i).squaredNorm();
  }
  return sums;
}

}  // namespace

std::vector<double> total_effects(const RowFunction& m, const MatrixXd& x, const InputColumns& inputs) {
  MatrixXd partners(x.rows(), x.cols());
  for (Index i = 0; i < x.rows(); ++i) partners.row(i) = x.row(tools::permuted(i, x.rows(), 0));

  std::vector<double> effects(inputs.size());
  std::vector<std::size_t> in_full(inputs.size());
  std::iota(in_full.begin(), in_full.end(), 0);
  if (inputs.size() > most_measured_in_full) {
    effects = sampled_sums(m, x, partners, inputs);
    std::ranges::stable_sort(in_full, [&](std::size_t a, std::size_t b) { return effects[a] > effects[b]; });
    in_full.resize(leaders);
  }
  const MatrixXd unchanged = m(x);
  for (const std::size_t input : in_full) {
    MatrixXd mixed = x;
    for (const Index c : inputs[input]) mixed.col(c) = partners.col(c);
    effects[input] = (m(mixed) - unchanged).squaredNorm();
  }
  for (double& effect : effects) effect /= 2 * static_cast<double>(x.rows());
  return effects;
}

}  // namespace gpstack::examples
