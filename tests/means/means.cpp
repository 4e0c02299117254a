// Every mean: its values, its gradients and its errors.
#include <cmath>

#include "gpstack/inference/common/check_gradients.hpp"
#include "gpstack/means/basic.hpp"
#include "gpstack/means/function.hpp"
#include "support/catch.hpp"

namespace gpstack::test {
namespace {

Matrix mean_inputs() { return Matrix{{0.5, -1.0}, {2.0, 0.25}, {-0.75, 3.0}}; }

template <Mean M>
void check_mean(M mean, const Matrix& expected) {
  const Matrix x = mean_inputs();
  const GradientReport report = check_gradients(mean, x, expected.cols());
  INFO(mean.describe() << '\n' << report);
  CHECK(report.worst() < 1e-7);
  mean.initialize({.inputs = Scales::of(x), .outputs = Scales::standard(expected.cols())});
  Matrix f = Matrix::Ones(x.rows(), expected.cols());
  Scratch scratch;
  mean.add(view(x), view(f), scratch);
  CHECK((f.array() - 1 - expected.array()).matrix().norm() < 1e-14);
}

}  // namespace

TEST_CASE("the built-in means add their formulas") {
  const Matrix slope{{1.0, 2.0}, {-3.0, 0.5}};
  check_mean(ZeroMean{}, Matrix::Zero(3, 2));
  check_mean(ConstantMean{.value = 4.0}, Matrix::Constant(3, 2, 4));
  check_mean(ConstantMean{.value = {4.0, 5.0}}, Matrix{{4, 5}, {4, 5}, {4, 5}});
  check_mean(LinearMean{.slope = slope, .intercept = 2.0}, (mean_inputs() * slope).array() + 2);
}

TEST_CASE("a function's one value goes to every output") {
  const Matrix x = mean_inputs();
  const FunctionMean mean{[shift = 0.5](const auto& row, const auto& p) {
                            using std::sin;
                            return p(0) * row(1) + p(1) * sin(p(2) * row(0)) + shift;
                          },
                          {2.0, {3.0, -0.5}}};
  const Matrix expected = 2 * x.col(1).array() + 3 * (-0.5 * x.col(0).array()).sin() + 0.5;
  check_mean(mean, expected);
  check_mean(mean, expected.replicate(1, 3));
  check_mean(FunctionMean{[](const auto&, const auto&) { return 7.0; }}, Matrix::Constant(3, 1, 7));
}

TEST_CASE("a function may return a value for each output") {
  const FunctionMean mean{[](const auto& x, const auto& p) { return x * p(0); }, {1.5}};
  check_mean(mean, 1.5 * mean_inputs());
  CHECK_THAT(message_of([&] { check_gradients(mean, mean_inputs(), 3); }),
             mentions("returns 2 values, but there are 3 outputs"));
}

TEST_CASE("a function's parameters are numbered, and need values") {
  FunctionMean mean{[](const auto&, const auto& p) { return p(0); }, {1.0, Parameter{}}};
  CHECK(detail::parameters_of(mean, "mean.")[1].name == "mean.1");
  CHECK_THAT(message_of([&] { mean.initialize({}); }), mentions("mean.1 has no value"));
}

}  // namespace gpstack::test
