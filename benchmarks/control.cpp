// The figures of docs/control.md: the costs of the calls that a controller makes, and what slopes and thinning are
// worth.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>

#include "gpstack/gpstack.hpp"
#include "simulated.hpp"
#include "support/borehole.hpp"

using namespace gpstack;

namespace {

void time_call(const char* name, const std::function<void()>& call) {
  double best = HUGE_VAL;
  for (const detail::Stopwatch all; all.seconds() < 0.4;) {
    const detail::Stopwatch stopwatch;
    for (int n = 0; n < 10; ++n) call();
    best = std::min(best, stopwatch.seconds() / 10);
  }
  std::printf("  %-18s %9.1f us\n", name, 1e6 * best);
}

void time_calls(const AnyKernel& kernel, Index rows) {
  std::printf("%s, %td rows of 8 inputs\n", kernel.describe().c_str(), rows);
  const Simulated data = simulate(20000, 8);
  ExactGP gp{kernel, ZeroMean{}, Gaussian{0.1}};
  gp.condition(data.x.topRows(rows), data.y.topRows(rows));
  Predictor at(gp);
  const FunctionDraw f = gp.sample_functions()[0];
  const Vector x = Vector::Constant(8, 0.1);
  const Matrix covariance = 0.01 * Matrix::Identity(8, 8);
  Vector value;
  Matrix jacobian;
  Matrix hessian;
  Propagated moments;
  Index next = rows;
  time_call("mean", [&] { at.mean(x, value); });
  time_call("mean_gradient", [&] { at.mean_gradient(x, jacobian); });
  time_call("mean_hessian", [&] { at.mean_hessian(x, 0, hessian); });
  time_call("propagate", [&] { at.propagate(x, covariance, moments); });
  time_call("sample_functions", [&] { gp.sample_functions(); });
  time_call("a draw's value", [&] { f.value(x, value); });
  time_call("with its gradient", [&] { f.gradient(x, value, jacobian); });
  time_call("add and thin", [&] {
    next = (next + 1) % data.x.rows();
    gp.add(data.x.row(next), data.y.row(next));
    gp.thin(rows);
  });
}

void emulate_borehole(const AnyKernel& kernel) {
  const test::Borehole test(1000, 99);
  for (std::uint64_t seed = 10; seed < 15; ++seed) {
    const test::Borehole runs(40, seed);
    ExactGP values{kernel, ConstantMean{}, Gaussian{}};
    auto both = values;
    values.fit(runs.x, runs.y);
    const FitReport report = both.fit(runs.x, WithGradients{runs.y, runs.slopes});
    const Scores scores = evaluate(both, test.x, test.y);
    std::printf("borehole, %s: RMSE %.3f from values, %.3f with slopes, in %.2f s and %td evaluations; coverage %.2f\n",
                kernel.describe().c_str(), evaluate(values, test.x, test.y).rmse, scores.rmse, report.seconds,
                report.evaluations, scores.coverage);
  }
}

/// A point wanders over a square, and the model may keep 60 of its 3,000 readings.
void keep_a_budget() {
  const auto field = [](const Matrix& x) -> Matrix { return x.col(0).array().sin() * x.col(1).array().cos(); };
  const Eigen::ArrayXd time = Eigen::ArrayXd::LinSpaced(3000, 0, 150);
  Matrix x(3000, 2);
  x << 3 * time.sin(), 3 * (0.37 * time).sin();
  const Matrix y = field(x) + 0.02 * simulate(3000, 1).x;
  for (const bool thins : {false, true}) {
    ExactGP gp{RBF{1.7, 1.0}, ZeroMean{}, Gaussian{4e-4}};
    for (Index i = 0; i < x.rows(); ++i) {
      gp.add(x.row(i), y.row(i));
      if (thins) gp.thin(60);
      if (gp.rows() > 60) gp.remove(0);
    }
    std::printf("%s: RMSE %.3f\n", thins ? "thin" : "dropping the oldest", evaluate(gp, x, field(x)).rmse);
  }
}

}  // namespace

int main() {
  for (const Index rows : {100, 1000}) {
    time_calls(RBF{2.0, 1.0}, rows);
    time_calls(Matern52{2.0, 1.0}, rows);
  }
  emulate_borehole(Matern52{});
  emulate_borehole(RBF{});
  keep_a_budget();
}
