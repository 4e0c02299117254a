// The search for neighbours, against a sort of all the rows.
#include "gpstack/linalg/kd_tree.hpp"

#include <tuple>

#include "gpstack/linalg/patchwork.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::kd_tree {
using namespace numeric;
using detail::KdTree;
using detail::Neighbour;
using detail::NeighbourSearch;
using detail::rank_of_row;

/// Multiples of 1/256, whose distances are exact, so that a tie is a tie on every processor.
Matrix exact_in_binary(const Matrix& x) {
  return mapped(x, [](double v) { return std::round(256 * v) / 256; });
}

std::vector<std::pair<std::string, Matrix>> layouts() {
  Matrix lattice(900, 2);
  for (Index i = 0; i < 900; ++i)
    lattice.row(i) << std::floor(static_cast<double>(i) / 30), static_cast<double>(i % 30);
  const Matrix sites = mapped(uniforms(700, 2, 2), [](double v) { return std::floor(3 * v); });
  return {{"scattered", exact_in_binary(normals(1000, 2, 1))},
          {"a grid", lattice},
          {"repeated places", sites},
          {"clusters", exact_in_binary(affine(sites, 1000) + affine(normals(700, 2, 3), 0.05))},
          {"a constant column", beside(exact_in_binary(normals(500, 1, 4)), Matrix::Constant(500, 1, 7))},
          {"one place", Matrix::Constant(300, 2, 1e9)},
          {"one column", exact_in_binary(normals(400, 1, 5))},
          {"one column in order", grid(700, 0, 699)},
          {"one column in order, with ties", mapped(grid(700, 0, 699), [](double i) { return std::floor(i / 3); })},
          {"many columns", exact_in_binary(normals(600, 20, 6))},
          {"fewer rows than neighbours", exact_in_binary(normals(5, 3, 7))},
          {"one row", Matrix::Ones(1, 2)}};
}

std::vector<Index> by_sorting(const Matrix& x, const Vector& weights, Index from, const NeighbourSearch& search) {
  std::vector<std::tuple<double, std::int32_t, Index>> all;
  for (Index i = 0; i < x.rows(); ++i) {
    double squares = 0;
    for (Index d = 0; d < x.cols(); ++d) squares += std::pow(weights(d) * (x(i, d) - x(from, d)), 2);
    if (rank_of_row(i) < search.below_rank && rank_of_row(i) != search.except)
      all.emplace_back(squares, rank_of_row(i), i);
  }
  std::ranges::sort(all);
  std::vector<Index> rows(std::min(all.size(), search.nearest.size()));
  for (std::size_t n = 0; n < rows.size(); ++n) rows[n] = std::get<2>(all[n]);
  return rows;
}

TEST_CASE("the tree finds what sorting all the rows finds") {
  on_every_instruction_set([] {
    for (const auto& [name, x] : layouts()) {
      INFO(name);
      Vector weights(x.cols());
      for (Index d = 0; d < x.cols(); ++d) weights(d) = d == 2 ? 0 : 1.0 / static_cast<double>(1 + d % 2);
      detail::Workers workers;
      const KdTree tree(view(x), detail::along_columns(weights), workers);
      Scratch scratch;
      std::vector<NeighbourSearch> searches;
      const auto asker = [&, rows = x.rows()](std::size_t n) { return static_cast<Index>(n * 37) % rows; };
      for (std::size_t n = 0; n < 18; ++n) {
        searches.push_back({tree.point_of(view(x), asker(n), scratch), scratch.array<Neighbour>(n % 2 == 0 ? 30 : 1)});
        if (n % 3 == 1) searches.back().below_rank = rank_of_row(asker(n));
        if (n % 3 == 2) searches.back().except = rank_of_row(asker(n));
      }
      // Some walk the tree together, and some alone.
      tree.find(std::span(searches).first(12), scratch);
      for (std::size_t n = 12; n < searches.size(); ++n) tree.find({&searches[n], 1}, scratch);
      for (std::size_t n = 0; n < searches.size(); ++n) {
        std::vector<Index> found;
        for (const Neighbour& row : searches[n].answer()) found.push_back(tree.row_at(row.position));
        CHECK(found == by_sorting(x, weights, asker(n), searches[n]));
      }
    }
  });
}

TEST_CASE("the tree is the same on any number of threads") {
  const RestoreSettings restore;
  const Matrix x = mapped(uniforms(20000, 2, 1), [](double v) { return std::floor(100 * v); });
  std::vector<std::vector<Index>> orders;
  for (const int count : {1, 3}) {
    set_threads(count);
    detail::Workers workers;
    const KdTree tree(view(x), detail::along_columns(Vector::Ones(2)), workers);
    std::vector<Index>& order = orders.emplace_back();
    for (Index at = 0; at < tree.size(); ++at) order.push_back(tree.row_at(at));
  }
  CHECK(orders[0] == orders[1]);
}

TEST_CASE("a patchwork keeps the closest distances, and reaches everywhere") {
  const Matrix x = uniforms(20000, 2, 1);
  const Matrix some = detail::rows_of(x, detail::patchwork(x, 1000));
  CHECK(some.rows() > 900);
  CHECK(some.rows() <= 1000);
  // Of n uniform points, a share 1 − exp(−π n r²) have another within r. That is 0.79 for all, and 0.08 for a sample.
  Index close = 0;
  Matrix cells = Matrix::Zero(5, 5);
  for (Index i = 0; i < some.rows(); ++i) {
    Index within = 0;
    for (Index j = 0; j < some.rows(); ++j)
      within += std::hypot(some(i, 0) - some(j, 0), some(i, 1) - some(j, 1)) < 0.005 ? 1 : 0;
    close += within > 1 ? 1 : 0;
    cells(static_cast<Index>(5 * some(i, 0)), static_cast<Index>(5 * some(i, 1))) = 1;
  }
  CHECK(close > some.rows() / 2);
  CHECK(cells.sum() == 25);
}

}  // namespace gpstack::test::kd_tree
