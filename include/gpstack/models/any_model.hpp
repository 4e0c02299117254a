// One type for any model: for files of unknown content, for programs that choose at run time, and for other languages.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "gpstack/inference/encoded/encoded.hpp"
#include "gpstack/models/deep_gp.hpp"
#include "gpstack/models/exact_gp.hpp"
#include "gpstack/models/latent_gp.hpp"

namespace gpstack {

namespace detail {
using AnyInference = std::variant<Regression, Variational, Encoded>;
}

/// Holds a copy of any model, and answers the verbs of `Model`. A verb that its kind or its likelihood lacks, which for
/// a typed model would not compile, throws an `InputError`.
class AnyModel : public Model<detail::AnyLikelihood> {
 public:
  template <IsModel M>
    requires(!std::derived_from<M, AnyModel>)
  AnyModel(const M& model) : held_(detail::Access::held(model)) {}
  explicit AnyModel(detail::AnyInference from) : held_(std::move(from)) {}

  /// "exact", "series", "neighbours", "deep" or "latent".
  std::string kind() const { return spec().structure().front().second; }
  /// As in a `ModelRecipe`, such as "gaussian".
  std::string likelihood() const { return spec().head.likelihood->describe(); }

  /// For any but a latent model.
  template <Dense X, Targets Y>
  FitReport fit(const X& x, const Y& y, const FitOptions& options = {}) {
    if (auto* const plain = std::get_if<detail::Regression>(&held_)) return plain->fit(own_rows("fit", x, y), options);
    auto* const encoded = std::get_if<detail::Encoded>(&held_);
    if (encoded == nullptr)
      return detail::fit_in_place<detail::AnyLikelihood>(as<detail::Variational>("fit(X, y)", "deep"), x, y, options);
    if (encoded->chooser() != nullptr)
      return encoded->chooser()(*encoded, detail::checked_data(x, y, true, true), options);
    const detail::Data rows = own_rows("fit", x, y);
    FitReport report;
    encoded->update([&](detail::PlainInference& inner) {
      report = std::visit([&](auto& held) { return held.fit(rows, options); }, inner);
    });
    return report;
  }
  /// For a latent model.
  template <Dense Y>
  FitReport fit(const Y& y, const FitOptions& options = {}) {
    return detail::Latent::fit(as<detail::Variational>("fit(Y)", "latent"), detail::to_matrix(y), options);
  }

  /// These are for a model that keeps its rows.
  template <Dense X, Targets Y>
  FitReport condition(const X& x, const Y& y) {
    FitReport report;
    change_rows("condition", [&](detail::Regression& held) { report = held.condition(own_rows("condition", x, y)); });
    return report;
  }
  template <Dense X, Targets Y>
  void add(const X& x, const Y& y) {
    change_rows("add", [&](detail::Regression& held) { held.add(own_rows("add", x, y)); });
  }
  void remove(Index row) {
    check_numbering("remove");
    change_rows("remove", [&](detail::Regression& held) { held.remove(row); });
  }

  Index rows() const { return regression("rows").rows(); }
  double log_marginal_likelihood() const { return regression("log_marginal_likelihood").log_marginal_likelihood(); }
  Prediction leave_one_out() const {
    if (!spec().head.likelihood->traits().has_gaussian_noise())
      detail::fail("leave_one_out needs Gaussian noise, but the likelihood is ", spec().head.likelihood->describe());
    return regression("leave_one_out").leave_one_out();
  }

  /// These are for a latent model.
  using Model::predict;
  Prediction predict(const Marginals& inputs) const {
    return detail::Latent::predict(latent_inference("predict(Marginals)"), inputs);
  }
  Marginals embedding() const { return detail::Latent::embedding(latent_inference("embedding")); }
  template <Dense Y>
  Marginals embed(const Y& y) const {
    return detail::Latent::embed(latent_inference("embed"), detail::to_matrix(y), "embed");
  }
  template <Dense Y>
  Prediction impute(const Y& y) const {
    return detail::Latent::impute(latent_inference("impute"), detail::to_matrix(y));
  }
  Vector relevance() const { return detail::Latent::relevance(latent_inference("relevance")); }

  /// These are for an exact model.
  template <Dense X>
  Marginals predict_gradient_f(const X& x, Index latent = 0) const {
    return detail::predict_slopes(ready("predict_gradient_f"), detail::to_matrix(x), latent);
  }
  std::vector<Index> thin(Index budget) {
    if (kind() != "exact") refuse("thin", "exact");
    check_numbering("thin");
    std::vector<Index> dropped;
    change_rows("thin", [&](detail::Regression& held) { dropped = held.thin(budget); });
    return dropped;
  }

  /// As in `LayeredModel`. A model without layers has one path, whatever is asked for.
  Index draws() const {
    const auto* const layered = plain_if<detail::Variational>();
    return layered != nullptr ? layered->spec().draw_count : 1;
  }
  void set_draws(Index count) {
    change_plain([&](auto& model) {
      if (auto* const layered = std::get_if<detail::Variational>(&model)) layered->set_draws(count);
    });
  }

 private:
  friend struct detail::Access;

  const detail::Inference& inference() const override {
    return std::visit([](const auto& held) -> const detail::Inference& { return held; }, held_);
  }
  detail::Inference& inference() override {
    return std::visit([](auto& held) -> detail::Inference& { return held; }, held_);
  }
  [[noreturn]] void refuse(std::string_view verb, std::string_view wanted) const {
    detail::fail(verb, " is not a verb of this model, which is ", kind(), "; it needs one that is ", wanted);
  }
  void check_numbering(std::string_view verb) const {
    if (const auto* const encoded = std::get_if<detail::Encoded>(&held_)) encoded->check_numbering(verb);
  }
  template <class Held>
  Held& as(std::string_view verb, std::string_view wanted) {
    if (!std::holds_alternative<Held>(held_) || (kind() == "latent") != (wanted == "latent")) refuse(verb, wanted);
    return std::get<Held>(held_);
  }

  /// The model proper, which is behind the encoding if there is one, or null if it is of another type.
  template <class Held>
  const Held* plain_if() const {
    const auto* const encoded = std::get_if<detail::Encoded>(&held_);
    return encoded != nullptr ? std::get_if<Held>(&encoded->inner()) : std::get_if<Held>(&held_);
  }
  const detail::Regression& regression(std::string_view verb) const {
    const auto* const held = plain_if<detail::Regression>();
    if (held == nullptr) refuse(verb, "exact, series or neighbours");
    return *held;
  }
  const detail::Variational& latent_inference(std::string_view verb) const {
    if (kind() != "latent") refuse(verb, "latent");
    return std::get<detail::Variational>(held_);
  }

  /// Calls `verb` with the variant that holds the model proper.
  template <class Verb>
  void change_plain(const Verb& verb) {
    auto* const encoded = std::get_if<detail::Encoded>(&held_);
    encoded != nullptr ? encoded->update(verb) : verb(held_);
  }
  template <class Verb>
  void change_rows(std::string_view name, const Verb& verb) {
    regression(name);
    change_plain([&](auto& model) { verb(std::get<detail::Regression>(model)); });
  }
  /// The rows as the model proper takes them.
  template <Dense X, Targets Y>
  detail::Data own_rows(std::string_view verb, const X& x, const Y& y) const {
    const auto* const encoded = std::get_if<detail::Encoded>(&held_);
    if (encoded == nullptr) return detail::rows_for<detail::AnyLikelihood>(spec().head, x, y);
    return encoded->encoded(detail::data_for<detail::AnyLikelihood>(ready(verb).head, x, y));
  }

  detail::AnyInference held_;
};

}  // namespace gpstack
