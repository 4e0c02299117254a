// Both models against values from other libraries and from quadrature.
#include "support/reference.hpp"

#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::reference {
using namespace numeric;

void check_each(const Matrix& actual, const std::vector<double>& expected) {
  REQUIRE(actual.size() == std::ssize(expected));
  for (Index i = 0; i < actual.size(); ++i) CHECK_THAT(actual(i), WithinRel(expected[detail::to_size(i)], 1e-8));
}

template <IsModel M>
Matrix logarithmic_gradient(const M& model, const std::vector<std::string>& names) {
  const ObjectiveValue evaluation = model.objective();
  std::vector<double> slopes;
  for (const std::string& name : names) {
    const Matrix value = model.get(name);
    for (Index i = 0; i < value.size(); ++i) slopes.push_back(value(i) * evaluation.derivatives.at(name)(i));
  }
  return column(slopes);
}

template <Kernel K>
K usual() {
  return {.lengthscale = {0.8, 1.5, 2.5}, .variance = 1.3};
}

struct ExactCase {
  AnyKernel kernel;
  std::vector<std::string> names;
  double evidence;
  std::vector<double> gradient;
  std::vector<double> mean;
  std::vector<double> epistemic;
  double covariance;
};

std::vector<ExactCase> exact_cases() {
  const std::vector<std::string> names{"kernel.variance", "kernel.lengthscale", "likelihood.variance"};
  return {{usual<RBF>(),
           names,
           -18.97323391222,
           {-1.877386297466, 3.621986242204, 1.161793703875, -1.770728975678, -2.32601474855},
           {-1.126116363082, 0.5344372113203, 0.7310332114927},
           {0.1882529698999, 0.2099807544481, 0.1776889132495},
           -0.006530629907853},
          {usual<Matern12>(),
           names,
           -23.16027636207,
           {-4.487237940651, 1.700775587759, 0.4544619872137, -0.2214538605882, -0.872066853613},
           {-0.6978006002045, 0.342406713175, 0.3508184512403},
           {0.7714763799059, 0.7611236312632, 0.7385699905187},
           0.02240083407227},
          {usual<Matern32>(),
           names,
           -20.91822505398,
           {-3.429723560759, 2.862609931647, 0.9755736218668, -0.519966980751, -1.509671038716},
           {-0.9504353703993, 0.5230474409252, 0.6049324443966},
           {0.4447440541498, 0.4535024032798, 0.4023674196964},
           0.006334302348853},
          {usual<Matern52>(),
           names,
           -20.18852200063,
           {-2.941800309651, 3.198497772604, 1.12835668497, -0.8034450309845, -1.778886146607},
           {-1.021594827823, 0.5539241893625, 0.6841915010729},
           {0.3397868668436, 0.3583778823299, 0.3025038323242},
           0.0002653243076577},
          {RationalQuadratic{.lengthscale = 1.5, .variance = 1.3, .alpha = 0.7},
           {"kernel.variance", "kernel.alpha", "kernel.lengthscale", "likelihood.variance"},
           -18.75833700576,
           {-1.385829064844, 0.7311778457709, 3.352875691773, -2.266278112488},
           {-0.7937217813317, 0.4852472612874, 0.7474065067521},
           {0.2992268519658, 0.1708754167498, 0.300667579748},
           0.05686488061552},
          {on({0}, Periodic{.period = 2.2, .lengthscale = 0.9, .variance = 1.3}),
           {"kernel.variance", "kernel.lengthscale", "kernel.period", "likelihood.variance"},
           -62.65764165079,
           {-0.5384334812763, -4.435589172704, 32.21265739552, 48.01286322827},
           {0.5540541264496, -0.05933807732853, -0.2504334006294},
           {0.06149368682858, 0.0278333008711, 0.02430289321257},
           -0.0007120203411704},
          {Linear{.variance = 0.4} + RBF{.lengthscale = 2.0, .variance = 1.3} * Matern32{.lengthscale = 3.0},
           {"kernel.0.variance", "kernel.1.0.variance", "kernel.1.0.lengthscale", "kernel.1.1.lengthscale",
            "likelihood.variance"},
           -20.66941249373,
           {-1.199029493359, -2.074415160156, 2.688361130305, 3.015369577327, -2.311783063111},
           {-0.8747794900379, 0.5510737804813, 0.8971069367241},
           {0.3267490121174, 0.2010405305072, 0.3240575062249},
           0.07544809966894}};
}

