// The distance by which neighbours are chosen: each column counts by its shortest lengthscale among the kernel's terms.
//
// A term's slopes go as its deviation over its lengthscale, so each lengthscale is first divided by the root of its
// term's share of the variance. The lengthscales of a term that the fit has switched off then have no say.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "gpstack/core/order.hpp"
#include "gpstack/inference/common/covariance.hpp"
#include "gpstack/inference/common/posterior.hpp"
#include "gpstack/kernels/coregion.hpp"
#include "gpstack/kernels/inspection.hpp"
#include "gpstack/kernels/sheared.hpp"
#include "gpstack/linalg/kd_tree.hpp"

namespace gpstack::detail {

/// The kernel without a shear that covers all of it. The solver applies such a shear to the inputs itself.
inline const AnyKernel& under_shear(const AnyKernel& kernel) {
  const Sheared* const outer = kernel.as<Sheared>();
  return outer != nullptr ? outer->kernel : kernel;
}

inline bool is_lengthscale(const Named& entry) {
  return entry.role.about == Role::About::inputs && entry.role.sign == Role::Sign::positive && !entry.role.period;
}

class Metric {
 public:
  Metric() = default;

  /// The metric of a kernel at its present values. Its ratios are rounded to steps of 2^¼, so the neighbours stay the
  /// same under a small change of the parameters, and the evidence is smooth between those steps.
  Metric(const AnyKernel& kernel, const Matrix& x) : spreads_(spreads_of(x)), levels_(to_size(x.cols()), unread) {
    Lengths lengths{Vector::Constant(x.cols(), HUGE_VAL), std::vector<bool>(to_size(x.cols()))};
    const std::vector<AnyKernel> terms = terms_of(under_shear(kernel));
    const std::vector<double> shares = variance_shares(terms, x);
    for (std::size_t t = 0; t < terms.size(); ++t)
      lengths.read(terms[t], first_indices(x.cols()), 1 / std::sqrt(std::max(shares[t], 1e-30)));

    // From here on a length is in spreads of its column. One that the kernel does not give is 1.
    double shortest = HUGE_VAL;
    for (Index d = 0; d < x.cols(); ++d) {
      double& length = lengths.shortest(d);
      length = std::isfinite(length) ? length / spreads_(d) : 1;
      const bool constant =
          std::count(view(x).col(d), view(x).col(d) + x.rows(), x.rows() > 0 ? x(0, d) : 0) == x.rows();
      if (constant || !lengths.is_read[to_size(d)]) length = HUGE_VAL;
      shortest = std::min(shortest, length);
    }
    for (Index d = 0; d < x.cols(); ++d) {
      if (std::isfinite(lengths.shortest(d)))
        levels_[to_size(d)] =
            std::min<long>(std::lround(steps * std::log2(lengths.shortest(d) / shortest)), unread - 1);
    }
    if (const Sheared* const outer = kernel.as<Sheared>()) {
      for_each_shear(x.cols(), [&](Index n, Index j, Index i) {
        slants_.push_back(std::round(steps * outer->shear(n) * weight(j) / weight(i)) / steps);
      });
    }
  }

  std::vector<TreeAxis> axes() const {
    std::vector<TreeAxis> all(levels_.size());
    for (Index d = 0; d < spreads_.size(); ++d) all[to_size(d)] = {{d, weight(d)}};
    for_each_shear(slants_.empty() ? 0 : spreads_.size(), [&](Index n, Index j, Index i) {
      all[to_size(j)].emplace_back(i, slants_[to_size(n)] * weight(i));
    });
    std::erase_if(all, [&](const TreeAxis& axis) { return levels_[to_size(axis.front().first)] == unread; });
    return all;
  }

  /// Of two metrics of the same rows: whether they are equal, and whether they would choose much the same neighbours.
  bool operator==(const Metric& other) const { return levels_ == other.levels_ && slants_ == other.slants_; }
  bool is_close_to(const Metric& other) const {
    constexpr long faint = 8 * steps;
    return std::ranges::equal(levels_, other.levels_,
                              [=](long a, long b) { return std::abs(std::min(a, faint) - std::min(b, faint)) < 2; }) &&
           std::ranges::equal(slants_, other.slants_,
                              [](double a, double b) { return std::abs(a - b) < 0.3 + std::abs(a) / 4; });
  }

