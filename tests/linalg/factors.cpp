// Cholesky factors with their solves, inverses and updates; k-means; principal components.
#include <set>

#include "gpstack/linalg/factor_updates.hpp"
#include "gpstack/linalg/kmeans.hpp"
#include "gpstack/linalg/principal.hpp"
#include "gpstack/models/instantiations.hpp"
#include "support/numeric.hpp"
#include "support/operand.hpp"

namespace gpstack::test::factors {
using namespace numeric;

/// A well-conditioned lower triangle with a positive diagonal: the only factor of its own square.
Matrix triangle(Index size) {
  Matrix l = affine(normals(size, size, 1), 0.5 / std::sqrt(static_cast<double>(size)));
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < j; ++i) l(i, j) = 0;
    l(j, j) = 1 + std::abs(l(j, j));
  }
  return l;
}
Matrix square_of(const Matrix& l) { return product(l, transposed(l)); }

template <Precision T>
detail::Factor<T> holding(const Matrix& a) {
  detail::Factor<T> factor(a.rows());
  for (Index p = 0; p < factor.count(); ++p)
    factor.panel(p).assign(view(a).row_range(factor.rows(p).first, factor.rows(p).count));
  return factor;
}
template <Precision T>
bool factorises(detail::Factor<T>& factor, const Matrix& a, detail::Workers& workers) {
  const auto fill = [&](detail::Range rows, detail::Range columns, View<T> tile, Scratch&) {
    tile.assign(view(a).block(rows.first, columns.first, rows.count, columns.count));
  };
  return factor.factorise(fill, 1, workers);
}
template <Precision T>
Matrix dense(const detail::Factor<T>& factor) {
  Matrix l = Matrix::Zero(factor.size(), factor.size());
  for (Index p = 0; p < factor.count(); ++p)
    view(l).block(factor.rows(p).first, 0, factor.rows(p).count, factor.rows(p).end()).assign(factor.panel(p));
  return l;
}

template <Precision T>
std::vector<Index> sizes() {
  constexpr Index tile = detail::tile_size<T>;
  return {1, 2, 7, 37, tile, tile + 1, 2 * tile + 5};
}

TEMPLATE_TEST_CASE("a factor, its solves and its inverse hold at ragged sizes", "", double, float) {
  using T = TestType;
  for (const Index n : sizes<T>()) {
    CAPTURE(n);
    const Matrix l = triangle(n);
    const Matrix a = square_of(l);
    const Matrix x = normals(n, 3, 2);
    const Matrix ax = product(a, x);
    const Matrix rows = transposed(product(l, x));
    const double tolerance = rounding<T>(30);
    on_every_instruction_set([&] {
      set_threads(2);
      detail::Workers workers;
      detail::Factor<T> factor(n);
      REQUIRE(factorises(factor, a, workers));
      CHECK(gap(dense(factor), l) < tolerance);
      CHECK_THAT(factor.half_log_determinant(),
                 WithinAbs(mapped(l.diagonal(), [](double v) { return std::log(v); }).sum(), rounding<T>(n)));
      Operand<T> columns(ax);
      factor.solve_columns(columns.view());
      CHECK(gap(columns.matrix(), x) < tolerance);
      Operand<T> solved(rows);
      factor.solve_rows(solved.view());
      CHECK(gap(solved.matrix(), transposed(x)) < tolerance);

      detail::InverseFactor<T> inverse(n);
      inverse.invert(factor, workers);
      detail::Factor<T> tiles = holding<T>(affine(a, 0));
      for (Index t = 0; t < detail::TileIndex::total(tiles.count()); ++t) {
        const auto [p, q] = detail::TileIndex::by_rows(t);
        inverse.add_inverse_tile(p, q, 1, tiles.tile(p, q));
      }
      Matrix whole = dense(tiles);
      detail::mirror_lower(view(whole));
      CHECK(gap(product(whole, ax), x) < tolerance);
      CHECK(gap(inverse.inverse_diagonal(), whole.diagonal()) < tolerance);
    });
  }
}

TEST_CASE("an error in filling one tile reaches the caller, though other tiles wait for it") {
  const RestoreSettings restore;
  set_threads(3);
  detail::Workers workers;
  detail::Factor<double> factor(4 * detail::tile_size<double>);
  const auto fill = [](detail::Range rows, detail::Range columns, View<double> tile, Scratch&) {
    if (rows.first == 0 && columns.first == 0) throw std::domain_error("the first tile");
    tile.fill(0);
  };
  CHECK_THROWS_AS(factor.factorise(fill, 1, workers), std::domain_error);
}