TEST_CASE("exact regression matches the reference for each kernel") {
  on_every_instruction_set([] {
    for (const ExactCase& expected : exact_cases()) {
      INFO(expected.kernel.describe());
      ExactGP gp{expected.kernel, ZeroMean{}, Gaussian{.variance = 0.1}};
      CHECK(gp.condition(inputs(), targets()).jitter == 0);
      CHECK_THAT(gp.log_marginal_likelihood(), WithinRel(expected.evidence, 1e-8));
      check_each(logarithmic_gradient(gp, expected.names), expected.gradient);
      const Prediction p = gp.predict(query_inputs());
      check_each(p.mean, expected.mean);
      check_each(p.epistemic, expected.epistemic);
      check_each(p.aleatoric, {0.1, 0.1, 0.1});
      CHECK(gap(p.variance, affine(p.epistemic, 1, 0.1)) < 1e-15);
      CHECK_THAT(gp.covariance_f(query_inputs())(0, 1), WithinRel(expected.covariance, 1e-8));
    }
  });
}

TEST_CASE("leave-one-out matches the reference's refits") {
  ExactGP gp{usual<RBF>(), ZeroMean{}, Gaussian{.variance = 0.1}};
  gp.condition(inputs(), targets());
  const Prediction p = gp.leave_one_out();
  check_each(rows_from(p.mean, 0, 3), {-0.2956340665962, -1.106635117549, 0.6903941281561});
  check_each(rows_from(p.variance, 0, 3), {0.1910878243502, 0.3072881668556, 0.1957872740876});
}

TEST_CASE("the Laplace approximation matches the reference") {
  ExactGP gp{usual<RBF>(), ZeroMean{}, Bernoulli{}};
  gp.condition(inputs(), signs_of(targets()));
  CHECK_THAT(gp.log_marginal_likelihood(), WithinRel(-13.20100785399, 1e-8));
  check_each(logarithmic_gradient(gp, {"kernel.variance", "kernel.lengthscale"}),
             {0.2692036608585, -0.09746694956322, -0.004460046298974, -0.5455092141971});
  const Marginals f = gp.predict_f(query_inputs());
  check_each(f.mean, {-0.7419207351837, 0.09151287013197, 0.1192251858378});
  check_each(f.variance, {0.8987149221896, 0.8629179522273, 0.796134890169});
}

template <IsModel M>
void place(M& model, const std::string& layer, const Matrix& inducing, Index width) {
  model.set(layer + "inducing", inducing);
  model.set(layer + "q_mean", q_mean(width));
  model.set(layer + "q_root", q_root(width));
}

TEST_CASE("depth 1 matches the reference") {
  on_every_instruction_set([] {
    DeepGP gp{usual<RBF>(), ZeroMean{}, Gaussian{.variance = 0.1}, {.depth = 1, .inducing = 5, .jitter = 0}};
    gp.fit(inputs(), targets(), {.steps = 0});
    place(gp, "layers.0.", affine(inputs(0, 5), 1, 0.25), 1);
    CHECK_THAT(gp.kl_divergence(), WithinRel(3.577714299088, 1e-8));
    CHECK_THAT(gp.elbo(inputs(), targets()), WithinRel(-176.2036491452, 1e-8));
    const Prediction p = gp.predict(query_inputs());
    check_each(p.mean, {-0.3056695368992, -0.1980100154508, 0.4913445442576});
    check_each(p.epistemic, {1.224770074178, 1.133641258028, 0.6213191979687});
    check_each(gp.log_density(query_inputs(), query_targets()), {-1.3646929083, -1.051500370134, -0.8828205794067});
  });
}

