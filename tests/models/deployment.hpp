// Small fitted models of every kind, on data whose units are far from 1.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"

namespace gpstack::test::deployment {

inline Matrix uniform(Index rows, Index cols, std::uint64_t seed) {
  detail::Random random(seed);
  return Matrix::NullaryExpr(rows, cols, [&] { return 2 * random.uniform() - 1; });
}

inline double largest(const Matrix& values) {
  return values.size() > 0 ? values.cwiseAbs().maxCoeff<Eigen::PropagateNaN>() : 0;
}

/// The half range of each input.
inline const Eigen::RowVector3d units{2000, 0.01, 1};

inline Matrix inputs(Index rows, std::uint64_t seed) {
  return (uniform(rows, 3, seed) * units.asDiagonal()).rowwise() + Eigen::RowVector3d(5000, 0, -2);
}

struct Subject {
  std::string name;
  Predictor predictor;
  /// What the model itself predicts at `points()`.
  Prediction expected;
  bool is_float;
};

inline Matrix points() { return inputs(4, 9); }

inline std::vector<Subject> fit_subjects() {
  const Matrix x = inputs(110, 1);
  const Vector signal = (x.col(0).array() / 900).sin() + 60 * x.col(1).array() * x.col(2).array() / 2;
  const Vector y = 300 + 50 * (signal + 0.3 * uniform(110, 1, 2)).array();
  Matrix two(110, 2);
  two << y, 1e-3 * (x.col(2).array().cos().matrix() + 0.2 * uniform(110, 1, 3));
  const Matrix labels = (two.rowwise() - two.colwise().mean()).cwiseSign().cwiseMax(0);
  const Vector classes = labels.rowwise().sum();
  const Vector counts = (3 * signal.array().exp()).round();

  std::vector<Subject> all;
  const auto add = [&](const std::string& name, auto model, const Matrix& targets) {
    if constexpr (requires { model.set_draws(8); }) {
      model.fit(x, targets, {.steps = 25, .batch = 55});
      model.set_draws(8);
    } else {
      model.fit(x, targets, {.steps = 3});
    }
    all.push_back({name, Predictor(model), model.predict(points()), name.ends_with("float")});
  };
  Matrix gappy = two;
  gappy.col(1).tail(70).setConstant(std::nan(""));
  for (const Outputs outputs : {Outputs::separate, Outputs::correlated}) {
    add(outputs == Outputs::separate ? "separate" : "correlated",
        ExactGP{AnyKernel{RBF{}}, ConstantMean{}, Gaussian{}, {.outputs = outputs}}, gappy);
  }
  const auto both = [&](const std::string& name, const AnyKernel& kernel, const auto& mean, const auto& noise,
                        const Matrix& to) {
    add("exact " + name, ExactGP{kernel, mean, noise}, to);
    add("deep " + name, DeepGP{kernel, mean, noise, {.depth = 2, .inducing = 12}}, to);
  };
  const FunctionKernel written{[](const auto& a, const auto& b, const auto& p) {
                                 using std::exp;
                                 return exp(-p(0) * (a - b).squaredNorm());
                               },
                               {positive(0.5)}};
  const FunctionMean physics{[](const auto& at, const auto& p) { return p(0) * at(1) * at(2) + p(1); }, {900.0, 300.0}};
  const AnyKernel composed = on({0}, Periodic{} * Matern32{}) + on({1, 2}, Linear{} + RationalQuadratic{}) + White{};
  const AnyKernel warped = Warp{Network{.widths = {5, 2}}, RBF{}};
  const DeepOptions deep{.depth = 2, .inducing = 12};

  both("rbf", RBF{}, ConstantMean{}, Gaussian{}, y);
  both("two outputs", Matern52{}, LinearMean{}, Gaussian{}, two);
  both("composed", composed, ConstantMean{}, Gaussian{}, y);
  both("others", SpectralMixture{.components = 2} + ArcCosine{} + Polynomial{}, ConstantMean{}, Gaussian{}, y);
  both("formulas", on({0}, RBF{}) * on({1, 2}, written), physics, Gaussian{}, y);
  both("warp", warped, ConstantMean{}, Gaussian{}, y);
  both("bernoulli", RBF{}, ConstantMean{}, Bernoulli{}, labels.col(0));
  both("poisson", RBF{}, ConstantMean{}, Poisson{}, counts);
  add("neighbours", NeighbourGP{AnyKernel{Matern52{} + Linear{}}, LinearMean{}, Gaussian{}, {.neighbours = 10}}, two);
  add("series", SeriesGP{AnyKernel{Matern52{} + Oscillator{}}, LinearMean{}, Gaussian{}}, two);
  add("deep student", DeepGP{RBF{}, ConstantMean{}, StudentT{}, deep}, two);
  add("deep heteroscedastic", DeepGP{RBF{}, LinearMean{}, Heteroscedastic{}, deep}, two);
  add("deep softmax", DeepGP{RBF{}, ConstantMean{}, Softmax{}, deep}, classes);
  add("depth 1", DeepGP{RBF{}, ConstantMean{}, Bernoulli{}, {.depth = 1, .inducing = 12}}, labels);
  add("depth 3", DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {3, 2, 12, Skip::none}}, y);
  add("exact float", ExactGP<Matern52, LinearMean, Gaussian, float>{}, two);
  add("deep float", DeepGP<Matern52, LinearMean, Gaussian, float>{{}, {}, {}, deep}, two);
  return all;
}

inline const std::vector<Subject>& subjects() {
  static const std::vector<Subject> all = fit_subjects();
  return all;
}

}  // namespace gpstack::test::deployment
