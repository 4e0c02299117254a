// Joint draws, against the formulas of the prior and the posterior.
#include <Eigen/Cholesky>

#include "models/deployment.hpp"
#include "support/catch.hpp"

namespace gpstack::test::deployment {

struct Normal {
  Vector mean{};
  Matrix covariance{};

  /// A draw from it becomes a standard normal one.
  Vector whiten(const Vector& draw) const { return covariance.llt().matrixL().solve(draw - mean); }
};

/// Of rows that should be independent standard normals: the worst error in a first or second moment, in standard
/// errors.
inline double worst_moment(const Matrix& white) {
  const auto n = static_cast<double>(white.rows());
  Matrix second = white.transpose().lazyProduct(white) / n - Matrix::Identity(white.cols(), white.cols());
  second.diagonal() /= std::sqrt(2.0);
  return std::sqrt(n) * largest(Eigen::Vector2d(largest(second), largest(white.colwise().mean())));
}

template <class M>
Matrix rbf_of(const M& model, const std::string& path, const Matrix& a, const Matrix& b) {
  const Eigen::RowVectorXd lengths = model.get(path + "kernel.lengthscale").transpose();
  const double variance = model.get(path + "kernel.variance")(0);
  return Matrix::NullaryExpr(a.rows(), b.rows(), [&](Index i, Index j) {
    return variance * std::exp(-0.5 * (a.row(i) - b.row(j)).cwiseQuotient(lengths).squaredNorm());
  });
}

/// With A = L⁻¹ k(Z, h), a layer's GP has mean Aᵀ m and covariance k(h) − AᵀA + Aᵀ R Rᵀ A.
template <class M>
Normal layer_at(const M& model, Index layer, const Matrix& h, Index output, bool prior) {
  const std::string path = detail::text("layers.", layer, '.');
  if (prior) return {Vector::Zero(h.rows()), rbf_of(model, path, h, h)};
  const Matrix z = model.get(path + "inducing");
  Matrix k = rbf_of(model, path, z, z);
  k.diagonal() *= 1 + model.get(path + "jitter")(0);
  const Matrix a = k.llt().matrixL().solve(rbf_of(model, path, z, h));
  const Matrix spread = model.get(path + "q_root").middleCols(output * z.rows(), z.rows()).transpose() * a;
  return {a.transpose() * model.get(path + "q_mean").col(output),
          rbf_of(model, path, h, h) - a.transpose() * a + spread.transpose() * spread};
}

/// The first two are close, so that draws which ignored their covariance would stand out.
inline Matrix probes() { return Matrix{{0.1, 0.2}, {0.2, 0.25}, {-0.7, 0.6}, {1.5, -1.2}}; }

inline Vector bumps(const Matrix& x) {
  return 40 + 7 * ((3 * x.col(0).array()).sin() * x.col(1).array() + 0.2 * uniform(x.rows(), 1, 2).array());
}

TEST_CASE("an exact GP's draws have the moments of its prior and its posterior") {
  const bool prior = GENERATE(false, true);
  const Matrix x = uniform(25, 2, 1);
  Matrix y(25, 2);
  y << bumps(x), 0.01 * x.col(0);
  ExactGP model{RBF{}, ConstantMean{}, Gaussian{.variance = fixed(0.5)}};
  model.fit(x, y, {.steps = 5});
  const std::vector<Matrix> draws = model.sample_f(probes(), {.count = 4000, .seed = 1, .prior = prior});

  const Matrix cross = rbf_of(model, "", x, probes()) * (prior ? 0 : 1);
  const Matrix gain = Matrix(rbf_of(model, "", x, x) + 0.5 * Matrix::Identity(25, 25)).llt().solve(cross).transpose();
  Matrix white(4000, 8);
  for (Index o = 0; o < 2; ++o) {
    const double level = model.get("mean.value")(o);
    const Normal f{(gain * (y.col(o).array() - level).matrix()).array() + level,
                   std::pow(model.get("output_scale")(o), 2) * (rbf_of(model, "", probes(), probes()) - gain * cross)};
    for (Index s = 0; s < 4000; ++s) white.row(s).segment(4 * o, 4) = f.whiten(draws[detail::to_size(s)].col(o));
    if (!prior) CHECK(model.covariance_f(probes(), o).isApprox(f.covariance, 1e-9));
  }
  CHECK(worst_moment(white) < 4);
}

TEST_CASE("each layer of a deep draw has its joint distribution, given the layer before") {
  const bool prior = GENERATE(false, true);
  const Index depth = GENERATE(1, 3);
  const Matrix x = uniform(60, 2, 1);
  DeepGP model{RBF{}, ConstantMean{}, Gaussian{}, {.depth = depth, .inducing = 6}};
  model.fit(x, bumps(x), {.steps = 60, .batch = 30});
  const Index count = 600;
  const auto draws = model.sample_layers(probes(), {.count = count, .seed = 1, .prior = prior});

  Matrix white(count, 4 * (2 * depth - 1));  // side by side, as outputs and layers must be independent
  for (Index s = 0; s < count; ++s) {
    Matrix h = probes();
    for (Index l = 0; l < depth; ++l) {
      const Matrix& drawn = draws[detail::to_size(s)][detail::to_size(l)];
      Matrix level = Matrix::Constant(4, 1, model.get("mean.value")(0));
      if (l + 1 < depth) {
        const std::string skip = detail::text("layers.", l, ".skip");
        level = (h.rowwise() - Vector(model.get(skip + "_origin")).transpose()) * model.get(skip);
      }
      for (Index w = 0; w < drawn.cols(); ++w) {
        white.row(s).segment(8 * l + 4 * w, 4) = layer_at(model, l, h, w, prior).whiten(drawn.col(w) - level.col(w));
      }
      h = drawn;
    }
  }
  CHECK(worst_moment(white) < 4.5);
}

TEST_CASE("draws follow their seed, and are functions") {
  const Matrix x = uniform(60, 2, 1);
  const auto check = [&](auto model) {
    CHECK_THAT(message_of([&] { model.sample_f(x); }), mentions("no data yet"));
    model.fit(x, bumps(x), {.steps = 20});
    const std::vector<Matrix> draws = model.sample_f(probes(), {.count = 3, .seed = 7});
    CHECK(model.sample_f(probes(), {.count = 3, .seed = 7}) == draws);
    CHECK(model.sample_f(probes(), {.count = 5, .seed = 7})[2].isApprox(draws[2], 1e-5));
    CHECK(model.sample_f(probes(), {.count = 3, .seed = 8})[0] != draws[0]);
    CHECK(draws[0] != draws[1]);
    CHECK(model.sample_f(probes(), {.count = 0}).empty());
    CHECK(model.sample_f(Matrix(0, 2)).front().rows() == 0);
    CHECK_THAT(message_of([&] { model.sample_f(probes(), {.count = -1}); }), mentions("count is -1"));

    // A point given 60 times, over several tiles, has one value but for the jitter.
    const Matrix repeated = model.sample_f(probes().replicate(60, 1), {.prior = true}).front().reshaped(4, 60);
    CHECK(largest(repeated.colwise() - repeated.col(0)) < 0.05 * largest(repeated.array() - repeated.mean()));
    if constexpr (requires { model.depth(); }) {
      const auto layers = model.sample_layers(probes(), {.count = 3, .seed = 7});
      CHECK((layers[2].size() == 2 && layers[2][0].cols() == 3 && layers[2][1] == draws[2]));
    }
  };
  check(ExactGP{RBF{}, ConstantMean{}, Gaussian{}});
  check(ExactGP<RBF, ConstantMean, Gaussian, float>{});
  check(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .width = 3, .inducing = 10}});
}

TEST_CASE("draws of a classifier's latents have the moments that predict_f gives") {
  const Matrix x = uniform(60, 2, 1);
  const auto check = [&](auto model) {
    model.fit(x, (bumps(x).array() > 40).cast<double>(), {.steps = 20});
    const Marginals f = model.predict_f(probes().row(2));
    Matrix white(3000, f.mean.cols());
    Index s = 0;
    for (const Matrix& draw : model.sample_f(probes().row(2), {.count = 3000})) {
      white.row(s++) = (draw - f.mean).cwiseQuotient(f.variance.cwiseSqrt());
    }
    CHECK(worst_moment(white) < 4);
  };
  check(ExactGP{RBF{}, ConstantMean{}, Bernoulli{}});
  check(DeepGP{RBF{}, ConstantMean{}, Softmax{}, {.depth = 1, .inducing = 10}});
}

}  // namespace gpstack::test::deployment
