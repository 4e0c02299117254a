// Priors on parameters. Each is a density over the value itself, in the units of the data.
#pragma once

#include <cmath>
#include <variant>

#include "gpstack/core/autodiff.hpp"

namespace gpstack {

namespace prior {

/// x ~ N(mean, deviation²)
struct Normal {
  double mean{0};
  double deviation{1};

  bool valid() const { return std::isfinite(mean + deviation) && deviation > 0; }
  template <Differentiable S>
  S log_density(const S& x) const {
    const S z = (x - mean) / deviation;
    return -0.5 * z * z - (std::log(deviation) + detail::log_root_two_pi);
  }
};

/// log x ~ N(mean, deviation²)
struct LogNormal {
  double mean{0};
  double deviation{1};

  bool valid() const { return Normal{mean, deviation}.valid(); }
  template <Differentiable S>
  S log_density(const S& x) const {
    using std::log;
    return Normal{mean, deviation}.log_density(log(x)) - log(x);
  }
};

/// p(x) ∝ x^(shape − 1) exp(−rate x)
struct Gamma {
  double shape{1};
  double rate{1};

  bool valid() const { return std::isfinite(shape + rate) && shape > 0 && rate > 0; }
  template <Differentiable S>
  S log_density(const S& x) const {
    using std::log;
    return (shape - 1) * log(x) - rate * x + (shape * std::log(rate) - detail::log_gamma(shape));
  }
};

}  // namespace prior

using Prior = std::variant<prior::Normal, prior::LogNormal, prior::Gamma>;

}  // namespace gpstack
