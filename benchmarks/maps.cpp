// The figures of docs/maps.md, one case to a process so that its peak memory is that case's.
//
//   maps waves ROWS | field | DATA_SET KERNEL | gaps KERNEL MEAN
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/runtime.hpp"
#include "gpstack/tools.hpp"
#include "simulated.hpp"
#include "support/shared_data.hpp"
#include "timing.hpp"

using namespace gpstack;
using test::SharedSplit;

namespace {

template <IsModel M>
Scores fit_and_score(M& gp, const SharedSplit& data) {
  const FitReport report = gp.fit(data.X_train, data.y_train);
  const detail::Stopwatch stopwatch;
  const Scores scores = evaluate(gp, data.X_test, data.y_test);
  std::cout << report << gp << scores << "scored in " << tools::rounded(stopwatch.seconds(), 3) << " s\n\n";
  return scores;
}

template <IsModel M>
void time_one_prediction(const M& gp, const Matrix& places) {
  Predictor predictor(gp);
  Prediction result;
  const double seconds = seconds_of([&] {
    for (Index i = 0; i < places.rows(); ++i) predictor.predict(places.row(i), result);
  });
  std::printf("one prediction: %.1f us\n", 1e6 * seconds / static_cast<double>(places.rows()));
}

void waves(Index rows) {
  const auto [x, y] = simulate_field(rows, 1);
  NeighbourGP gp{Matern32{}, ZeroMean{}, Gaussian{}};
  std::cout << gp.fit(x, y) << gp;
  std::printf("objective(): %.3f s\n", seconds_of([&] { gp.objective(); }));
  time_one_prediction(gp, simulate_field(5000, 2).x);
  const Matrix places = simulate_field(100'000, 3).x;
  std::printf("10 joint draws at 100,000 points: %.1f s\n", seconds_of([&] { gp.sample_f(places, {.count = 10}); }));
}

/// 3,000 rows of an exact draw of a Matérn field, and 1,000 more to score on.
void field() {
  const Matrix x = simulate_field(4000, 1).x;
  ExactGP prior{Matern32{.lengthscale = 0.1, .variance = 1.0} + White{.variance = 0.01}, ZeroMean{}, Gaussian{}};
  prior.condition(Matrix(0, 2), Vector(0));
  const Vector y = prior.sample_f(x).front();
  const SharedSplit data{x.topRows(3000), y.head(3000), x.bottomRows(1000), y.tail(1000)};
  for (const char* model : {"neighbours", "exact"}) {
    AnyModel gp = make_model({.model = model, .kernel = "matern32"});
    fit_and_score(gp, data);
  }
}

/// The clouds of the satellite's training rows are mirrored or shifted, and the rows under them held out.
void gaps(const std::string& kernel, const std::string& mean) {
  constexpr Index width = 500;
  constexpr Index height = 300;
  const auto [x, y] = test::shared_data("satellite");
  const auto cells = [&x](Index d, Index count) -> Eigen::ArrayX<Index> {
    const Eigen::ArrayXd from_edge = x.col(d).array() - x.col(d).minCoeff();
    return (from_edge / from_edge.maxCoeff() * static_cast<double>(count - 1)).round().cast<Index>();
  };
  const Eigen::ArrayX<Index> u = cells(0, width);
  const Eigen::ArrayX<Index> v = cells(1, height);
  Matrix clear = Matrix::Zero(width, height);
  for (Index i = 0; i < y.size(); ++i) clear(u(i), v(i)) = 1;
  Matrix shifted(width, height);
  shifted << clear.rightCols(height / 2), clear.leftCols(height / 2);
  Eigen::Array4d sums = Eigen::Array4d::Zero();
  for (const Matrix& moved : {Matrix(clear.rowwise().reverse()), Matrix(clear.colwise().reverse()), shifted}) {
    std::vector<Index> kept;
    std::vector<Index> cut;
    for (Index i = 0; i < y.size(); ++i) (moved(u(i), v(i)) > 0 ? kept : cut).push_back(i);
    AnyModel gp = make_model({.model = "neighbours", .kernel = kernel, .mean = mean});
    const Scores scores = fit_and_score(gp, {detail::rows_of(x, kept), y(kept), detail::rows_of(x, cut), y(cut)});
    sums += Eigen::Array4d{scores.rmse, scores.crps, scores.log_likelihood, scores.coverage};
  }
  std::cout << "mean rmse, crps, log likelihood and coverage: " << sums.transpose() / 3 << '\n';
}

void real_data(const std::string& name, const std::string& kernel) {
  const SharedSplit data = test::shared_split(name);
  AnyModel gp = make_model({.model = "neighbours", .kernel = kernel, .mean = "linear"});
  fit_and_score(gp, data);
  time_one_prediction(gp, data.X_test.topRows(2000));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 2 && arguments[0] == "waves") {
    waves(std::stol(arguments[1]));
  } else if (arguments.size() == 3 && arguments[0] == "gaps") {
    gaps(arguments[1], arguments[2]);
  } else if (arguments == std::vector<std::string>{"field"}) {
    field();
  } else if (arguments.size() == 2) {
    real_data(arguments[0], arguments[1]);
  } else {
    tools::fail("usage: maps waves ROWS | field | DATA_SET KERNEL | gaps KERNEL MEAN");
  }
  print_peak_memory();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
