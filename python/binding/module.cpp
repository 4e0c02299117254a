// gpstack._core, which the estimators wrap. gpstack/_core.pyi declares it.
#include <nanobind/eigen/dense.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <array>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "calls.hpp"
#include "gpstack/io.hpp"
#include "options.hpp"

namespace gpstack::python {
namespace {

using namespace nb::literals;

/// Python never changes a model: a verb that would returns a new one. So its threads can share a model without a lock.
struct Held {
  std::variant<AnyModel, AutoGP> model;
  /// Making a `Predictor` costs as much as many calls of it, so one is kept. A call takes it out while it has it in
  /// use.
  mutable std::shared_ptr<Predictor> idle_predictor{};

  const AnyModel& gp() const {
    return *std::visit([](const AnyModel& any) { return &any; }, model);
  }
  template <std::invocable<AnyModel&> Verb>
  Held after(int threads, const Verb& verb) const {
    return released(threads, [&] {
      Held next{model};
      std::visit([&](AnyModel& any) { verb(any); }, next.model);
      return next;
    });
  }
};

/// y, with its known noise and its slopes if there are any.
using AnyTargets = std::tuple<Matrix, std::optional<Matrix>, std::optional<Matrix>>;

template <class Verb>
auto with_values(const AnyTargets& targets, const Verb& verb) {
  const auto& [y, noise, slopes] = targets;
  return noise ? verb(Observed{y, *noise}) : verb(y);
}
template <class Verb>
auto with_slopes(const AnyTargets& targets, const Verb& verb) {
  return with_values(targets, [&](const auto& values) {
    const std::optional<Matrix>& slopes = std::get<2>(targets);
    return slopes ? verb(WithGradients{values, *slopes}) : verb(values);
  });
}

// Results cross as tuples and dictionaries, and their arrays are not copied.
auto plain(Prediction p) {
  return std::tuple{std::move(p.mean), std::move(p.variance), std::move(p.epistemic), std::move(p.aleatoric)};
}
auto plain(Marginals f) { return std::pair{std::move(f.mean), std::move(f.variance)}; }
auto plain(Interval bounds) { return std::pair{std::move(bounds.lower), std::move(bounds.upper)}; }
auto plain(Scores s) { return std::tuple{s.rmse, s.log_likelihood, s.crps, s.coverage, s.accuracy}; }
template <class T>
T plain(T value) {
  return value;
}

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

nb::dict members_of(const FitReport& report) {
  std::vector<std::string> kinds;
  kinds.reserve(report.warning_kinds.size());
  for (const Warning kind : report.warning_kinds) kinds.emplace_back(name_of(kind));
  constexpr std::array stops{"converged", "stalled", "step_limit", "callback"};
  const nb::object dict = nb::borrow(reinterpret_cast<PyObject*>(&PyDict_Type));
  return nb::cast<nb::dict>(
      dict("converged"_a = report.converged, "stop"_a = stops.at(static_cast<std::size_t>(report.stop)),
           "objective"_a = report.objective, "steps"_a = report.steps, "evaluations"_a = report.evaluations,
           "seconds"_a = report.seconds, "jitter"_a = report.jitter, "condition_number"_a = report.condition_number,
           "history"_a = report.history, "warnings"_a = report.warnings, "warning_kinds"_a = kinds,
           "_text"_a = printed(report)));
}

/// A latent model has no x.
std::pair<Held, nb::dict> fit(const Held& held, int threads, const std::optional<Matrix>& x, const AnyTargets& targets,
                              const nb::dict& given, const std::optional<std::pair<Matrix, Matrix>>& validation,
                              const nb::object& progress) {
  FitOptions options = fit_options_of(Options(given));
  if (validation) options.validation.emplace(validation->first, validation->second);
  if (!progress.is_none()) {
    options.progress = [&](const Progress& now) {
      const nb::gil_scoped_acquire lock;
      return nb::cast<bool>(progress(now.step, now.steps, now.objective, now.seconds, now.evaluations));
    };
  }
  FitReport report;
  Held fitted = held.after(threads, [&](AnyModel& gp) {
    report = x ? with_slopes(targets, [&](const auto& y) { return gp.fit(*x, y, options); })
               : gp.fit(std::get<0>(targets), options);
  });
  return {std::move(fitted), members_of(report)};
}

Prior prior_of(const std::string& name, double first, double second) {
  if (name == "normal") return prior::Normal{first, second};
  if (name == "log_normal") return prior::LogNormal{first, second};
  if (name != "gamma") tools::fail("the prior is '", name, "'; give 'normal', 'log_normal' or 'gamma'");
  return prior::Gamma{first, second};
}

Held set(const Held& held, int threads, const std::string& name, const std::optional<Matrix>& value, bool is_fixed,
         const std::optional<std::pair<double, double>>& bounds,
         const std::optional<std::tuple<std::string, double, double>>& prior) {
  Parameter parameter = value ? Parameter(*value) : Parameter();
  if (is_fixed) parameter = fixed(parameter);
  if (bounds) parameter = bounded(parameter, bounds->first, bounds->second);
  if (prior) parameter = with_prior(parameter, std::apply(prior_of, *prior));
  return held.after(threads, [&](AnyModel& gp) { gp.set(name, parameter); });
}

/// Returns the Jacobian at each row of x, one under the other.
template <std::invocable<Vector, Matrix&> Gradient>
Matrix jacobians(const Matrix& x, Index outputs, const Gradient& gradient) {
  Matrix all(x.rows() * outputs, x.cols());
  Matrix one;
  for (Index i = 0; i < x.rows(); ++i) {
    ScopedInterrupt::check();
    gradient(x.row(i).transpose(), one);
    all.middleRows(i * outputs, outputs) = one;
  }
  return all;
}

Matrix mean_gradient(const Held& held, int threads, const Matrix& x) {
  std::shared_ptr<Predictor> own = std::move(held.idle_predictor);
  Matrix all = released(threads, [&] {
    if (!own) own = std::make_shared<Predictor>(held.gp());
    return jacobians(x, held.gp().outputs(), [&](const Vector& point, Matrix& one) { own->mean_gradient(point, one); });
  });
  held.idle_predictor = std::move(own);
  return all;
}

/// Returns the model in a file, with what the file says of it. Only an `AutoGP` can tell its trials and choose again.
std::pair<Held, FileInfo> from_bytes(const nb::bytes& file) {
  std::istringstream in({file.c_str(), file.size()});
  return released(0, [&] {
    const FileInfo info = describe_file(in);
    in.clear();
    in.seekg(0);
    if (!info.automatic) return std::pair{Held{load_model(in)}, info};
    AutoGP gp;
    load(gp, in);
    return std::pair{Held{gp}, info};
  });
}

nb::bytes to_bytes(const Held& held, const Metadata& metadata) {
  const std::string file = released(0, [&] {
    std::ostringstream out;
    save(held.gp(), out, metadata);
    return std::move(out).str();
  });
  return nb::bytes(file.data(), file.size());
}

void save_to(const Held& held, const std::filesystem::path& path, const Metadata& metadata) try {
  held.after(0, [&](const AnyModel& gp) { save(gp, path, metadata); });
} catch (const FileError& error) {
  PyErr_SetString(PyExc_OSError, error.what());
  throw nb::python_error();
}

/// Makes a method of a function that asks a model something. The method takes the count of threads first.
template <class Result, class... Arguments>
auto query(Result (*ask)(const AnyModel&, Arguments...)) {
  return [ask](const Held& held, int threads, Arguments... arguments) {
    return plain(released(threads, [&] { return ask(held.gp(), arguments...); }));
  };
}

void bind_queries(nb::class_<Held>& model) {
  using GP = const AnyModel&;
  using X = const Matrix&;
  const auto add = [&](const char* name, auto ask) { model.def(name, query(+ask)); };
  add("mean", [](GP gp, X x) { return gp.predict(x).mean; });
  add("predict", [](GP gp, X x) { return gp.predict(x); });
  add("predict_f", [](GP gp, X x) { return gp.predict_f(x); });
  add("predict_term", [](GP gp, X x, Index term) { return gp.predict_term(x, term); });
  add("covariance_f", [](GP gp, X x, Index latent) { return gp.covariance_f(x, latent); });
  add("interval", [](GP gp, X x, double level, X known_noise) { return gp.interval(x, level, known_noise); });
  add("quantile", [](GP gp, X x, double share, X known_noise) { return gp.quantile(x, share, known_noise); });
  add("log_density", [](GP gp, X x, const AnyTargets& targets) {
    return with_values(targets, [&](const auto& y) { return gp.log_density(x, y); });
  });
  add("evaluate", [](GP gp, X x, X y, double level) { return evaluate(gp, x, y, level); });
  add("sample_f",
      [](GP gp, X x, Index count, std::uint64_t seed, bool prior) { return gp.sample_f(x, {count, seed, prior}); });
  add("sample_functions", [](GP gp, Index count, std::uint64_t seed, bool prior, Index frequencies) {
    return gp.sample_functions({count, seed, prior, frequencies});
  });
  add("predict_gradient_f", [](GP gp, X x, Index latent) { return gp.predict_gradient_f(x, latent); });
  model.def("mean_gradient", mean_gradient);
  add("log_marginal_likelihood", [](GP gp) { return gp.log_marginal_likelihood(); });
  add("leave_one_out", [](GP gp) { return gp.leave_one_out(); });
  add("embedding", [](GP gp) { return gp.embedding(); });
  add("embed", [](GP gp, X y) { return gp.embed(y); });
  add("impute", [](GP gp, X y) { return gp.impute(y); });
  add("relevance", [](GP gp) { return gp.relevance(); });
}

void bind_changes(nb::class_<Held>& model) {
  model.def("fit", fit, "threads"_a, "x"_a.none(), "targets"_a, "options"_a, "validation"_a.none(),
            "progress"_a.none());
  model.def("set", set, "threads"_a, "name"_a, "value"_a.none(), "fixed"_a, "bounds"_a.none(), "prior"_a.none());
  model.def("add", [](const Held& held, int threads, const Matrix& x, const AnyTargets& targets) {
    return held.after(threads, [&](AnyModel& gp) { with_slopes(targets, [&](const auto& y) { gp.add(x, y); }); });
  });
  model.def("remove", [](const Held& held, int threads, Index row) {
    return held.after(threads, [&](AnyModel& gp) { gp.remove(row); });
  });
  model.def("thin", [](const Held& held, int threads, Index budget) {
    std::vector<Index> dropped;
    Held thinned = held.after(threads, [&](AnyModel& gp) { dropped = gp.thin(budget); });
    return std::pair{std::move(thinned), std::move(dropped)};
  });
}

void bind_descriptions(nb::class_<Held>& model) {
  model.def_prop_ro("kind", [](const Held& held) { return held.gp().kind(); });
  model.def_prop_ro("likelihood", [](const Held& held) { return held.gp().likelihood(); });
  model.def_prop_ro("inputs", [](const Held& held) { return held.gp().inputs(); });
  model.def_prop_ro("targets", [](const Held& held) { return held.gp().targets(); });
  model.def_prop_ro("outputs", [](const Held& held) { return held.gp().outputs(); });
  model.def("__str__", [](const Held& held) { return std::visit([](auto& gp) { return printed(gp); }, held.model); });
  model.def("parameter_names", [](const Held& held) { return held.gp().parameter_names(); });
  model.def("get", [](const Held& held, const std::string& name) { return held.gp().get(name); });
  model.def("trials", [](const Held& held) {
    nb::list trials;
    const auto* const automatic = std::get_if<AutoGP>(&held.model);
    for (const Trial& trial : automatic != nullptr ? automatic->trials() : std::vector<Trial>{}) {
      trials.append(
          nb::make_tuple(trial.description, trial.log_likelihood, trial.standard_error, trial.rows, trial.chosen));
    }
    return trials;
  });
}

}  // namespace
}  // namespace gpstack::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro declares it
  using namespace gpstack;
  using namespace gpstack::python;
  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::register_exception_translator(translate_error);
  // A model that a daemon thread or a traceback holds at exit is no leak.
  nb::set_leak_warnings(false);

  nb::class_<Held> model(module, "Model");
  bind_queries(model);
  bind_changes(model);
  bind_descriptions(model);
  model.def("save", save_to).def("to_bytes", to_bytes);
  model.def("__getstate__", [](const Held& held) { return to_bytes(held, {}); });
  model.def("__setstate__", [](Held& held, const nb::bytes& file) { new (&held) Held(from_bytes(file).first); });

  module.def("make_model", [](const nb::dict& given) { return Held{model_of(Options(given))}; });
  module.def("make_automatic", [](const nb::dict& given) { return Held{AutoGP(auto_options_of(Options(given)))}; });
  module.def("load", [](const nb::bytes& file) {
    auto [held, info] = from_bytes(file);
    return std::tuple{std::move(held), info.kernels, info.mean, info.precision, info.automatic, info.metadata};
  });
  module.def("set_memory_limit", set_memory_limit);

  nb::class_<FunctionDraw>(module, "FunctionDraw")
      .def("values",
           [](const FunctionDraw& f, int threads, const Matrix& x) { return released(threads, [&] { return f(x); }); })
      .def("gradient", [](const FunctionDraw& f, const Matrix& x) {
        return released(0, [&] {
          const Index latents = f(x.topRows(std::min<Index>(x.rows(), 1))).cols();
          return jacobians(x, latents, [&](const Vector& point, Matrix& one) { f.gradient(point, one); });
        });
      });
}
