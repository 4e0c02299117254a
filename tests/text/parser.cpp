// Kernel expressions.
#include "kernels/support.hpp"

namespace gpstack::test {
namespace {

std::string parse_error(const std::string& expression) {
  return message_of([&] { parse_kernel(expression); });
}

std::string repeated_text(const std::string& piece, int count) {
  std::string all;
  for (int n = 0; n < count; ++n) all += piece;
  return all;
}

}  // namespace

TEST_CASE("a description parses to the same structure") {
  const auto names = [](const AnyKernel& kernel) {
    std::string all;
    for (const detail::Named& entry : detail::parameters_of(kernel)) all += entry.name + ' ';
    return all;
  };
  for (const AnyKernel& fresh : built_in_kernels()) {
    const AnyKernel kernel = started(fresh, kernel_inputs(6));
    CHECK(parse_kernel(kernel.describe()).describe() == fresh.describe());
    CHECK(names(parse_kernel(kernel.describe())) == names(kernel));
  }
  CHECK(parse_kernel("((rbf))+\tperiodic(period=1)*(matern32*(white+linear()))").describe() ==
        (RBF{} + Periodic{} * Matern32{} * (White{} + Linear{})).describe());
  CHECK(parse_kernel("on([0,2],warp(network(widths=[8,2]),rbf))").describe() ==
        on({0, 2}, Warp{Network{.widths = {8, 2}}, RBF{}}).describe());
}

TEST_CASE("values and rules reach their parameters") {
  AnyKernel kernel =
      parse_kernel("rbf(lengthscale=fixed([1, 2.5e-1]), variance=fixed()) + periodic(period=bounded(1, .5, 2))");
  CHECK(parameter_of(kernel, "0.lengthscale").value() == Parameter{1.0, 0.25}.value());
  CHECK(!parameter_of(kernel, "0.lengthscale").is_learned());
  CHECK(!parameter_of(kernel, "0.variance").is_learned());
  CHECK(!parameter_of(kernel, "0.variance").is_set());
  CHECK(parameter_of(kernel, "1.period").is_given());
  CHECK(parameter_of(kernel, "1.period").rules().lower == 0.5);
  CHECK(parameter_of(kernel, "1.period").rules().upper == 2);
}

TEST_CASE("a mistake is pointed at") {
  CHECK_THAT(parse_error("rbf + matern"), mentions("position 7: there is no kernel named \"matern\"") &&
                                              mentions("matern12, matern32") &&
                                              mentions("\n  rbf + matern\n        ^"));
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "position 1: expected a kernel"},
      {"rbf +", "position 6: expected a kernel"},
      {"(rbf", "position 5: expected ')'"},
      {"rbf rbf", "position 5: expected '+', '*' or the end"},
      {"rbf(period=1)", "position 5: there is no argument named \"period\"; the names are: variance, lengthscale\n"},
      {"rbf(variance=1,5)", "position 16: expected name=value"},
      {"rbf(variance=1, variance=2)", "position 17: variance is given twice"},
      {"rbf(variance=-1)", "position 14: variance is -1; it must be above zero"},
      {"rbf(variance=1e999)", "position 14: expected a finite number"},
      {"rbf(variance=-inf)", "position 14: expected a finite number"},
      {"rbf(variance=bounded(3, 1, 2))", "within its bounds"},
      {"rbf(lengthscale=[[1, 2], [3]])", "position 26: every row must have 2 entries"},
      {"polynomial(degree=2.5)", "position 19: degree is 2.5; it must be a whole number from 1 to 16"},
      {"on([], rbf)", "position 5"},
      {"on([-1], rbf)", "a column is -1"},
      {"warp(rbf, rbf)", "position 6: expected a map"},
      {"warp(network, rbf)", "needs its widths"},
      {"warp(network(widths=[0]), rbf)", "widths is 0"},
      {written_kernel().describe(), "construct that kernel in code"},
      {Stationary<CauchyProfile>{}.describe(), "construct that kernel in code"}};
  for (const auto& [expression, words] : mistakes) CHECK_THAT(parse_error(expression), mentions(words));
}

TEST_CASE("nesting, length and the number of kernels are limited") {
  CHECK(parse_error(repeated_text("(", 32) + "rbf" + repeated_text(")", 32)).empty());
  CHECK_THAT(parse_error(repeated_text("(", 60'000)), mentions("position 33: brackets are nested more than 32 deep"));
  CHECK_THAT(parse_error("rbf(variance=" + repeated_text("fixed(", 9000)), mentions("nested"));
  CHECK(parse_error("rbf" + repeated_text("+rbf", 255)).empty());
  CHECK_THAT(parse_error("rbf" + repeated_text("+rbf", 256)), mentions("more than 256 kernels"));
  CHECK_THAT(parse_error(repeated_text(" ", 70'000)), mentions("the limit is 65536"));
}

}  // namespace gpstack::test
