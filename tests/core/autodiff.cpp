// The functions that a user's formula may call.
#include "gpstack/core/autodiff.hpp"

#include <cmath>

#include "support/catch.hpp"

namespace gpstack::test::autodiff {

TEST_CASE("log Γ and its slope hold on both sides of zero") {
  for (const double x : {-1e6 - 0.25, -30.7, -2.5, -1.2, -0.5, -1e-3, 1e-3, 0.5, 3.0, 170.0}) {
    CAPTURE(x);
    const double step = 0x1p-22;
    CHECK_THAT(detail::log_gamma(x), WithinRel(std::lgamma(x), 1e-10));
    const long double rise =
        std::lgamma(static_cast<long double>(x) + step) - std::lgamma(static_cast<long double>(x) - step);
    CHECK_THAT(detail::digamma(x), WithinRel(static_cast<double>(rise) / (2 * step), 1e-5));
  }
  for (const double pole : {0.0, -3.0, -1e17, -1e300}) {
    CHECK(detail::log_gamma(pole) == std::lgamma(pole));
    CHECK_FALSE(std::isfinite(detail::digamma(pole)));
  }
}

}  // namespace gpstack::test::autodiff