/// The mean of independent estimates, one to a column, lies within four standard errors of the truth.
void check_estimates(const Matrix& estimates, const std::vector<double>& truth) {
  const auto count = static_cast<double>(estimates.cols());
  for (Index i = 0; i < estimates.rows(); ++i) {
    const double mean = estimates.row(i).mean();
    const double error = std::sqrt((estimates.row(i).array() - mean).square().sum() / (count - 1) / count);
    CHECK_THAT(mean, WithinAbs(truth[detail::to_size(i)], 4 * error));
    CHECK(error < 0.02 * std::max(1.0, std::abs(mean)));
  }
}

TEST_CASE("depth 2 matches the reference's quadrature") {
  DeepGP gp{
      std::vector{Layer{RBF{.lengthscale = {0.8, 1.5, 2.5}, .variance = 0.4}, {.width = 2, .inducing = 5, .jitter = 0}},
                  Layer{RBF{.lengthscale = {1.1, 1.7}, .variance = 1.3}, {.inducing = 5, .jitter = 0}}},
      ZeroMean{}, Gaussian{.variance = 0.1}};
  gp.fit(inputs(), targets(), {.steps = 0});
  place(gp, "layers.0.", affine(inputs(0, 5), 1, 0.25), 2);
  place(gp, "layers.1.", inputs(5, 5).leftCols(2), 1);
  gp.set("layers.0.skip", table({{1, 0}, {0, 1}, {0, 0}}));
  gp.set("layers.0.skip_origin", {0.0, 0.0, 0.0});
  CHECK_THAT(gp.kl_divergence(), WithinRel(11.24830118295, 1e-8));

  Matrix elbos(1, 40);
  for (Index s = 0; s < elbos.size(); ++s) {
    elbos(s) = gp.elbo(inputs(), targets(), {.draws = 50, .seed = static_cast<std::uint64_t>(s)});
  }
  check_estimates(elbos, {-201.8965612779});

  const std::vector<double> mean{0.3140986891297, -0.08925363991855, -0.4827683972241};
  const std::vector<double> epistemic{0.423214087996, 0.5848516809321, 0.9532212029445};
  const std::vector<double> log_density{-2.901285345669, -0.7233620770246, -1.915907954051};
  Matrix draws(3, 10000);
  Matrix squares(3, draws.cols());
  Matrix densities(3, draws.cols());
  const std::vector<Matrix> functions = gp.sample_f(query_inputs(), {.count = draws.cols()});
  const Matrix y = query_targets();
  for (Index i = 0; i < draws.size(); ++i) {
    const Index row = i % 3;
    draws(i) = functions[detail::to_size(i / 3)](row);
    squares(i) = std::pow(draws(i) - mean[detail::to_size(row)], 2);
    densities(i) = detail::normal_pdf((y(row) - draws(i)) / std::sqrt(0.1)) / std::sqrt(0.1);
  }
  check_estimates(draws, mean);
  check_estimates(squares, epistemic);

  // Those independent draws bound the standard error of a prediction over so many paths.
  gp.set_draws(50000);
  const auto check_paths = [&](const Matrix& actual, const Matrix& truth, const Matrix& samples) {
    for (Index i = 0; i < 3; ++i) {
      const double variance = (samples.row(i).array() - truth(i)).square().mean();
      CHECK_THAT(actual(i), WithinAbs(truth(i), 4 * std::sqrt(variance / 50000)));
    }
  };
  const auto exponential = [](const Matrix& m) { return mapped(m, [](double v) { return std::exp(v); }); };
  const Prediction p = gp.predict(query_inputs());
  check_paths(p.mean, column(mean), draws);
  check_paths(p.epistemic, column(epistemic), squares);
  check_paths(exponential(gp.log_density(query_inputs(), y)), exponential(column(log_density)), densities);
}

}  // namespace gpstack::test::reference
