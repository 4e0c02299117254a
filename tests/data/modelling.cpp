// Each likelihood, and a composed kernel, on the real data that it is known for.
#include "gpstack/gpstack.hpp"
#include "support/catch.hpp"
#include "support/shared_data.hpp"

namespace gpstack::test::modelling {

/// Holds out every fifth row, from row `first`.
SharedSplit fifth_held_out(const SharedData& data, Index first) {
  std::vector<Index> train;
  std::vector<Index> test;
  for (Index row = 0; row < data.y.size(); ++row) (row % 5 == first ? test : train).push_back(row);
  return {detail::rows_of(data.X, train), detail::rows_of(data.y, train), detail::rows_of(data.X, test),
          detail::rows_of(data.y, test)};
}

TEST_CASE("the Laplace approximation reaches scikit-learn's evidence on banana") {
  const auto [X, y] = shared_data("banana");
  CHECK_THAT((ExactGP{RBF{}, ZeroMean{}, Bernoulli{}}.fit(X, y).objective), WithinAbs(-105.27, 0.01));
}

TEST_CASE("a deep GP classifies digits") {
  const SharedSplit data = fifth_held_out(shared_data("digits"), 0);
  DeepGP<RBF, ZeroMean, Softmax, float> gp{{}, {}, {}, {.depth = 2}};
  gp.fit(data.X_train, data.y_train);
  CHECK(evaluate(gp, data.X_test, data.y_test).accuracy >= 0.97);
}

TEST_CASE("noise that varies beats constant noise on mcycle, in cross-validation") {
  const SharedData all = shared_data("mcycle");
  const auto score_of = [&](const auto& likelihood) {
    double sum = 0;
    for (Index fold = 0; fold < 5; ++fold) {
      const SharedSplit data = fifth_held_out(all, fold);
      DeepGP gp{RBF{}, ConstantMean{}, likelihood, {.depth = 1, .inducing = 30}};
      gp.fit(data.X_train, data.y_train);
      sum += gp.log_density(data.X_test, data.y_test).sum();
    }
    return sum / static_cast<double>(all.y.size());
  };
  CHECK(score_of(Heteroscedastic{}) > score_of(Gaussian{}) + 0.1);
}

TEST_CASE("a Poisson fit finds the fall in coal mining disasters around 1890") {
  const SharedData data = shared_data("coal");
  const auto check = [&](auto gp) {
    gp.fit(data.X, data.y);
    const Matrix rate = gp.predict(data.X).mean;
    // About three a year before, and one after.
    CHECK(rate(1870 - 1851) > 2.7);
    CHECK(rate(1915 - 1851) < 1.2);
    Index row = 0;
    while (row + 1 < rate.size() && rate(row) > 2) ++row;
    CHECK_THAT(data.X(row), WithinAbs(1890, 4));
  };
  check(ExactGP{Matern52{}, ConstantMean{}, Poisson{}});
  check(DeepGP{Matern52{}, ConstantMean{}, Poisson{}, {.depth = 1, .inducing = 20}});
}

TEST_CASE("trend plus season finds the year in the CO2 record by itself") {
  const auto [X, y] = shared_data("co2");
  const Index rows = (X.array() < 2010).count();
  ExactGP gp{RBF{} + Periodic{}, LinearMean{}, Gaussian{}};
  gp.fit(X.topRows(rows), y.head(rows));
  CHECK_THAT(gp.get("kernel.1.period")(0), WithinAbs(1, 1e-3));
  // The season is the next year's swing about a straight line, 2 ppm in root mean square.
  const Vector season = gp.predict_term(X.middleRows(rows, 13), 1).mean;
  const Vector swing = y.segment(rows, 13) - Vector::LinSpaced(13, y(rows), y(rows + 12));
  const Vector error = season - swing;
  CHECK((error.array() - error.mean()).matrix().norm() < 0.3 * (swing.array() - swing.mean()).matrix().norm());
}

TEST_CASE("expectation propagation is as good on banana as Laplace and the sparse model, in cross-validation") {
  const SharedData all = shared_data("banana");
  const auto log_loss = [&](const AnyModel& blank) {
    double sum = 0;
    for (Index fold = 0; fold < 5; ++fold) {
      const SharedSplit data = fifth_held_out(all, fold);
      AnyModel gp = blank;
      gp.fit(data.X_train, data.y_train);
      sum -= evaluate(gp, data.X_test, data.y_test).log_likelihood / 5;
    }
    WARN(blank.kind() << ": " << sum);
    return sum;
  };
  const double better = std::min(log_loss(ExactGP{RBF{}, ConstantMean{}, Bernoulli{}}),
                                 log_loss(DeepGP{RBF{}, ConstantMean{}, Bernoulli{}, {.depth = 1}}));
  CHECK(log_loss(ExactGP{RBF{}, ConstantMean{}, Bernoulli{}, {.approximation = Approximation::ep}}) < better + 0.01);
}

}  // namespace gpstack::test::modelling
