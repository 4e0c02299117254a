// What a model holds.
#pragma once

#include <memory>
#include <string_view>

#include "gpstack/inference/common/posterior.hpp"

namespace gpstack::detail {

/// A spec, its posterior once there is data, and a paused fit if there is one. Each method of inference derives from
/// this and keeps the three in their own types, so nothing is ever cast back.
///
/// All three are constant and shared, which makes a copy cheap and independent. A member that changes the model builds
/// new ones and swaps them in last, so that a call that throws changes nothing.
class Inference {
 public:
  virtual ~Inference() = default;

  /// Returns the parts and their current parameters. The reference lasts until the model is next changed.
  virtual const Spec& spec() const = 0;
  /// Returns the posterior, or null until there is data.
  virtual std::shared_ptr<const Posterior> posterior() const = 0;
  /// Returns the number of columns of X.
  virtual Index inputs() const { return spec().head.inputs(); }
  /// Applies `change` to a copy of the spec, checks it, brings the posterior up to date and forgets a paused fit.
  virtual void edit(FunctionRef<void(Spec&)> change) = 0;

  /// Throws, naming the verb, if there is no posterior.
  const Posterior& ready(std::string_view verb) const {
    if (!posterior()) fail(verb, ": the model has no data yet; call fit (or, for an ExactGP, condition) or load first");
    return *posterior();
  }

 protected:
  Inference() = default;
  Inference(const Inference&) = default;
  Inference& operator=(const Inference&) = default;
};

}  // namespace gpstack::detail
