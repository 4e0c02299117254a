// One type for any model: for files of unknown content, for programs that choose at run time, and for other languages.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "gpstack/models/deep_gp.hpp"
#include "gpstack/models/exact_gp.hpp"
#include "gpstack/models/latent_gp.hpp"

namespace gpstack {

namespace detail {
using AnyInference = std::variant<Regression, Variational>;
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

  /// For any but a latent model.
  template <Dense X, Targets Y>
  FitReport fit(const X& x, const Y& y, const FitOptions& options = {}) {
    if (auto* const regression = std::get_if<detail::Regression>(&held_))
      return regression->fit(data_of(x, y), options);
    return detail::fit_in_place<detail::AnyLikelihood>(as<detail::Variational>("fit(X, y)", "deep"), x, y, options);
  }
  /// For a latent model.
  template <Dense Y>
  FitReport fit(const Y& y, const FitOptions& options = {}) {
    return detail::Latent::fit(as<detail::Variational>("fit(Y)", "latent"), detail::to_matrix(y), options);
  }

  /// These are for a model that keeps its rows.
  template <Dense X, Targets Y>
  FitReport condition(const X& x, const Y& y) {
    return as<detail::Regression>("condition", "exact, series or neighbours").condition(data_of(x, y));
  }
  template <Dense X, Targets Y>
  void add(const X& x, const Y& y) {
    as<detail::Regression>("add", "exact, series or neighbours").add(data_of(x, y));
  }
  void remove(Index row) { as<detail::Regression>("remove", "exact, series or neighbours").remove(row); }

  /// As in `LayeredModel`. A model without layers has one path, whatever is asked for.
  Index draws() const {
    const auto* const layered = std::get_if<detail::Variational>(&held_);
    return layered != nullptr ? layered->spec().draw_count : 1;
  }
  void set_draws(Index count) {
    if (auto* const layered = std::get_if<detail::Variational>(&held_)) layered->set_draws(count);
  }

 private:
  friend struct detail::Access;

  const detail::Inference& inference() const override {
    return std::visit([](const auto& held) -> const detail::Inference& { return held; }, held_);
  }
  detail::Inference& inference() override {
    return std::visit([](auto& held) -> detail::Inference& { return held; }, held_);
  }
  template <class Held>
  Held& as(std::string_view verb, std::string_view wanted) {
    if (!std::holds_alternative<Held>(held_) || (kind() == "latent") != (wanted == "latent"))
      detail::fail(verb, " is not a verb of this model, which is ", kind(), "; it needs one that is ", wanted);
    return std::get<Held>(held_);
  }

  detail::AnyInference held_;
};

}  // namespace gpstack