 private:
  static constexpr long steps = 4;
  static constexpr long unread = 30 * steps;

  double weight(Index d) const { return std::exp2(-static_cast<double>(levels_[to_size(d)]) / steps) / spreads_(d); }

  /// What an expression says of each column.
  struct Lengths {
    Vector shortest;
    std::vector<bool> is_read;

    void read(const AnyKernel& kernel, const std::vector<Index>& columns, double stretch) {
      using enum KernelTraits::Form;
      const KernelTraits traits = kernel.traits();
      if (const Sheared* const inner = kernel.as<Sheared>()) return read_shear(*inner, columns, stretch);
      if (traits.form != basic && traits.form != warp) {
        for (const AnyKernel& operand : kernel.operands())
          read(operand, traits.form == selection ? selected_columns(traits, columns) : columns, stretch);
        return;
      }
      for (const Index column : columns)
        is_read[to_size(column)] = is_read[to_size(column)] || kernel.feature_count() > 0;
      // Categories are a quarter of a lengthscale apart, so that one with a gap borrows from the others.
      if (kernel.as<Coregion>() != nullptr) return take(one_by_one(4), columns, stretch);
      // Beside a period, or after a warp, a lengthscale is no distance between inputs.
      const std::vector<Named> parameters = parameters_of(kernel);
      if (traits.form == warp || std::ranges::any_of(parameters, [](const Named& entry) { return entry.role.period; }))
        return;
      for (const Named& entry : parameters) {
        if (is_lengthscale(entry)) take(entry.parameter->value(), columns, stretch);
      }
    }

    /// The metric has no slant for a shear of only a part of the kernel. There a step along column i also moves column
    /// j, and so has that one's length too.
    void read_shear(const Sheared& kernel, const std::vector<Index>& columns, double stretch) {
      Lengths inner{Vector::Constant(shortest.size(), HUGE_VAL), is_read};
      inner.read(kernel.kernel, columns, stretch);
      is_read = inner.is_read;
      for (const Index column : columns) shortest(column) = std::min(shortest(column), inner.shortest(column));
      for_each_shear(std::ssize(columns), [&](Index n, Index j, Index i) {
        double& length = shortest(columns[to_size(i)]);
        length = std::min(length, inner.shortest(columns[to_size(j)]) / std::abs(kernel.shear(n)));
      });
    }

    /// It is one value, one for each column, or a table with a row for each component.
    void take(const Matrix& lengthscale, const std::vector<Index>& columns, double stretch) {
      const Index each = std::max<Index>(lengthscale.size() / std::ssize(columns), 1);
      for (Index i = 0; i < each * std::ssize(columns); ++i) {
        double& length = shortest(columns[to_size(i / each)]);
        length = std::min(length, stretch * lengthscale(i % lengthscale.size()));
      }
    }
  };

  /// They are measured from the first row, since a large offset would round them enough to break the ties of a grid.
  static Vector spreads_of(Matrix x) {
    for (Index d = 0; d < x.cols(); ++d) {
      for (Index i = x.rows() - 1; i >= 0; --i) x(i, d) -= x(0, d);
    }
    return Scales::of(x).spread;
  }

  /// Each term's share of the prior variance, over a few of the rows.
  static std::vector<double> variance_shares(const std::vector<AnyKernel>& terms, const Matrix& x) {
    Scratch scratch;
    const View<const double> some = view(x).row_range(0, std::min<Index>(x.rows(), 64));
    std::vector<double> shares;
    shares.reserve(terms.size());
    for (const AnyKernel& term : terms)
      shares.push_back(diagonal_of<double>(term, features_of<double>(term, some, scratch), scratch).sum());
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share = total > 0 ? share / total : 1;
    return shares;
  }

  Vector spreads_;
  /// A column's weight is 2^(−level / steps) in its spreads.
  std::vector<long> levels_;
  /// The shear between the weighted columns, to the nearest quarter. It is empty if the kernel has none.
  std::vector<double> slants_;
};

}  // namespace gpstack::detail
