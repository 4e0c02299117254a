// A plain regression that stands in for another model while its start is searched: the same kernel and inputs, with
// Gaussian noise on targets that resemble the latent function.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/core/strays.hpp"
#include "gpstack/inference/regression/spec.hpp"
#include "gpstack/likelihoods/any_likelihood.hpp"
#include "gpstack/likelihoods/gaussian.hpp"
#include "gpstack/means/basic.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// Classes become a column of indicators each, counts their logarithms, and warped targets their warps. Stray targets
/// are pulled in. y has no gaps, and holds the model's target columns from `first_column` on.
inline Matrix surrogate_targets(const Head& head, Matrix y, Index first_column = 0) {
  const LikelihoodTraits traits = head.likelihood->traits();
  const Index outputs = head.layout.outputs;
  if (traits.classifier && outputs > 1) {
    Matrix indicators = Matrix::Zero(y.rows(), y.cols() * outputs);
    for (Index i = 0; i < y.size(); ++i)
      indicators(i % y.rows(), i / y.rows() * outputs + static_cast<Index>(y(i))) = 1;
    return indicators;
  }
  for (Index i = 0; i < y.size() && traits.laplace; ++i) y(i) = head.likelihood->latent_guess(y(i));
  Scratch scratch;
  for (Index i = 0; i < y.size() && traits.warped; ++i)
    y(i) = head.likelihood->warp(y(i), first_column + i / y.rows(), scratch).value;
  for (Index d = 0; d < y.cols(); ++d) {
    const auto [low, high] = stray_fences(view(y).col_range(d, 1));
    for (Index i = 0; i < y.rows(); ++i) y(i, d) = std::clamp(y(i, d), low, high);
  }
  return y;
}

/// The kernel keeps its values about the inputs. Its variances start again, since they are in other units.
inline std::shared_ptr<Problem> surrogate(AnyKernel kernel, const Scales& inputs, Data data,
                                          std::shared_ptr<const Solver> solver) {
  for (const Named& entry : parameters_of(kernel)) {
    if (entry.role.about == Role::About::outputs) *entry.parameter = {};
  }
  RegressionSpec spec(std::move(kernel), Head{erase_mean(ConstantMean{}), erase_likelihood(Gaussian{})},
                      std::move(solver));
  spec.head.input_scales.keep(inputs);
  spec.head.target_scales.keep(Scales::of(data.y));
  spec.initialize(data);
  return std::make_shared<Problem>(Problem{std::move(spec), std::make_shared<const Data>(std::move(data))});
}

/// Whether a surrogate's variances carry over as ratios to their units, or as they are.
enum class Variances : std::uint8_t { relative, absolute };

/// Gives `kernel` the surrogate's values at `point`, wherever the user left the choice open.
inline void adopt(RegressionSpec surrogate, const Vector& point, AnyKernel& kernel,
                  Variances variances = Variances::relative) {
  Coordinates(ParameterList(surrogate)).set(point);
  const std::vector<Named> sources = parameters_of(surrogate.kernel);
  const std::vector<Named> targets = parameters_of(kernel);
  for (std::size_t n = 0; n < targets.size(); ++n) {
    const Parameter& source = *sources[n].parameter;
    Parameter& target = *targets[n].parameter;
    if (!targets[n].learned() || target.is_given() || source.size() != target.size()) continue;
    const bool rescaled = variances == Variances::relative && targets[n].role.about == Role::About::outputs;
    Matrix& value = target.mutable_value();
    for (Index i = 0; i < value.size(); ++i) {
      const Index row = i % value.rows();
      const double factor = rescaled ? target.unit(row, i / value.rows()) / source.unit(row, i / value.rows()) : 1;
      value(i) = std::clamp(factor * source(i), target.rules().lower, target.rules().upper);
    }
  }
}

}  // namespace gpstack::detail
