// What kernels say of themselves, against what they do.
#include "kernels/support.hpp"

namespace gpstack::test::kernel_traits {

using Form = KernelTraits::Form;

TEST_CASE("a kernel that says it is stationary does not notice a shift") {
  const Matrix x = kernel_inputs(9);
  for (const AnyKernel& blank : built_in_kernels()) {
    const AnyKernel kernel = started(blank, x);
    CAPTURE(kernel.describe());
    Matrix shifted = x;
    shifted.leftCols(3).array() += 0.7;
    // A kernel of the indices alone does not see the columns that move.
    if (kernel.describe().starts_with("on([3]")) continue;
    if (kernel.describe().find("coregion") != std::string::npos) shifted(0, 3) = 1;
    CHECK(kernel.traits().stationary ==
          (frobenius_gap(covariance_of(kernel, shifted), covariance_of(kernel, x)) < 1e-9));
  }
}

TEST_CASE("a Matérn kernel of order ν has ⌈ν⌉ − 1 derivatives, and an expression those of its roughest part") {
  for (const auto& [name, order] :
       {std::pair{"matern12", 0.5}, {"matern32", 1.5}, {"matern52", 2.5}, {"matern72", 3.5}}) {
    CHECK(parse_kernel(name).traits().matern_order == order);
    CHECK(parse_kernel(name).traits().derivatives == std::ceil(order) - 1);
  }
  CHECK(std::isinf(RBF::traits().matern_order.value_or(0)));
  CHECK(parse_kernel("rbf * periodic + linear").traits().derivatives == KernelTraits::smooth);
  CHECK(parse_kernel("rbf + on([0], matern52) * matern32").traits().derivatives == 1);
  CHECK(parse_kernel("rbf + white").traits().derivatives == 0);
}

TEST_CASE("a kernel that says nothing promises nothing") {
  const KernelTraits traits = written_kernel().traits();
  CHECK_FALSE(traits.stationary);
  CHECK(traits.derivatives == 0);
  CHECK(traits.form == Form::basic);
  CHECK(written_kernel().operands().empty());
}

TEST_CASE("an expression can be walked") {
  const AnyKernel sum = on({2, 0}, RBF{}) * Linear{} + Warp{Network{{2}}, Matern12{}};
  REQUIRE(sum.traits().form == Form::sum);
  const AnyKernel product = sum.operands().at(0);
  const AnyKernel warp = sum.operands().at(1);
  CHECK(product.traits().form == Form::product);
  CHECK(product.operands().at(0).traits().form == Form::selection);
  CHECK(product.operands().at(0).traits().columns == std::vector<Index>{2, 0});
  CHECK(product.operands().at(0).operands().at(0).describe() == "rbf");
  CHECK(product.operands().at(1).describe() == "linear");
  CHECK(warp.traits().form == Form::warp);
  CHECK(warp.operands().at(0).describe() == "matern12");
}

}  // namespace gpstack::test::kernel_traits
