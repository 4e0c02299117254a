// One posterior made of several: a mixture over draws of the parameters, and target columns side by side.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/common/marginals.hpp"
#include "gpstack/likelihoods/blend.hpp"
#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"
#include "gpstack/means/basic.hpp"

namespace gpstack::detail {

/// The covariance of an equal mixture: the mean of its components' covariances, plus the covariance of their means,
/// which are the columns of `means`.
inline Matrix mixture_covariance(Matrix sum_of_covariances, Matrix means) {
  for (Index i = 0; i < means.rows(); ++i) {
    const double centre = view(means).row_range(i, 1).mean();
    for (Index c = 0; c < means.cols(); ++c) means(i, c) -= centre;
  }
  multiply<double>(view(sum_of_covariances), view(means), view(means), {.accumulate = true, .transposed = true});
  for (Index i = 0; i < sum_of_covariances.size(); ++i) sum_of_covariances(i) /= static_cast<double>(means.cols());
  return sum_of_covariances;
}

/// Its members have heads of their own, so its g are their latent functions f, and its head adds nothing but their
/// likelihoods. Each member has one path, and one latent for each of its target columns.
class BlendedPosterior final : public Posterior {
 public:
  /// Entry [g][c] is component c of group g. One group serves all target columns, and several serve one each. All
  /// groups have the same number of components.
  using Members = std::vector<std::vector<std::shared_ptr<const Posterior>>>;

  BlendedPosterior(const std::shared_ptr<const Spec>& of, Members members)
      : Posterior(of, head_for(of->head, members), Matrix(std::ssize(members.front()), 0)),
        members_(std::move(members)) {}

  void marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const override {
    each([&](const Posterior& member, Index first, Index c) {
      const Scratch::Frame frame(scratch);
      MarginalViews own = MarginalViews::zeros(x.rows, member.head.latents(), scratch);
      if (!out.variance) own.variance = {};
      member.latent_marginals(x, {&member.draws, query.term}, own, scratch);
      for (Index l = 0; l < own.mean.cols; ++l) {
        for (Index i = 0; i < x.rows; ++i) {
          out.mean(i * draws.rows() + c, first + l) = own.mean(i, l);
          if (out.variance) out.variance(i * draws.rows() + c, first + l) = own.variance(i, l);
        }
      }
    });
  }

  /// A member's pullback lasts only for its own call, so it is differentiated again for each adjoint that reaches it.
  void differentiate(View<const double> x, const Query& query, Scratch& scratch, UseMarginals use) const override {
    const Scratch::Frame frame(scratch);
    const MarginalViews all = MarginalViews::zeros(draws.rows(), head.latents(), scratch);
    if (!query.mean_slopes_only) marginals(x, query, all, scratch);
    use(all, [&](MarginalViews adjoint, View<double> dx) {
      each([&](const Posterior& member, Index first, Index c) {
        const Scratch::Frame inner(scratch);
        const Index latents = member.head.latents();
        const MarginalViews own = MarginalViews::zeros(1, latents, scratch);
        own.mean.assign(adjoint.mean.block(c, first, 1, latents));
        own.variance.assign(adjoint.variance.block(c, first, 1, latents));
        member.head.to_latents_backward(x, own, dx, {scratch.array<double>(member.spec->gradient_size).data()},
                                        scratch);
        bool is_reached = false;
        for (Index l = 0; l < latents; ++l) is_reached = is_reached || own.mean(0, l) != 0 || own.variance(0, l) != 0;
        if (!is_reached) return;
        member.differentiate(x, {&member.draws, {}, query.mean_slopes_only}, scratch,
                             [&](MarginalViews, Pullback pull_back) { pull_back(own, dx); });
      });
    });
  }

  /// The draws go round the components in turn, from one that the seed picks.
  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override {
    std::vector<std::vector<Matrix>> result(to_size(options.count), {Matrix(x.rows(), head.latents())});
    Scratch scratch;
    each([&](const Posterior& member, Index first, Index c) {
      Index next = (c + Random(options.seed).below(draws.rows())) % draws.rows();
      if (next >= options.count) return;
      const Index count = divide_up(options.count - next, draws.rows());
      for (auto& layers : member.sample(x, {count, key_of(options.seed, first, c), options.prior})) {
        member.head.to_latents(view(x), {view(layers.back())}, scratch);
        view(result[to_size(next)].back()).col_range(first, member.head.latents()).assign(view(layers.back()));
        next += draws.rows();
      }
    });
    return result;
  }

