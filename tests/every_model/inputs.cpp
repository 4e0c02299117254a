// What arrives at the door: any Eigen type is taken, and a mistake is named and changes nothing.
#include "every_model/models.hpp"

namespace gpstack::test::every_model {

Matrix spoiled(Matrix m, Index row, Index col, double value) {
  m(row, col) = value;
  return m;
}

TEST_CASE("bad data is refused with its place, and the model is unchanged") {
  const Sample s = smooth_sample(12, 2);
  for_each_regression([&](AnyModel& gp, const Subject&) {
    CHECK_THAT(message_of([&] { gp.predict(s.x); }), mentions("predict") && mentions("call fit"));
    CHECK_THAT(message_of([&] { evaluate(gp, s.x, s.y); }), mentions("call fit"));
    gp.fit(s.x, s.y, {.steps = 3});
    const Matrix before = gp.predict(s.x).mean;
    const auto refusal = [&](const Matrix& x, const auto& y) { return message_of([&] { gp.fit(x, y); }); };
    for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity(), -1e300}) {
      CHECK_THAT(refusal(spoiled(s.x, 7, 1, bad), s.y), mentions("X has") && mentions("row 7, column 1"));
      CHECK_THAT(refusal(s.x, spoiled(s.y, 3, 0, bad)), mentions("y has") && mentions("row 3"));
      CHECK_THAT(message_of([&] { gp.predict(spoiled(s.x, 11, 0, bad)); }), mentions("row 11, column 0"));
      CHECK_THAT(message_of([&] { gp.log_density(s.x, spoiled(s.y, 2, 0, bad)); }), mentions("row 2"));
    }
    CHECK_THAT(refusal(s.x, rows_from(s.y, 0, 11)), mentions("12 rows") && mentions("11"));
    CHECK_THAT(refusal(transposed(s.x), s.y), mentions("transpose X"));
    CHECK_THAT(refusal(s.x, transposed(s.y)), mentions("transpose y"));
    CHECK_THAT(refusal(Matrix(12, 0), s.y), mentions("no columns"));
    CHECK_THAT(refusal(s.x, Observed{s.y, spoiled(affine(s.y, 0), 4, 0, -1)}),
               mentions("known noise") && mentions("row 4"));
    CHECK_THAT(refusal(s.x, Observed{s.y, grid(3, 0, 1)}), mentions("3 x 1"));
    CHECK_THAT(message_of([&] { gp.predict(normals(4, 3, 1)); }), mentions("4 x 3") && mentions("2 input columns"));
    CHECK_THAT(message_of([&] { gp.log_density(s.x, s.x); }), mentions("2 columns"));
    CHECK(gap(gp.predict(s.x).mean, before) == 0);
  });
}

TEST_CASE("a bad parameter is refused by name, and the model is unchanged") {
  const Sample s = smooth_sample(12, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    const std::string kernel = kernel_path(gp);
    fit(gp, s.x, s.y, {.steps = 3});
    const Matrix before = gp.predict(s.x).mean;
    const auto refusal = [&](const std::string& name, const Parameter& value) {
      return message_of([&] { gp.set(name, value); });
    };
    CHECK_THAT(refusal(kernel + "variance", -1.0), mentions(kernel + "variance is -1"));
    CHECK_THAT(refusal("likelihood.variance", std::nan("")), mentions("likelihood.variance is nan"));
    CHECK_THAT(refusal(kernel + "lengthscale", {1.0, 0.0}), mentions("lengthscale(1) is 0"));
    CHECK_THAT(refusal(kernel + "lengthscale", {1.0, 2.0, 3.0}), mentions(kernel + "lengthscale has 3 values"));
    CHECK_THAT(refusal(kernel + "variance", bounded(5.0, 1, 2)), mentions("bounds [1, 2]"));
    CHECK_THAT(refusal("lengthscale", 1.0), mentions("\"lengthscale\"") && mentions(kernel + "lengthscale"));
    CHECK(gap(gp.predict(s.x).mean, before) == 0);
  });
  CHECK_THAT(message_of([&] { ExactGP{RBF{.lengthscale = {1.0, 2.0, 3.0}}, ZeroMean{}, Gaussian{}}.fit(s.x, s.y); }),
             mentions("kernel.lengthscale has 3"));
  CHECK_THAT(message_of([&] { DeepGP{RBF{.variance = -2.0}, ZeroMean{}, Gaussian{}}.fit(s.x, s.y); }),
             mentions("variance is -2"));
  CHECK_THAT(message_of([&] { ExactGP{on({2}, RBF{}), ZeroMean{}, Gaussian{}}.fit(s.x, s.y); }), mentions("column 2"));
}

