// Predictor: its values, its slopes, and its independence of the model.
#include <array>
#include <thread>

#include "models/deployment.hpp"
#include "support/catch.hpp"

namespace gpstack::test::deployment {

TEST_CASE("a Predictor's every call agrees with predict") {
  for (Subject subject : subjects()) {
    for (Index i = 0; i < points().rows(); ++i) {
      CAPTURE(subject.name, i);
      const auto agrees = [&](const Matrix& row, const Matrix& all, const Matrix& scale) {
        return largest((row - all.row(i)).cwiseQuotient(scale.row(i))) < (subject.is_float ? 1e-3 : 1e-9);
      };
      const Prediction& expected = subject.expected;
      const Matrix deviation = expected.variance.cwiseSqrt();
      Vector mean;
      std::array<Prediction, 2> results;
      Slopes slopes;
      subject.predictor.mean(points().row(i), mean);
      subject.predictor.predict(points().row(i).transpose(), results[0]);
      subject.predictor.gradient(points().row(i), results[1], slopes);
      CHECK(agrees(mean.transpose(), expected.mean, deviation));
      for (const Prediction& result : results) {
        CHECK(agrees(result.mean, expected.mean, deviation));
        CHECK(agrees(result.variance, expected.variance, expected.variance));
        CHECK(agrees(result.epistemic, expected.epistemic, expected.variance));
        CHECK(agrees(result.aleatoric, expected.aleatoric, expected.variance));
      }
    }
  }
}

TEST_CASE("a Predictor's slopes are central differences in the units of the data") {
  for (Subject subject : subjects()) {
    for (Index i = 0; i < points().rows(); ++i) {
      Slopes slopes;
      subject.predictor.gradient(points().row(i), slopes);
      // Five points, with a step that balances rounding against truncation.
      const double step = subject.is_float ? 3e-2 : 5e-5;
      const Index outputs = subject.expected.mean.cols();
      Slopes differences{Matrix::Zero(outputs, 3), Matrix::Zero(outputs, 3)};
      for (Index d = 0; d < 3; ++d) {
        for (const auto& [offset, weight] : {std::pair(-2, 1), {-1, -8}, {1, 8}, {2, -1}}) {
          Prediction at;
          subject.predictor.predict(points().row(i) + offset * step * units(d) * Eigen::RowVector3d::Unit(d), at);
          differences.mean.col(d) += weight / (12 * step) * at.mean.transpose();
          differences.variance.col(d) += weight / (12 * step) * at.variance.transpose();
        }
      }
      for (Index o = 0; o < outputs; ++o) {
        CAPTURE(subject.name, i, o);
        for (const auto member : {&Slopes::mean, &Slopes::variance}) {
          const Matrix expected = (differences.*member).row(o);
          const double error = largest((slopes.*member).row(o).cwiseProduct(units) - expected);
          CHECK(error < (subject.is_float ? 1e-2 : 1e-6) * largest(expected));
        }
      }
    }
  }
}

TEST_CASE("a Predictor is a snapshot, which threads may copy while the model is refitted") {
  const Matrix x = uniform(40, 2, 1);
  const Vector y = x.rowwise().sum().array().sin();
  const auto check = [&](auto model) {
    model.fit(x, y, {.steps = 5});
    const Predictor shared(model);
    const auto at_origin = [](Predictor own) {
      Prediction result;
      own.predict(Eigen::Vector2d::Zero(), result);
      return std::pair(result.mean(0), result.variance(0));
    };
    const auto before = at_origin(shared);
    bool steady = true;
    std::thread reader([&] {
      for (int i = 0; i < 50; ++i) steady = steady && at_origin(shared) == before;
    });
    model.set("likelihood.variance", 0.5);
    model.fit(x, y.array() + 1, {.steps = 5});
    reader.join();
    CHECK(steady);
    CHECK(at_origin(Predictor(model)) != before);
    model = decltype(model)();
    CHECK(at_origin(shared) == before);
  };
  check(ExactGP{RBF{}, ConstantMean{}, Gaussian{}});
  check(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .inducing = 8}});
}

TEST_CASE("a deep prediction is a deterministic, smooth function, with the number of draws asked for") {
  const Matrix x = uniform(80, 1, 1);
  DeepGP model{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 3, .inducing = 10}};
  model.fit(x, x.cwiseSign() + 0.1 * uniform(80, 1, 2), {.steps = 100, .batch = 40});
  const Index draws = GENERATE(1, 7, 32);
  Predictor predictor(model, {.draws = draws});
  model.set_draws(draws);
  const Vector line = Vector::LinSpaced(1001, -0.5, 0.5);
  const Prediction expected = model.predict(line);

  // Simpson's rule over the slopes gives each increment, so there is no jump and no noise.
  Matrix values(line.size(), 2);
  Matrix rates(line.size(), 2);
  Prediction p;
  Slopes slopes;
  for (Index i = 0; i < line.size(); ++i) {
    predictor.gradient(line.row(i), p, slopes);
    values.row(i) << p.mean(0), p.variance(0);
    rates.row(i) << slopes.mean(0), slopes.variance(0);
  }
  const Matrix integrals = 1e-3 / 3 * (rates.topRows(999) + 4 * rates.middleRows(1, 999) + rates.bottomRows(999));
  CHECK(largest(values.bottomRows(999) - values.topRows(999) - integrals) < 1e-7);
  CHECK(largest(values.col(0) - expected.mean) < 1e-9);
  predictor.gradient(line.row(500), p, slopes);
  CHECK((p.mean(0) == values(500, 0) && p.variance(0) == values(500, 1)));
}

TEST_CASE("a Predictor refuses bad input, and works afterwards") {
  CHECK_THAT(message_of([] { Predictor{ExactGP{RBF{}, ZeroMean{}, Gaussian{}}}; }), mentions("no data yet"));
  Predictor predictor = subjects().front().predictor;
  Vector mean;
  CHECK_THAT(message_of([&] { predictor.mean(Vector::Zero(2), mean); }), mentions("a vector of 3"));
  CHECK_THAT(message_of([&] { predictor.mean(points(), mean); }), mentions("one point"));
  CHECK_THAT(message_of([&] { predictor.mean(Eigen::Vector3d(0, NAN, 0), mean); }), mentions("column 1"));
  predictor.mean(points().row(0), mean);
  CHECK_THAT(mean(0), WithinRel(subjects().front().expected.mean(0), 1e-10));
}

TEST_CASE("a Predictor, like predict, throws where the model is undefined") {
  const FunctionMean root{[](const auto& at, const auto& p) {
                            using std::sqrt;
                            return p(0) * sqrt(at(0));
                          },
                          {1.0}};
  ExactGP model{RBF{}, root, Gaussian{}};
  model.condition(Eigen::Vector2d(1, 2), Eigen::Vector2d(1, 2));
  Predictor predictor(model);
  const Vector outside = Vector::Constant(1, -1);
  Vector mean;
  Prediction p;
  Slopes slopes;
  CHECK_THROWS_AS(model.predict(outside), NumericalError);
  CHECK_THROWS_AS(predictor.mean(outside, mean), NumericalError);
  CHECK_THROWS_AS(predictor.predict(outside, p), NumericalError);
  CHECK_THROWS_AS(predictor.gradient(outside, slopes), NumericalError);
}

}  // namespace gpstack::test::deployment
