// The likelihoods under test, each beside its formulas written out afresh, and a brute-force integrator.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <string>
#include <vector>

#include "gpstack/likelihoods/all.hpp"

namespace gpstack::test {

/// A user's own, with a parameter.
struct LogisticNoise {
  Parameter scale{};

  void visit(const Visitor& visitor) { visitor("scale", scale, role::positive); }
  template <Differentiable S>
  S log_density(double y, const S& f, const Site<S>& at) const {
    using std::abs, std::exp, std::log, std::log1p;
    const S z = abs(y - f) / at(scale);
    return -z - 2 * log1p(exp(-z)) - log(at(scale));
  }
  template <Differentiable S>
  Conditional<S> moments(const S& f, const Site<S>& at) const {
    return {f, at(scale) * at(scale) * (std::numbers::pi * std::numbers::pi / 3)};
  }
  double cdf(double y, double f, const Site<double>& at) const { return 1 / (1 + std::exp((f - y) / at(scale))); }
};

/// A user's own, with a log link and nothing optional.
struct WaitingTime {
  template <Differentiable S>
  S log_density(double y, const S& f) const {
    using std::exp;
    return -f - y * exp(-f);
  }
  template <Differentiable S>
  Conditional<S> moments(const S& f) const {
    using std::exp;
    return {exp(f), exp(2 * f)};
  }
  double cdf(double y, double f) const { return y > 0 ? -std::expm1(-y * std::exp(-f)) : 0; }
};

/// An initialised likelihood, and a mixture of marginals with a row for each component and a column for each latent.
struct Rig {
  detail::AnyLikelihood likelihood;
  LatentLayout layout{};
  Matrix mean{};
  Matrix variance{};
  double known_noise{};
  Index column{};
  std::uint64_t key{};

  template <Likelihood L>
  static Rig of(L from, const LikelihoodStart& start = {.scales = Scales::standard(1)}) {
    Rig rig{detail::erase_likelihood(std::move(from))};
    rig.layout = rig.likelihood->initialize(start);
    rig.parameters().assign_slots();
    rig.mean = rig.variance = Matrix::Zero(1, rig.layout.latents);
    return rig;
  }
  static Scratch& scratch() {
    static Scratch shared;
    return shared;
  }

  detail::ParameterList parameters() { return detail::ParameterList(*likelihood.operator->(), "likelihood."); }
  const Matrix& get(const std::string& name) { return parameters().at("likelihood." + name).parameter->value(); }
  detail::Mixture mixture() const {
    return {{mean.data(), variance.data(), mean.rows(), column, known_noise, key}, mean.rows()};
  }

  struct Term {
    double value{};
    Matrix mean{};
    Matrix variance{};
    Vector parameters{};
  };
  Term term(Objective objective, double y, double weight = 1) const {
    const Matrix zeros = Matrix::Zero(mean.rows(), mean.cols());
    Term term{0, zeros, zeros, Vector::Zero(4)};
    term.value = likelihood->term(objective, y, mixture().first, weight, {term.mean.data(), term.variance.data()},
                                  {term.parameters.data()}, scratch());
    return term;
  }
  Moments<double> moments(Index output = 0) const {
    std::vector<Moments<double>> all(detail::to_size(layout.outputs));
    likelihood->moments(mixture(), all, scratch());
    return all[detail::to_size(output)];
  }
  double log_density(double y) const { return likelihood->log_density(y, mixture(), scratch()); }
  double cdf(double y) const { return likelihood->cdf(y, mixture(), scratch()); }
  double quantile(double p) const { return likelihood->quantile(p, mixture(), scratch()); }
  double crps(double y) const { return likelihood->crps(y, mixture(), scratch()); }
};

/// Simpson's rule between each two breaks, as nodes and weights.
inline std::vector<std::pair<double, double>> simpson_nodes(std::vector<double> breaks) {
  std::ranges::sort(breaks);
  std::vector<std::pair<double, double>> nodes;
  for (std::size_t i = 0; i + 1 < breaks.size(); ++i) {
    const double step = (breaks[i + 1] - breaks[i]) / 8;
    for (int j = 0; j <= 8 && step > 0; ++j) {
      nodes.emplace_back(breaks[i] + j * step, step / 3 * (j % 8 == 0 ? 1 : 2 + 2 * (j % 2)));
    }
  }
  return nodes;
}

inline double log_normal(double x, double variance) {
  return -0.5 * (x * x / variance + std::log(2 * std::numbers::pi * variance));
}

/// Nodes and log weights for f ~ N(mean, variance): dense over the marginal, on the way to `feature`, and around it.
inline std::vector<std::pair<double, double>> brute_nodes(double mean, double variance, double feature) {
  std::vector<double> breaks;
  for (int i = -160; i <= 160; ++i) breaks.push_back(mean + 0.1 * i * std::sqrt(variance));
  for (int i = 0; i <= 1500; ++i) breaks.push_back(mean + (feature - mean) * i / 1500);
  for (int i = -150; i <= 150; ++i) breaks.push_back(feature + 1e-5 * std::sinh(0.1 * i));
  auto nodes = simpson_nodes(breaks);
  for (auto& [f, weight] : nodes) weight = std::log(weight) + log_normal(f - mean, variance);
  return nodes;
}

/// The formulas are in the last latent. Any before it are fixed in the rig, and integrated by hand.
struct Subject {
  std::string name;
  Rig rig;
  std::vector<double> targets;
  std::function<double(double, double)> log_density;
  std::function<Moments<double>(double)> moments;
  std::function<double(double, double)> cdf{};
  /// The latent at which y is most likely.
  std::function<double(double)> feature{[](double y) { return y; }};
  /// Where it differs from `log_density`: E log p over the fixed latents.
  std::function<double(double, double)> mean_log_density{};
  /// The widest marginal at which the ELBO is meant to be accurate.
  double elbo_variance{1e9};
  bool counts{};
  bool sampled{};