TEMPLATE_TEST_CASE("a small factor and its solves hold at every size, and past one chunk of terms", "", double, float) {
  using T = TestType;
  for (const Index n : {1, 2, 3, 4, 5, 6, 7, 11, 12, 13, 17, 24, 25, 49, 131, 197}) {
    CAPTURE(n);
    const Matrix l = triangle(n);
    const Matrix x = normals(n % 29 + 1, n, 2);
    const Matrix rows = product(x, transposed(l));
    const Matrix a = square_of(l);
    on_every_instruction_set([&] {
      Operand<T> factor(a);
      REQUIRE(detail::cholesky<T>(factor.view(), std::vector<T>(detail::to_size(n)).data()));
      CHECK(gap(factor.matrix(), l) < rounding<T>(30));
      Operand<T> solved(rows);
      detail::solve_rows<T>(solved.view(), factor.view());
      CHECK(gap(solved.matrix(), x) < rounding<T>(30));
    });
  }
}

TEMPLATE_TEST_CASE("a factorisation fails on NaN, infinity, a negative pivot and a repeated row", "", double, float) {
  const Index n = detail::tile_size<TestType> + 9;
  const Matrix a = square_of(triangle(n));
  const auto fails_with = [&](const Matrix& spoiled) {
    on_every_instruction_set([&] {
      set_threads(2);
      detail::Workers workers;
      detail::Factor<TestType> factor(n);
      CHECK_FALSE(factorises(factor, spoiled, workers));
    });
  };
  for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity(), -50.0}) {
    for (const auto& [i, j] : {std::pair<Index, Index>{0, 0}, {n - 1, 0}, {n - 1, n - 1}, {8, 7}}) {
      CAPTURE(bad, i, j);
      Matrix spoiled = a;
      spoiled(i, j) = bad;
      fails_with(spoiled);
    }
  }
  Matrix repeated = triangle(n);
  repeated.row(n - 2) = repeated.row(3);
  fails_with(square_of(repeated));
}

TEMPLATE_TEST_CASE("adding and removing rows gives the factor of the changed matrix", "", double, float) {
  using T = TestType;
  constexpr Index tile = detail::tile_size<T>;
  for (const Index n : sizes<T>()) {
    const Matrix l = triangle(n);
    const Matrix a = square_of(l);
    for (const Index row : std::set<Index>{0, n / 2, std::min(tile, n) - 1, std::min(tile, n - 1), n - 1}) {
      CAPTURE(n, row);
      Matrix without(n - 1, n);
      without << l.topRows(row), l.bottomRows(n - 1 - row);
      // Equal on random vectors, which is much cheaper than forming both squares.
      const Matrix probe = normals(n - 1, 2, 5);
      const Matrix expected = product(without, product(transposed(without), probe));
      on_every_instruction_set([&] {
        const Matrix smaller = dense(detail::without_row(holding<T>(l), row));
        CHECK(gap(product(smaller, product(transposed(smaller), probe)), expected) < rounding<T>(30));
        if (row == 0 && n > tile) return;
        Operand<T> added(rows_from(a, row, n - row));
        const auto larger = detail::with_rows<T>(holding<T>(l.topLeftCorner(row, row)), added.view());
        REQUIRE(larger);
        CHECK(gap(dense(*larger), l) < rounding<T>(30));
      });
    }
  }
  Operand<T> again(table({{4, 4}}));
  CHECK_FALSE(detail::with_rows<T>(holding<T>(table({{2}})), again.view()));
}

TEST_CASE("k-means picks a real row from the middle of each cluster") {
  Matrix x = affine(normals(600, 2, 1), 0.01);
  for (Index i = 0; i < 600; ++i) x(i, 0) += static_cast<double>(i % 6);
  on_every_instruction_set([&] {
    std::set<Index> clusters;
    for (const Index row : detail::representative_rows(x, 6, 1)) {
      clusters.insert(row % 6);
      CHECK(std::hypot(x(row, 0) - static_cast<double>(row % 6), x(row, 1)) < 0.005);
    }
    CHECK(clusters.size() == 6);
  });
}

TEST_CASE("k-means never returns the same point twice") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Matrix x = mapped(normals(40, 2, seed), [](double v) { return std::round(v * v * v); });
    std::set<std::pair<double, double>> all;
    std::set<std::pair<double, double>> chosen;
    for (Index i = 0; i < 40; ++i) all.emplace(x(i, 0), x(i, 1));
    const std::size_t wanted = 1 + seed % 25;
    const std::vector<Index> rows = detail::representative_rows(x, static_cast<Index>(wanted), seed);
    for (const Index row : rows) chosen.emplace(x(row, 0), x(row, 1));
    CHECK(rows.size() == std::min(wanted, all.size()));
    CHECK(chosen.size() == rows.size());
  }
}

TEST_CASE("principal directions are orthonormal, and follow the largest spreads") {
  const Matrix x = product(normals(500, 4, 1), column({0.1, 5, 0.1, 2}).asDiagonal());
  const Matrix found = detail::principal_directions(x, 2);
  CHECK(std::abs(found(1, 0)) > 0.99);
  CHECK(std::abs(found(3, 1)) > 0.99);
  for (const Matrix& data : {x, affine(x, 0), normals(2, 9, 1)}) {
    const Matrix directions = detail::principal_directions(data, 3);
    CHECK(gap(product(transposed(directions), directions), Matrix::Identity(3, 3)) < 1e-9);
  }
}

}  // namespace gpstack::test::factors