TEST_CASE("a wrong label is refused with its row and the encoding that was expected") {
  const Matrix x = grid(4, 0, 1);
  const auto refusal = [&](auto gp, const Matrix& y) { return message_of([&] { gp.fit(x, y, {.steps = 1}); }); };
  const auto in_both = [&](const auto& likelihood, const Matrix& y, const std::string& row,
                           const std::string& encoding) {
    CHECK_THAT(refusal(ExactGP{RBF{}, ZeroMean{}, likelihood}, y), mentions(row) && mentions(encoding));
    CHECK_THAT(refusal(DeepGP{RBF{}, ZeroMean{}, likelihood}, y), mentions(row) && mentions(encoding));
  };
  in_both(Bernoulli{}, column({1, 1, -1, 1}), "row 2", "0");
  in_both(Bernoulli{}, column({0, 2.5, 1, 1}), "row 1", "0");
  in_both(Poisson{}, column({0, 2, 1, -3}), "row 3", "whole numbers");
  const DeepGP classes{RBF{}, ZeroMean{}, Softmax{}};
  CHECK_THAT(refusal(classes, column({0, 2.5, 1, 1})), mentions("row 1"));
  CHECK_THAT(refusal(classes, column({0, 1, -1, 1})), mentions("row 2"));
  CHECK_THAT(refusal(classes, table({{1, 0}, {0, 1}, {0, 1}, {1, 0}})), mentions("one-hot"));
}

TEST_CASE("a model fitted again takes other columns, targets and classes") {
  const Sample narrow = smooth_sample(20, 1);
  const Sample wide = smooth_sample(30, 3);
  for_each_regression([&](AnyModel& gp, const Subject&) {
    auto fresh = gp;
    gp.fit(narrow.x, narrow.y, {.steps = 5});
    gp.fit(wide.x, beside(wide.y, wide.f), {.steps = 5});
    fresh.fit(wide.x, beside(wide.y, wide.f), {.steps = 5});
    CHECK(gap(gp.predict(wide.x).mean, fresh.predict(wide.x).mean) == 0);
  });
  DeepGP classes{RBF{}, ConstantMean{}, Softmax{}, {.inducing = 5}};
  classes.fit(wide.x, signs_of(wide.y), {.steps = 5});
  classes.fit(wide.x, thirds_of(wide.y), {.steps = 5});
  CHECK(classes.outputs() == 3);
}

TEST_CASE("row-major, mapped, block, float and integer inputs give the same result as a plain matrix") {
  const Matrix x = mapped(normals(15, 2, 1), [](double v) { return std::round(5 * v); });
  const Matrix y = mapped(normals(15, 1, 2), [](double v) { return std::round(5 * v); });
  const Matrix padded = beside(y, beside(x, y));
  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows = x;
  for_each_regression([&](AnyModel& start, const Subject&) {
    const auto result = [&](const auto& inputs, const auto& targets) {
      auto gp = start;
      gp.fit(inputs, targets, {.steps = 3});
      return gp.predict(inputs).mean;
    };
    const Matrix plain = result(x, y);
    CHECK(gap(result(by_rows, y.array()), plain) == 0);
    CHECK(gap(result(Eigen::Map<const Matrix>(x.data(), 15, 2), Vector(y)), plain) == 0);
    CHECK(gap(result(padded.middleCols(1, 2), padded.col(3)), plain) == 0);
    CHECK(gap(result(x.cast<float>(), Eigen::VectorXi(y.cast<int>())), plain) == 0);
  });
}

}  // namespace gpstack::test::every_model
