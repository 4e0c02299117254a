// What a likelihood's formulas read, as plain numbers or as numbers on the tape.
#pragma once

#include <concepts>

#include "gpstack/likelihoods/interface.hpp"

namespace gpstack {
namespace detail {

/// An input on the tape, and where its derivative is added.
struct TapedRead {
  double* adjoint{};
  Tape::Node node{};
  const TapedRead* previous{};
};

struct Recording {
  MarginalAdjoint adjoint{};
  /// Null when the parameters count as constants.
  Gradient gradient{};
  Scratch* scratch{};
  const TapedRead* last{};

  Taped read(double value, double* destination) {
    const Taped input = taped(scratch->tape(), value);
    last = &(scratch->array<TapedRead>(1)[0] = {destination, input.link.node, last});
    return input;
  }
};

}  // namespace detail

/// One target of one row: the parameters of its column, and the Gaussian marginals of its latents.
template <Differentiable S>
class Site {
 public:
  Site(const detail::RowMarginal& marginal, Scratch& scratch, detail::Recording* recording = nullptr)
      : marginal_(marginal), scratch_(&scratch), recording_(recording) {}

  /// The parameter's value for this column.
  S operator()(const Parameter& parameter) const {
    if constexpr (std::same_as<S, detail::Taped>) {
      const Gradient gradient = recording_->gradient;
      if (gradient.data != nullptr) return recording_->read(parameter(column()), &gradient(parameter, column()));
    }
    return parameter(column());
  }
  S mean(Index latent = 0) const { return read(marginal_.mean, &detail::MarginalAdjoint::mean, latent); }
  S variance(Index latent = 0) const { return read(marginal_.variance, &detail::MarginalAdjoint::variance, latent); }
  double known_noise() const { return marginal_.known_noise; }
  Index column() const { return marginal_.column; }
  /// For temporaries. Open no frame around a read of this site.
  Scratch& scratch() const { return *scratch_; }

 private:
  S read(const double* values, [[maybe_unused]] double* detail::MarginalAdjoint::* adjoints, Index latent) const {
    const Index entry = latent * marginal_.stride;
    if constexpr (std::same_as<S, detail::Taped>) {
      return recording_->read(values[entry], recording_->adjoint.*adjoints + entry);
    } else {
      return values[entry];
    }
  }

  detail::RowMarginal marginal_;
  Scratch* scratch_;
  detail::Recording* recording_;
};

namespace detail {

/// The value of formula(site). Adds `weight` times its derivatives to the adjoint and the gradient.
template <std::invocable<const Site<Taped>&> Formula>
double differentiate(const Formula& formula, const RowMarginal& marginal, double weight, MarginalAdjoint adjoint,
                     Gradient gradient, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  Tape& tape = scratch.tape();
  tape.clear();
  Recording recording{adjoint, gradient, &scratch};
  const Taped result = formula(Site<Taped>(marginal, scratch, &recording));
  tape.sweep(result.link.node, weight);
  for (const TapedRead* read = recording.last; read != nullptr; read = read->previous) {
    *read->adjoint += tape.adjoint(read->node);
  }
  return result.value;
}

/// Zero, with this slope in x. Added to a value, it attaches a derivative that was worked out by hand.
template <Differentiable S>
S slope_in([[maybe_unused]] const S& x, [[maybe_unused]] double slope) {
  if constexpr (std::same_as<S, double>) {
    return 0;
  } else {
    return x.through(0, slope);
  }
}

}  // namespace detail
}  // namespace gpstack