  void set_marginals(const Vector& mean, const Vector& variance) {
    rig.mean = Matrix(rig.mean.row(0).replicate(mean.size(), 1));
    rig.variance = Matrix(rig.variance.row(0).replicate(mean.size(), 1));
    rig.mean.rightCols(1) = mean;
    rig.variance.rightCols(1) = variance;
  }
  void set_marginals(double mean, double variance) {
    set_marginals(Vector::Constant(1, mean), Vector::Constant(1, variance));
  }
};

inline double phi_of(double x, double variance) { return 0.5 * std::erfc(-x / std::sqrt(2 * variance)); }

inline Subject heteroscedastic_subject(double known) {
  const auto noise = [=](double g) { return 0.3 * std::exp(g) + known; };
  Subject subject{known > 0 ? "heteroscedastic with known noise" : "heteroscedastic",
                  Rig::of(Heteroscedastic{.variance = 0.3}),
                  {0.5, -1, 12},
                  [=](double y, double g) { return log_normal(y - 0.4, 0.02 + noise(g)); },
                  [=](double g) { return Moments<double>{0.4, 0.02, noise(g)}; },
                  [=](double y, double g) { return phi_of(y - 0.4, 0.02 + noise(g)); },
                  [](double y) { return std::log((y - 0.4) * (y - 0.4) / 0.3); },
                  [=](double y, double g) { return log_normal(y - 0.4, noise(g)) - 0.01 / noise(g); }};
  subject.rig.mean(0, 0) = 0.4;
  subject.rig.variance(0, 0) = 0.02;
  subject.rig.known_noise = known;
  return subject;
}

inline std::vector<Subject> likelihood_subjects() {
  using std::exp, std::log, std::numbers::pi;
  using M = Moments<double>;
  const auto label_density = [](double y, double f) { return -std::log1p(exp(y == 1 ? -f : f)); };
  const auto label_moments = [](double f) { return M{1 / (1 + exp(-f)), 0, 1 / (2 + 2 * std::cosh(f))}; };
  const auto count_density = [](double y, double f) { return y * f - exp(f) - std::lgamma(y + 1); };
  const auto count_cdf = [](double y, double f) {
    double sum = 0;
    double log_mass = -exp(f);
    for (int k = 0; k <= y; log_mass += f - log(++k)) sum += exp(log_mass);
    return sum;
  };
  const auto t3_cdf = [](double y, double f) {
    const double x = (y - f) / (0.05 * std::sqrt(3.0));
    return 0.5 + (x / (1 + x * x) + std::atan(x)) / pi;
  };
  const auto t3_density = [](double y, double f) {
    return log(2 / (pi * 0.05 * std::sqrt(3.0))) - 2 * std::log1p(std::pow((y - f) / 0.05, 2) / 3);
  };
  const auto logistic_density = [](double y, double f) { return -log(0.2 * std::pow(std::cosh((y - f) / 0.1), 2)); };
  const auto log_feature = [](double y) { return log(y + 0.1); };

  std::vector<Subject> all;
  all.push_back({"gaussian",
                 Rig::of(Gaussian{.variance = 0.04}),
                 {0.5, -3},
                 [](double y, double f) { return log_normal(y - f, 0.05); },
                 [](double f) { return M{f, 0, 0.05}; },
                 [](double y, double f) { return phi_of(y - f, 0.05); }});
  all.back().rig.known_noise = 0.01;
  all.push_back({"bernoulli", Rig::of(Bernoulli{}), {0, 1}, label_density, label_moments});
  all.push_back({"softmax", Rig::of(Softmax{.classes = 2}), {0, 1}, label_density, label_moments});
  all.back().sampled = true;
  all.push_back({"poisson",
                 Rig::of(Poisson{}),
                 {0, 3, 45},
                 count_density,
                 [](double f) { return M{exp(f), 0, exp(f)}; },
                 count_cdf,
                 log_feature});
  all.back().counts = true;
  all.push_back({"student_t",
                 Rig::of(StudentT{.scale = 0.05, .degrees = 3}),
                 {0.5, -3, 40},
                 t3_density,
                 [](double f) { return M{f, 0, 3 * 0.05 * 0.05}; },
                 t3_cdf});
  all.push_back(heteroscedastic_subject(0));
  all.push_back(heteroscedastic_subject(0.1));
  all.push_back({"logistic noise",
                 Rig::of(LogisticNoise{.scale = 0.05}),
                 {0.5, -3},
                 logistic_density,
                 [](double f) { return M{f, 0, 0.05 * 0.05 * pi * pi / 3}; },
                 [](double y, double f) { return 0.5 + 0.5 * std::tanh((y - f) / 0.1); }});
  all.back().elbo_variance = 0.01;
  all.push_back({"waiting time",
                 Rig::of(WaitingTime{}),
                 {0.2, 30},
                 [](double y, double f) { return log(exp(-f)) - y / exp(f); },
                 [](double f) { return M{exp(f), 0, exp(f) * exp(f)}; },
                 [](double y, double f) { return 1 - exp(-y / exp(f)); },
                 log_feature});
  all.back().elbo_variance = 1;
  return all;
}

}  // namespace gpstack::test
