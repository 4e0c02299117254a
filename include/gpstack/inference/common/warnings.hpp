// The kinds of warning that a fit can give.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpstack {

/// The text of a warning is for people, and may be reworded. Its kind is for programs, and stays.
enum class Warning : std::uint8_t {
  /// The inputs do not help to predict the targets.
  no_better_than_constant,
  /// A learned parameter has ended at a bound that the user gave.
  at_bound,
  /// There are too few rows to settle the parameters, so the error bars are likely to be too narrow.
  too_few_rows,
  /// The learned noise is near zero, though the model cannot predict a row from the others.
  memorised_noise,
  /// Copies of rows have driven the learned noise towards zero.
  repeated_rows,
  /// A few targets lie far from those around them, and sway a fit that has Gaussian noise.
  stray_targets,
  /// The errors of neighbouring rows agree, so there is detail that the model has not fitted.
  structured_residuals,
  /// The target columns would be fitted much better with a kernel each.
  unlike_targets,
  /// The noise is too small to explain different targets at the same input.
  noise_too_small,
  /// Rounding may have spoiled the results.
  ill_conditioned,
  /// There are fewer distinct rows than the inducing points that were asked for.
  inducing_capped,
  /// Some steps overflowed, and were taken again smaller.
  steps_undone,
  /// An option was set that this model does not read.
  ignored_option,
  /// The draws of the parameters do not yet represent their posterior.
  unmixed_chain,
  /// The Laplace approximation is far less sure of the classes than the data allows.
  unsure_classes,
  /// The site approximation did not reach its fixed point.
  unsettled_sites,
  /// A `NeighbourGP` leaves out rows that would tell it much.
  distant_rows_matter,
};

/// The enumerator's own name.
constexpr std::string_view name_of(Warning kind) {
  switch (kind) {
    case Warning::no_better_than_constant:
      return "no_better_than_constant";
    case Warning::at_bound:
      return "at_bound";
    case Warning::too_few_rows:
      return "too_few_rows";
    case Warning::memorised_noise:
      return "memorised_noise";
    case Warning::repeated_rows:
      return "repeated_rows";
    case Warning::stray_targets:
      return "stray_targets";
    case Warning::structured_residuals:
      return "structured_residuals";
    case Warning::unlike_targets:
      return "unlike_targets";
    case Warning::noise_too_small:
      return "noise_too_small";
    case Warning::ill_conditioned:
      return "ill_conditioned";
    case Warning::inducing_capped:
      return "inducing_capped";
    case Warning::steps_undone:
      return "steps_undone";
    case Warning::ignored_option:
      return "ignored_option";
    case Warning::unmixed_chain:
      return "unmixed_chain";
    case Warning::unsure_classes:
      return "unsure_classes";
    case Warning::unsettled_sites:
      return "unsettled_sites";
    case Warning::distant_rows_matter:
      return "distant_rows_matter";
  }
  return "";
}

}  // namespace gpstack
