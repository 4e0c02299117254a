// What must hold for every kernel.
#include "kernels/support.hpp"

namespace gpstack::test {

TEST_CASE("every kernel is symmetric and positive semidefinite, and its diagonal is its tile's but for white noise") {
  const Matrix x = kernel_inputs(45);
  for (const AnyKernel& fresh : every_kernel()) {
    INFO(fresh.describe());
    const AnyKernel kernel = started(fresh, x);
    const Matrix k = covariance_of(kernel, x);
    CHECK(frobenius_gap(k.transpose(), k) < 1e-14);
    CHECK(is_semidefinite(k, 1e-12));
    CHECK((frobenius_gap(tile_of(kernel, x, x), k) < 1e-14) == (kernel.describe().find("white") == std::string::npos));
  }
}

TEST_CASE("a row's covariances do not depend on the other rows") {
  const Matrix x = kernel_inputs(70);
  for (const AnyKernel& fresh : every_kernel()) {
    INFO(fresh.describe());
    const AnyKernel kernel = started(fresh, x);
    const Matrix all = tile_of(kernel, x, x);
    CHECK(frobenius_gap(tile_of(kernel, x.row(67), x), all.row(67)) < 1e-12);
    CHECK(frobenius_gap(tile_of(kernel, x, x.row(67)), all.col(67)) < 1e-12);
  }
}

TEST_CASE("every kernel's gradients match central differences at ragged sizes") {
  for (const Index rows : {1, 7, 37}) {
    for (const AnyKernel& kernel : every_kernel()) {
      const GradientReport report = check_gradients(kernel, kernel_inputs(rows, 1));
      INFO(kernel.describe() << " on " << rows << " rows\n" << report);
      CHECK(report.worst() < 1e-6);
    }
  }
}

TEST_CASE("gradients hold beyond the data that a kernel was started on") {
  for (const AnyKernel& fresh : every_kernel()) {
    Matrix wider = kernel_inputs(12, 2);
    wider.leftCols(3) *= 1.7;
    const GradientReport report = check_gradients(started(fresh, kernel_inputs(12)), wider);
    INFO(fresh.describe() << '\n' << report);
    CHECK(report.worst() < 1e-6);
  }
}

TEST_CASE("float agrees with double, and each instruction set with the portable one") {
  using detail::InstructionSet;
  const Matrix x = kernel_inputs(83);
  for (const AnyKernel& fresh : every_kernel()) {
    const AnyKernel kernel = started(fresh, x);
    detail::instruction_set() = InstructionSet::portable;
    const Matrix k = covariance_of(kernel, x);
    const Matrix derivatives = derivatives_of(kernel, x);
    for (int set = 0; set <= static_cast<int>(detail::best_instruction_set()); ++set) {
      INFO(kernel.describe() << " with instruction set " << set);
      detail::instruction_set() = static_cast<InstructionSet>(set);
      CHECK(frobenius_gap(covariance_of(kernel, x), k) < 1e-13);
      CHECK(frobenius_gap(derivatives_of(kernel, x), derivatives) < 1e-11);
      CHECK(frobenius_gap(covariance_of<float>(kernel, x), k) < 1e-5);
      CHECK(frobenius_gap(derivatives_of<float>(kernel, x), derivatives) < 1e-4);
    }
  }
}

TEST_CASE("other units give the same kernel, and the same coordinates to an optimiser") {
  const Matrix x = kernel_inputs(40);
  const Vector y = (3 * x.col(0)).array().sin();
  const auto coordinates = [](const AnyKernel& kernel) {
    std::vector<double> ratios;
    for (const detail::Named& entry : detail::parameters_of(kernel)) {
      const Matrix& value = entry.parameter->value();
      for (Index i = 0; i < value.size() && !entry.role.constant; ++i) {
        ratios.push_back(value(i) / entry.parameter->unit(i % value.rows(), i / value.rows()));
      }
    }
    return Parameter(ratios).value();
  };
  for (const double shift : {0.0, 300.0}) {
    Matrix other = x;
    for (Index d = 0; d < 3; ++d) other.col(d) = (x.col(d).array() + shift) * std::pow(1e9, static_cast<double>(d - 1));
    for (const std::string& expression : shift == 0 ? uncentred_expressions() : shiftable_expressions()) {
      INFO(expression);
      const AnyKernel plain = started(parse_kernel(expression), x, y);
      const AnyKernel scaled = started(parse_kernel(expression), other, 1e6 * y, 1e12);
      CHECK(frobenius_gap(covariance_of(scaled, other), 1e12 * covariance_of(plain, x)) < 1e-8);
      CHECK(frobenius_gap(coordinates(scaled), coordinates(plain)) < 1e-8);
    }
  }
}

TEST_CASE("every built-in kernel starts near the variance that is asked for") {
  const Matrix x = kernel_inputs(60);
  for (const auto& list : {shiftable_expressions(), uncentred_expressions()}) {
    for (const std::string& expression : list) {
      INFO(expression);
      const double mean = covariance_of(started(parse_kernel(expression), x, {}, 50), x).diagonal().mean();
      CHECK(mean > 50.0 / 3);
      CHECK(mean < 50.0 * 3);
    }
  }
}

TEST_CASE("values from a file rebuild a kernel with no rows, and a restart gives a fresh one") {
  const Matrix x = kernel_inputs(20);
  const Matrix later = kernel_inputs(25, 3);
  for (const AnyKernel& fresh : every_kernel()) {
    INFO(fresh.describe());
    AnyKernel saved = started(fresh, x, x.col(1));
    const Matrix k = covariance_of(saved, later);
    AnyKernel loaded = fresh;
    for (const detail::Named& entry : detail::parameters_of(saved)) {
      parameter_of(loaded, entry.name).mutable_value() = entry.parameter->value();
    }
    loaded.initialize({.scales = Scales::standard(4), .variance = 7, .seed = 5});
    CHECK(loaded.describe() == fresh.describe());
    CHECK(frobenius_gap(covariance_of(loaded, later), k) < 1e-12);
    CHECK(frobenius_gap(covariance_of(started(saved, later), later), k) < 1e-12);

    detail::ParameterList(saved).restart();
    CHECK(covariance_of(started(saved, later), later) == covariance_of(started(fresh, later), later));
  }
}

TEST_CASE("no rows, one row, constant columns and repeated rows give finite numbers") {
  for (const Matrix& x : {Matrix(0, 4), kernel_inputs(1), Matrix(Matrix::Zero(9, 4)), Matrix(Matrix::Ones(9, 4))}) {
    Matrix queries = kernel_inputs(6);
    queries.col(3).setZero();
    queries.row(5) = queries.row(0);
    for (const AnyKernel& fresh : every_kernel()) {
      INFO(fresh.describe() << " on " << x.rows() << " rows");
      const AnyKernel kernel = started(fresh, x, Vector::Constant(x.rows(), 3));
      CHECK(is_semidefinite(covariance_of(kernel, queries), 1e-12));
      CHECK(derivatives_of(kernel, queries).allFinite());
      CHECK(derivatives_of<float>(kernel, queries).allFinite());
    }
  }
}

TEST_CASE("every kernel has a stand-in for hidden layers of any width") {
  const Matrix hidden = normal_matrix(8, 2);
  for (const AnyKernel& kernel : every_kernel()) {
    INFO(kernel.describe());
    CHECK(is_semidefinite(covariance_of(started(kernel.for_hidden_inputs(), hidden), hidden), 1e-12));
  }
  CHECK(parse_kernel("on([0], rbf + linear) + on([3], coregion) * warp(network(widths=[2]), on([1], matern32))")
            .for_hidden_inputs()
            .describe() == "rbf + linear + constant * matern32");
}

TEST_CASE("timestamps lose no digits, in double or float") {
  const Matrix near = Vector::LinSpaced(30, 0, 2900);
  const Matrix far = near.array() + 1e13;
  for (const char* expression : {"rbf", "matern12", "rational_quadratic", "periodic(period=730)", "spectral_mixture",
                                 "arc_cosine", "warp(network(widths=[8, 2]), rbf)"}) {
    INFO(expression);
    const Matrix k = covariance_of(started(parse_kernel(expression), near), near);
    CHECK(frobenius_gap(covariance_of(started(parse_kernel(expression), far), far), k) < 1e-12);
    CHECK(frobenius_gap(covariance_of<float>(started(parse_kernel(expression), far), far), k) < 1e-5);
  }
  const Matrix steps = near / 100;
  const AnyKernel written = started(written_kernel(), steps);
  CHECK(frobenius_gap(covariance_of<float>(written, steps.array() + 1e13), covariance_of(written, steps)) < 1e-7);
}

TEST_CASE("close points in float, and a grid under a periodic kernel, stay positive semidefinite") {
  const Matrix close = Vector::LinSpaced(513, 500, 501);
  for (const char* expression : {"rbf(lengthscale=1)", "matern52", "rational_quadratic", "periodic", "arc_cosine"}) {
    INFO(expression);
    CHECK(is_semidefinite(covariance_of<float>(started(parse_kernel(expression), close), close), 2e-5));
  }
  Matrix grid(16, 2);
  for (Index i = 0; i < 16; ++i) grid.row(i) << static_cast<double>(i % 4), std::floor(static_cast<double>(i) / 4);
  CHECK(is_semidefinite(covariance_of(started(Periodic{.period = 1.7, .lengthscale = 1.0}, grid), grid), 1e-13));
}

TEST_CASE("the gradient checker finds a wrong derivative, and names it") {
  struct Careless : RBF {
    using RBF::diagonal_backward;
    static void diagonal_backward(View<const double>, View<const double>, View<double>, Gradient, Scratch&) {}
  };
  const GradientReport report = check_gradients(Careless{}, normal_matrix(10, 2));
  REQUIRE(report.entries.size() == 3);
  CHECK(!report.passed());
  CHECK(report.entries[0].error > 0.01);
  CHECK(report.entries[1].error < 1e-6);
  CHECK_THAT(Catch::Detail::stringify(report), mentions("kernel.variance: ") && mentions("inputs: "));
  CHECK_THAT(message_of([] { check_gradients(RBF{}, Matrix::Constant(2, 2, NAN)); }), mentions("X(0, 0) is nan"));
}

}  // namespace gpstack::test
