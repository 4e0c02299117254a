// Products, distances and elementary functions on every instruction set, against plain loops.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"
#include "support/operand.hpp"

namespace gpstack::test::products {
using namespace numeric;
using detail::Shape;

Matrix masked(Matrix m, Shape shape) {
  for (Index j = 0; j < m.cols() && shape != Shape::full; ++j) {
    for (Index i = 0; i < m.rows(); ++i) m(i, j) = (shape == Shape::lower ? i >= j : i <= j) ? m(i, j) : 0;
  }
  return m;
}

/// Every combination of flags, at one size.
template <Precision T>
void check_products(Index rows, Index depth, Index cols) {
  CAPTURE(rows, depth, cols);
  const Matrix before = normals(rows, cols, 3);
  for (int shapes = 0; shapes < 9; ++shapes) {
    detail::ProductForm how{
        .scale = -0.75, .left = static_cast<Shape>(shapes % 3), .right = static_cast<Shape>(shapes / 3)};
    const Matrix a = masked(normals(rows, depth, 1), how.left);
    const Matrix b = masked(normals(depth, cols, 2), how.right);
    const Matrix plain = affine(product(a, b), how.scale);
    const Operand<T> left(a);
    for (int flags = 0; flags < 4; ++flags) {
      how.accumulate = flags % 2 == 1;
      how.transposed = flags / 2 == 1;
      const Operand<T> right(how.transposed ? transposed(b) : b);
      for (const Shape result : {Shape::full, Shape::lower, Shape::upper}) {
        how.result = result;
        const Matrix expected = masked(how.accumulate ? Matrix(plain + before) : plain, result);
        on_every_instruction_set([&] {
          CAPTURE(shapes, flags, result);
          Operand<T> c(how.accumulate ? before : affine(before, std::nan("")));
          detail::multiply<T>(c.view(), left.view(), right.view(), how);
          CHECK(gap(masked(c.matrix(), result), expected) <= rounding<T>(depth));
        });
      }
    }
  }
}

TEMPLATE_TEST_CASE("products of every shape match plain loops", "", double, float) {
  for (const auto& [rows, depth, cols] : std::vector<std::array<Index, 3>>{{0, 200, 2},
                                                                           {3, 0, 2},
                                                                           {3, 200, 0},
                                                                           {1, 1, 1},
                                                                           {1, 9, 7},
                                                                           {9, 5, 1},
                                                                           {6, 6, 6},
                                                                           {17, 17, 17},
                                                                           {33, 33, 33},
                                                                           {71, 13, 8},
                                                                           {8, 13, 71},
                                                                           {13, 259, 13},
                                                                           {301, 5, 5}}) {
    check_products<TestType>(rows, depth, cols);
  }
}

TEMPLATE_TEST_CASE("triangular products hold past one chunk of columns", "", double, float) {
  for (int shapes = 0; shapes < 9; ++shapes) {
    const detail::ProductForm how{.left = static_cast<Shape>(shapes % 3),
                                  .right = static_cast<Shape>(shapes / 3),
                                  .result = static_cast<Shape>((shapes + shapes / 3) % 3)};
    const Matrix a = masked(normals(131, 131, 1), how.left);
    const Matrix b = masked(normals(131, 131, 2), how.right);
    const Matrix expected = masked(product(a, b), how.result);
    on_every_instruction_set([&] {
      Operand<TestType> c(a);
      detail::multiply<TestType>(c.view(), Operand<TestType>(a).view(), Operand<TestType>(b).view(), how);
      CHECK(gap(masked(c.matrix(), how.result), expected) <= rounding<TestType>(131));
    });
  }
}

TEMPLATE_TEST_CASE("passes over a tile hold for every length of the last strip", "", double, float) {
  using T = TestType;
  for (Index rows = 1; rows <= 81; ++rows) {
    CAPTURE(rows);
    const Matrix a = normals(rows, 5, 1);
    const Matrix b = normals(rows, 5, 2);
    const Matrix down = normals(rows, 1, 3);
    const Matrix across = normals(5, 1, 4);
    const Operand<T> left(a);
    const Operand<T> right(b);
    const auto check = [&](const Matrix& before, const Matrix& expected, const auto& pass) {
      on_every_instruction_set([&] {
        Operand<T> out(before);
        pass(out.view());
        CHECK(gap(out.matrix(), expected) <= rounding<T>(rows + 5));
      });
    };
    const Matrix both = a.cwiseProduct(b);
    check(a, both, [&](View<T> out) { detail::multiply_entries<T>(out, left.view(), right.view()); });
    check(b, b + affine(a, 2), [&](View<T> out) { detail::add_scaled<T>(out, left.view(), 2); });
    check(down, down - product(both, Matrix::Ones(5, 1)),
          [&](View<T> out) { detail::add_row_dots<T>(out.data, left.view(), right.view(), -1); });
    check(b, product(down.asDiagonal(), a),
          [&](View<T> out) { detail::scale_rows<T>(out, left.view(), Operand<T>(down).view().data); });
    check(a.leftCols(1), a.leftCols(1) + product(both, Matrix::Ones(5, 1)),
          [&](View<T> out) { detail::add_scaled_rows<T>(out, left.view(), right.view()); });
    check(b, b + product(down.asDiagonal(), a),
          [&](View<T> out) { detail::add_scaled_rows<T>(out, left.view(), Operand<T>(down).view()); });
    check(b, product(a, across.asDiagonal()),
          [&](View<T> out) { detail::scale_columns<T>(out, left.view(), Operand<T>(across).view().data); });
    check(down, down + product(a, across),
          [&](View<T> out) { detail::add_product<T>(out.data, left.view(), Operand<T>(across).view().data, 1, 1); });
    check(across, across - product(transposed(a), down), [&](View<T> out) {
      detail::add_transposed_product<T>(out.data, left.view(), Operand<T>(down).view().data, -1);
    });
    check(b, a, [&](View<T> out) { detail::narrow<T>(out, view(a)); });
  }
}

TEMPLATE_TEST_CASE("distances and their backward pass match the formulas, far from the origin too", "", double, float) {
  using T = TestType;
  for (const Index rows : {1, 7, 32, 67}) {
    for (const Index others : {1, 3, 8, 10}) {
      CAPTURE(rows, others);
      const Operand<T> a(affine(normals(rows, 3, 1), 1, 5000));
      const Operand<T> b(affine(normals(others, 3, 2), 1, 5000));
      const Matrix w = normals(rows, others, 3);
      Matrix r2 = affine(w, 0);
      Matrix da = Matrix::Ones(rows, 3);
      Matrix db = Matrix::Ones(others, 3);
      for (Index i = 0; i < r2.size(); ++i) {
        for (Index d = 0; d < 3; ++d) {
          const double difference = double{a.view()(i % rows, d)} - double{b.view()(i / rows, d)};
          r2(i) += difference * difference;
          da(i % rows, d) += w(i) * difference;
          db(i / rows, d) -= w(i) * difference;
        }
      }
      on_every_instruction_set([&] {
        Operand<T> out(w);
        Operand<T> left(affine(da, 0, 1));
        Operand<T> right(affine(db, 0, 1));
        detail::squared_distances<T>(a.view(), b.view(), out.view());
        detail::squared_distances_backward<T>(a.view(), b.view(), Operand<T>(w).view(), left.view(), right.view());
        CHECK(relative_gap(out.matrix(), r2) <= rounding<T>(0));
        CHECK(gap(left.matrix(), da) <= rounding<T>(others));
        CHECK(gap(right.matrix(), db) <= rounding<T>(rows));
      });
    }
  }
}

TEMPLATE_TEST_CASE("vector exp and log are good to a few units in the last place", "", double, float) {
  using T = TestType;
  constexpr double unit = std::numeric_limits<T>::epsilon();
  const auto through = [](const Matrix& x, bool logarithm) {
    Operand<T> values(x);
    detail::vectorised<T>(x.rows(), [at = values.view().data, logarithm](auto strip) GPSTACK_INLINE {
      strip.store(at, logarithm ? log(strip.load(at)) : exp(strip.load(at)));
    });
    return values.matrix();
  };
  const Matrix exponents = Operand<T>(std::is_same_v<T, double> ? grid(4001, -190, 700) : grid(4001, -24, 85)).matrix();
  const Matrix powers = mapped(exponents, [](double x) { return std::exp(x); });
  on_every_instruction_set([&] {
    CHECK(gap(through(exponents, false).cwiseQuotient(powers), affine(powers, 0, 1)) <= 3 * unit);
    for (const Matrix& x : {Operand<T>(powers).matrix(), Operand<T>(grid(1001, 0.6, 1.5)).matrix()}) {
      CHECK(gap(through(x, true).cwiseQuotient(mapped(x, [](double v) { return std::log(v); })), affine(x, 0, 1)) <=
            3 * unit);
    }
    CHECK(gap(through(column({0, -800, -1e30, -std::numeric_limits<double>::infinity()}), false),
              column({1, 0, 0, 0})) == 0);
    CHECK(std::isnan(through(column({std::nan("")}), false)(0)));
  });
}

}  // namespace gpstack::test::products
