// Data that changes: rows added and removed, and refits as they accumulate.
#include <numeric>

#include "models/deployment.hpp"
#include "support/catch.hpp"

namespace gpstack::test::deployment {

template <class L = Gaussian>
auto window_model(const L& likelihood = {.variance = 0.01}) {
  return ExactGP{Matern52{.lengthscale = {0.6, 0.9}, .variance = 1.5}, ConstantMean{.value = 0.2}, likelihood};
}

inline Vector wave(const Matrix& x) { return (3 * x.col(0) + x.col(1)).array().sin(); }

/// The largest difference in the means, the variances and the evidence of a row.
template <class M>
double gap(const M& updated, const M& fresh) {
  const Matrix at = uniform(20, 2, 99);
  const Prediction a = updated.predict(at);
  const Prediction b = fresh.predict(at);
  const double evidence = updated.log_marginal_likelihood() - fresh.log_marginal_likelihood();
  return largest(Eigen::Vector3d(largest(a.mean - b.mean), largest(a.variance - b.variance),
                                 evidence / static_cast<double>(std::max<Index>(fresh.rows(), 1))));
}

TEST_CASE("a window matches a fresh model after 10,000 updates") {
  // An update adds a row and removes one. The larger window spans three tiles and keeps crossing the last one's edge.
  const auto [size, anywhere] = GENERATE(std::pair(Index{30}, false), std::pair(2 * detail::tile_size<double>, true));
  const Matrix x = uniform(size + 10000, 2, 1);
  const Vector y = wave(x) + 0.1 * uniform(x.rows(), 1, 2);
  auto model = window_model();
  model.condition(x.topRows(size), y.head(size));
  std::vector<Index> held(detail::to_size(size));
  std::iota(held.begin(), held.end(), Index{0});
  detail::Random random(3);
  for (Index next = size; next < x.rows(); ++next) {
    model.add(x.row(next), y.row(next));
    held.push_back(next);
    const Index row = anywhere ? random.below(size + 1) : 0;
    model.remove(row);
    held.erase(held.begin() + row);
  }
  auto fresh = window_model();
  fresh.condition(detail::rows_of(x, held), detail::rows_of(y, held));
  CHECK(model.training_inputs() == fresh.training_inputs());
  CHECK(gap(model, fresh) < 1e-8);
  CHECK(largest(model.leave_one_out().mean - fresh.leave_one_out().mean) < 1e-8);
  const ObjectiveValue expected = fresh.objective();
  for (const auto& [name, slopes] : model.objective().derivatives)
    CHECK(slopes.isApprox(expected.derivatives.at(name), 1e-8));
}

TEST_CASE("a row may go from each edge of a tile, and several may come at once") {
  constexpr Index tile = detail::tile_size<double>;
  const Index size = GENERATE(as<Index>{}, 2 * tile, 2 * tile + 1, 3 * tile + 5);
  const Matrix x = uniform(size, 2, 1);
  Matrix y(size, 2);
  y << wave(x), x.col(0);
  auto whole = window_model();
  whole.condition(x, y);
  for (const Index row : {Index{0}, tile - 1, tile, tile + 1, 2 * tile - 1, size - 2, size - 1}) {
    auto model = whole;
    model.remove(row);
    model.add(x.row(row), y.row(row));
    CHECK(model.training_targets().bottomRows(1) == y.row(row));
    CHECK(gap(model, whole) < 1e-10);
  }
  for (const Index added : {Index{0}, Index{7}, size / 5, size - 3}) {
    auto model = window_model();
    model.condition(x.topRows(size - added), y.topRows(size - added));
    model.add(x.bottomRows(added), y.bottomRows(added));
    CHECK(gap(model, whole) < 1e-10);
  }
}

TEST_CASE("updates keep known noise, and work in float and under the Laplace approximation") {
  const Matrix x = uniform(230, 2, 1);
  const auto slide = [&](auto model, const auto& targets) {
    auto fresh = model;
    model.condition(x.topRows(200), targets(0, 200));
    for (Index i = 200; i < 230; ++i) {
      model.remove(0);
      model.add(x.row(i), targets(i, 1));
    }
    fresh.condition(x.bottomRows(200), targets(30, 200));
    return gap(model, fresh);
  };
  const Vector y = wave(x);
  const auto plain = [&](Index first, Index count) { return Vector(y.segment(first, count)); };
  const auto noisy = [&](Index first, Index count) {
    return Observed{plain(first, count), plain(first, count).cwiseAbs()};
  };
  const auto labels = [&](Index first, Index count) { return Vector(plain(first, count).cwiseSign().cwiseMax(0)); };
  CHECK(slide(window_model(), noisy) < 1e-10);
  CHECK(slide(window_model(Bernoulli{}), labels) < 1e-8);
  CHECK(slide(ExactGP<RBF, ZeroMean, Gaussian, float>{{0.5, 1.0}, {}, {0.05}}, plain) < 1e-3);
}

TEST_CASE("a failed update changes nothing") {
  const FunctionKernel partial{[](const auto& a, const auto& b, const auto& p) {
                                 using std::exp, std::sqrt;
                                 return sqrt((a(0) + 2.0) * (b(0) + 2.0)) * exp(-p(0) * (a - b).squaredNorm());
                               },
                               {positive(1.0)}};
  ExactGP model{partial, ZeroMean{}, Gaussian{.variance = 0.01}};
  const Matrix x = uniform(20, 2, 1);
  model.condition(x, wave(x));
  const auto before = model;
  const Vector one = Vector::Ones(1);
  CHECK_THROWS_AS(model.add(Eigen::RowVector2d(0, NAN), one), InputError);
  CHECK_THROWS_AS(model.add(x.row(0), one * INFINITY), InputError);
  CHECK_THROWS_AS(model.add(Eigen::RowVector3d::Zero(), one), InputError);
  CHECK_THROWS_AS(model.add(x.row(0), x.row(0)), InputError);
  CHECK_THROWS_AS(model.add(x.topRows(2), one), InputError);
  CHECK_THROWS_AS(model.add(Eigen::RowVector2d(-3, 0), one), NumericalError);
  CHECK_THROWS_AS(model.remove(-1), InputError);
  CHECK_THROWS_AS(model.remove(20), InputError);
  set_memory_limit(100);
  CHECK_THROWS_AS(model.add(x.row(0), one), LimitError);
  set_memory_limit(0);
  CHECK(model.training_inputs() == x);
  CHECK(gap(model, before) == 0);
}

TEST_CASE("a window may fill with one repeated point, and recover") {
  const double noise = GENERATE(0.01, 1e-12, 0.0);
  const Index size = GENERATE(10, 110);
  CAPTURE(noise, size);
  const Matrix x = 4 * uniform(size, 2, 1);
  const Eigen::RowVector2d still(0.3, -0.2);
  auto model = window_model(Gaussian{.variance = fixed(noise)});
  model.condition(x, wave(x));
  const auto before = model;
  for (Index i = 0; i < 2 * size; ++i) {
    model.add(still, Vector::Ones(1));
    model.remove(0);
  }
  // n readings at one point are one reading with noise / n.
  const double gain = 1.5 / (1.5 + noise / static_cast<double>(size));
  CHECK_THAT(model.predict_f(still).mean(0), WithinAbs(0.2 + gain * 0.8, 1e-8));
  CHECK_THAT(model.predict_f(still).variance(0), WithinAbs(1.5 * (1 - gain), 1e-8));

  for (Index i = 0; i < size; ++i) {
    model.add(x.row(i), wave(x.row(i)));
    model.remove(0);
  }
  CHECK(largest(model.predict(x / 2).mean - before.predict(x / 2).mean) < 1e-6);
  CHECK(model.jitter() <= 1e-9);
}

TEST_CASE("a window may empty, which leaves the prior, and fill again") {
  const Matrix x = uniform(5, 2, 1);
  auto model = window_model();
  for (Index i = 0; i < 5; ++i) model.add(x.row(i), wave(x.row(i)));
  auto fresh = window_model();
  fresh.condition(x, wave(x));
  CHECK(gap(model, fresh) < 1e-10);
  while (model.rows() > 0) model.remove(model.rows() / 2);

  Prediction p;
  Slopes slopes;
  Predictor(model).gradient(x.row(0), p, slopes);
  CHECK_THAT(p.mean(0), WithinRel(0.2, 1e-12));
  CHECK_THAT(p.variance(0), WithinRel(1.51, 1e-12));
  CHECK(largest(slopes.mean) + largest(slopes.variance) == 0);
  CHECK(model.log_marginal_likelihood() == 0);
  CHECK(model.sample_f(x).front().allFinite());
  CHECK_THAT(message_of([&] { model.remove(0); }), mentions("has 0 rows"));
  for (Index i = 0; i < 5; ++i) model.add(x.row(i), wave(x.row(i)));
  CHECK(gap(model, fresh) < 1e-10);
}

TEST_CASE("refitting as the data grows from 2 rows to 500 ends as well as a fresh fit") {
  const std::string first_rows = GENERATE("ordinary", "constant column", "zero column", "constant target");
  CAPTURE(first_rows);
  Matrix x = uniform(800, 2, 1);
  if (first_rows.ends_with("column")) x.col(1).head(30).setConstant(first_rows == "zero column" ? 0 : 0.5);
  Vector y = 20 * (wave(x) + x.col(1).cwiseAbs2() + 0.15 * uniform(800, 1, 2));
  if (first_rows == "constant target") y.head(8).setConstant(y(0));
  const auto check = [&](auto fresh, const FitOptions& options) {
    auto grown = fresh;
    for (const Index n : {2, 3, 5, 8, 14, 25, 45, 80, 150, 280, 500}) grown.fit(x.topRows(n), y.head(n), options);
    fresh.fit(x.topRows(500), y.head(500), options);
    const Scores scores = evaluate(grown, x.bottomRows(300), y.tail(300));
    const Scores expected = evaluate(fresh, x.bottomRows(300), y.tail(300));
    CAPTURE(options.steps.value_or(0));
    CHECK(scores.rmse < 1.05 * expected.rmse);
    CHECK(scores.log_likelihood > expected.log_likelihood - 0.05);
  };
  check(ExactGP{Matern52{}, ConstantMean{}, Gaussian{}}, {});
  check(ExactGP{Matern52{}, ConstantMean{}, Gaussian{}}, {.steps = 15});
  check(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .inducing = 20}}, {.steps = 300, .batch = 64});
}

}  // namespace gpstack::test::deployment
