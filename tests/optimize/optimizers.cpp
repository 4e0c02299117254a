// L-BFGS, Adam and the schedule, on problems with known answers.
#include "gpstack/optimize/adam.hpp"
#include "gpstack/optimize/lbfgs.hpp"
#include "gpstack/optimize/schedule.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::optimizers {
using namespace numeric;
using detail::Lbfgs;
using detail::Schedule;

const auto rosenbrock = [](const Vector& x, Vector& gradient) {
  const double valley = x(1) - x(0) * x(0);
  gradient = column({2 * (1 - x(0)) + 400 * x(0) * valley, -200 * valley});
  return -std::pow(1 - x(0), 2) - 100 * valley * valley;
};

Lbfgs climbed(Lbfgs::Function function, const Vector& start, double lower = -100, double upper = 100) {
  Lbfgs search(function, start, affine(start, 0, lower), affine(start, 0, upper));
  for (int step = 0; step < 100 && search.status() == Lbfgs::Status::moving; ++step) {
    const double before = search.value();
    search.step(function);
    CHECK(search.value() >= before);
  }
  return search;
}

TEST_CASE("L-BFGS climbs Rosenbrock's ridge, and stops at a wall") {
  const Lbfgs unbounded = climbed(rosenbrock, column({-1.2, 1}));
  CHECK(unbounded.status() == Lbfgs::Status::converged);
  CHECK(gap(unbounded.point(), column({1, 1})) < 1e-3);
  const Lbfgs boxed = climbed(rosenbrock, column({-1.2, 0.5}), -2, 0.5);
  CHECK(boxed.status() == Lbfgs::Status::converged);
  CHECK(gap(boxed.point(), column({0.5, 0.25})) < 1e-4);
}

TEST_CASE("L-BFGS solves a badly scaled quadratic") {
  const Vector curvature = mapped(grid(10, 0, 4), [](double e) { return std::pow(10, e); });
  const auto bowl = [&](const Vector& x, Vector& gradient) {
    gradient = -curvature.cwiseProduct(x);
    return 0.5 * gradient.dot(x);
  };
  CHECK(climbed(bowl, Vector::Ones(10)).value() > -1e-4);
}

TEST_CASE("L-BFGS steps back from where the function is undefined") {
  const auto logarithm = [](const Vector& x, Vector& gradient) {
    gradient = column({1 / x(0) - 20});
    return std::log(x(0)) - 20 * x(0);
  };
  CHECK_THAT(climbed(logarithm, column({0.6})).point()(0), WithinRel(0.05, 1e-3));
  CHECK(climbed(logarithm, column({-1})).status() == Lbfgs::Status::failed);
}

TEST_CASE("L-BFGS stalls on a wrong gradient, and has nothing to do without coordinates") {
  const auto misleading = [](const Vector& x, Vector& gradient) {
    gradient = x;
    return -x.squaredNorm();
  };
  const Lbfgs search = climbed(misleading, column({1}));
  CHECK(search.status() == Lbfgs::Status::stalled);
  CHECK(search.point()(0) == 1);
  CHECK(climbed(misleading, Vector()).status() == Lbfgs::Status::converged);
}

TEST_CASE("Adam follows the paper's recurrence, and leaves an upper triangle alone") {
  on_every_instruction_set([&] {
    constexpr Index n = 37;
    Matrix values = Matrix::Zero(n, n);
    Matrix first = values;
    Matrix second = values;
    Matrix expected = values;
    Matrix m = values;
    Matrix v = values;
    for (int step = 1; step <= 4; ++step) {
      const Matrix g = normals(n, n, static_cast<std::uint64_t>(step));
      detail::AdamStep(0.1, step).ascend_lower(view(values), g.data(), first.data(), second.data());
      for (Index i = 0; i < g.size(); ++i) {
        if (i % n < i / n) continue;
        m(i) = 0.9 * m(i) + 0.1 * g(i);
        v(i) = 0.99 * v(i) + 0.01 * g(i) * g(i);
        expected(i) += 0.1 * m(i) / (1 - std::pow(0.9, step)) / (std::sqrt(v(i) / (1 - std::pow(0.99, step))) + 1e-8);
      }
    }
    CHECK(gap(values, expected) < 1e-14);
  });
}

TEST_CASE("a schedule of given length runs it all, and its rate never rises") {
  for (const Index length : {0, 1, 2, 3000}) {
    Schedule schedule = Schedule::of_length(length);
    std::vector<double> factors;
    for (; !schedule.done(); schedule.advance(0)) factors.push_back(schedule.factor());
    CHECK(std::ssize(factors) == length);
    CHECK(std::is_sorted(factors.rbegin(), factors.rend()));
    CHECK_FALSE(schedule.levelled);
    if (length > 0) CHECK((factors.front() == 1 && factors.back() > 0));
    if (length > 100) CHECK(factors.back() < 0.05);
  }
}

TEST_CASE("a plateau ends a schedule early, and a steady gain does not") {
  for (const double slope : {0.0, 1.0}) {
    Schedule schedule = Schedule::of_length(30000, 1);
    while (!schedule.done()) schedule.advance(slope * static_cast<double>(schedule.step));
    CHECK(schedule.levelled == (slope == 0));
    CHECK((slope == 0 ? schedule.step < 20000 : schedule.step == 30000));
  }
}

TEST_CASE("a step size that was halved recovers over 200 sound steps") {
  detail::Schedule schedule = detail::Schedule::of_length(3000);
  schedule.caution /= 2;
  for (int step = 0; step < 100; ++step) schedule.advance(0);
  CHECK_THAT(schedule.factor(), WithinRel(std::sqrt(0.5), 1e-12));
  for (int step = 0; step < 150; ++step) schedule.advance(0);
  CHECK(schedule.factor() == 1);
}

}  // namespace gpstack::test::optimizers