  Matrix covariance(const Matrix& x, Index latent) const override {
    const Index own = members_.size() > 1 ? 0 : latent;
    Matrix sum = Matrix::Zero(x.rows(), x.rows());
    Matrix means(x.rows(), draws.rows());
    for (Index c = 0; c < draws.rows(); ++c) {
      const Posterior& member = *members_[to_size(latent - own)][to_size(c)];
      const Matrix part = member.covariance(x, own);
      add_scaled<double>(view(sum), view(part), member.head.scale_of(own) * member.head.scale_of(own));
      const Marginals f = predict_latents(member, x, std::nullopt);
      view(means).col_range(c, 1).assign(view(f.mean).col_range(own, 1));
    }
    return mixture_covariance(std::move(sum), std::move(means));
  }

  void add_cross_covariances(View<const double> x, double weight, View<double> sum, Scratch& scratch) const override {
    each([&](const Posterior& member, Index, Index) {
      member.add_cross_covariances(x, weight / static_cast<double>(draws.rows()), sum, scratch);
    });
  }

  PathMaker paths(const SampleOptions& options) const override {
    std::vector<PathMaker> makers;
    each([&](const Posterior& member, Index, Index) { makers.push_back(member.paths(options)); });
    return [this, makers = std::move(makers)](std::uint64_t key, Index c) {
      const auto all = std::make_shared<SideBySide>();
      for (Index g = 0; g < std::ssize(members_); ++g)
        all->paths.push_back(makers[to_size(g * draws.rows() + c)](key_of(key, g), 0));
      return all->paths.size() == 1 ? all->paths.front() : all;
    };
  }

  SlopeMarginals slope_marginals(Index latent) const override {
    const Index own = members_.size() > 1 ? 0 : latent;
    std::vector<SlopeMarginals> parts;
    for (const auto& member : members_[to_size(latent - own)]) parts.push_back(member->slope_marginals(own));
    return [parts = std::move(parts)](View<const double> x, MarginalViews out, Scratch& scratch) {
      for (Index c = 0; c < out.mean.rows; ++c)
        parts[to_size(c)](x, {out.mean.row_range(c, 1), out.variance.row_range(c, 1)}, scratch);
    };
  }

  Regularity regularity() const override {
    Regularity all;
    each([&](const Posterior& member, Index, Index) { all.add(member.regularity()); });
    return all;
  }

  std::vector<Expansion> expansions() const override {
    std::vector<Expansion> all;
    bool complete = true;
    each([&](const Posterior& member, Index first, Index c) {
      std::vector<Expansion> own = member.expansions();
      complete = complete && !own.empty();
      if (!complete) return all.clear();
      all.push_back(std::move(own.front()));
      all.back().component = c;
      all.back().first_latent = first;
    });
    return all;
  }

  Index block_rows(const Query&) const override { return front().block_rows({&front().draws}); }
  double operations_per_row(const Query&) const override {
    return product_of(front().operations_per_row({&front().draws}), members_.size(), draws.rows());
  }
  Matrix typical_input() const override { return front().typical_input(); }

 private:
  /// The draws of separate outputs.
  struct SideBySide final : Path {
    void evaluate(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const override {
      for (Index l = 0; l < value.cols; ++l)
        paths[to_size(l)]->evaluate(x, value.col_range(l, 1), jacobian ? jacobian.row_range(l, 1) : jacobian, scratch);
    }
    std::vector<std::shared_ptr<const Path>> paths;
  };

  static std::shared_ptr<const Head> head_for(const Head& like, const Members& members) {
    std::vector<std::vector<const LikelihoodInterface*>> likelihoods(members.size());
    for (std::size_t g = 0; g < members.size(); ++g) {
      for (const auto& member : members[g]) likelihoods[g].push_back(&*member->head.likelihood);
    }
    AnyLikelihood blend(std::make_unique<BlendedLikelihood>(std::move(likelihoods)));
    return std::make_shared<Head>(Head{
        erase_mean(ZeroMean{}), std::move(blend), 1.0, like.input_scales, like.target_scales, {}, like.takes_gaps});
  }

  const Posterior& front() const { return *members_.front().front(); }
  void each(FunctionRef<void(const Posterior& member, Index first_latent, Index component)> visit) const {
    for (Index g = 0; g < std::ssize(members_); ++g) {
      for (Index c = 0; c < draws.rows(); ++c) visit(*members_[to_size(g)][to_size(c)], g, c);
    }
  }

  Members members_;
};

}  // namespace gpstack::detail
