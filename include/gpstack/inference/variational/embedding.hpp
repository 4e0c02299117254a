// Latent inputs: each row's x is unknown, with a standard normal prior and a Gaussian q of its own.
#pragma once

#include <cmath>
#include <span>

#include "gpstack/parameters/parameter_list.hpp"

namespace gpstack::detail {

struct Embedding {
  /// The means and variances of each row's q(x): rows × latent dimensions.
  Parameter mean{};
  Parameter variance{};
  /// A hash of the Y that these latent inputs belong to. It is a hidden parameter so that files keep it.
  Parameter rows_key{};
  /// As in `LatentOptions`.
  Index dimensions{};
  bool common_unit{};

  void visit(const Visitor& visitor) {
    visitor("mean", mean, {.exclusive = true});
    visitor("variance", variance, {.sign = Role::Sign::positive, .exclusive = true});
    visitor("rows_key", rows_key, {.constant = true, .hidden = true});
  }

  /// Whether a step moves this parameter in the batch's rows alone, so that its cost does not grow with the data. A
  /// prior of the user's pulls on every row in every step.
  bool is_learned_by_row(const Parameter& parameter) const {
    return (&parameter == &mean || &parameter == &variance) && !parameter.rules().prior;
  }
  /// Zeroes as much of the gradient as a step with these rows reads.
  void clear_gradient(std::span<const Index> ids, Gradient gradient) const {
    for (const Parameter* const parameter : {&mean, &variance}) {
      const View<double> all = gradient.matrix(*parameter);
      if (!is_learned_by_row(*parameter)) all.fill(0);
      for (const Index id : ids) all.row_range(id, 1).fill(0);
    }
  }

  /// KL(N(m, v) ‖ N(0, 1))
  static double kl(double m, double v) { return 0.5 * (m * m + v - std::log(v) - 1); }

  /// Sets x = m + √v · ε for these rows, with ε from `normals`, and returns their KL from the prior.
  double draw(std::span<const Index> ids, View<const double> normals, View<double> x) const {
    double total = 0;
    for (Index d = 0; d < x.cols; ++d) {
      for (Index i = 0; i < x.rows; ++i) {
        const double m = mean.value()(ids[to_size(i)], d);
        const double v = variance.value()(ids[to_size(i)], d);
        x(i, d) = m + std::sqrt(v) * normals(i, d);
        total += kl(m, v);
      }
    }
    return total;
  }

  /// The backward pass of `draw`, for an objective that includes −weight · KL. It adds
  ///
  ///   dm = dx − weight · m          dv = ½ (dx ε / √v − weight (1 − 1 / v))
  ///
  /// to the gradient. Threads write there without a lock, so no id may be in a batch twice.
  void draw_backward(std::span<const Index> ids, View<const double> normals, View<const double> dx, double weight,
                     Gradient gradient) const {
    for (Index d = 0; d < dx.cols; ++d) {
      for (Index i = 0; i < dx.rows; ++i) {
        const Index id = ids[to_size(i)];
        const double v = variance.value()(id, d);
        gradient.matrix(mean)(id, d) += dx(i, d) - weight * mean.value()(id, d);
        gradient.matrix(variance)(id, d) += 0.5 * (dx(i, d) * normals(i, d) / std::sqrt(v) - weight * (1 - 1 / v));
      }
    }
  }
};

}  // namespace gpstack::detail
