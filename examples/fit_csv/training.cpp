#include "fit_csv/training.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <csignal>

#include "fit_csv/selection.hpp"

namespace gpstack::examples {
namespace {

using tools::rounded;
using tools::text;

std::atomic<bool> fitting{false};
/// When the first Ctrl-C came, in seconds; 0 until then.
std::atomic<double> interrupted_at{0};

/// The first Ctrl-C of a fit ends the fit, and any other the program. `timeout` sends its signal twice in a moment.
void on_interrupt(int signal) {
  const double now = std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  if (fitting && interrupted_at == 0) interrupted_at = now;
  const bool quit = interrupted_at == 0 || now > interrupted_at + 0.25;
  std::signal(signal, quit ? SIG_DFL : on_interrupt);
  if (quit) std::raise(signal);
}

}  // namespace

FitOptions fit_options_of(const Options& options) {
  return {.steps = options.steps, .batch = options.batch, .restarts = options.restarts, .seed = options.seed};
}

FitReport train(AnyModel& gp, const Rows& rows, FitOptions options, const std::string& opening, Console& console) {
  fitting = true;
  interrupted_at = 0;
  std::signal(SIGINT, on_interrupt);
  console.say(opening);
  options.progress = [bar = isatty(2) != 0 ? progress_bar() : ProgressCallback{}](const Progress& now) {
    return (!bar || bar(now)) && interrupted_at == 0;
  };
  FitReport report = gp.fit(rows.x, rows.y, options);
  options.progress = nullptr;  // which ends the bar's line
  fitting = false;

  const bool interrupted = report.stop == Stop::callback;
  console.say("  ", interrupted ? "interrupted" : report.reason(), ": objective ", rounded(report.objective, 7),
              " after ", report.steps, " steps, ", rounded(report.seconds, 3), " s");
  if (interrupted) console.note(text("Ctrl-C ended the fit at step ", report.steps, "; what it had learned is kept"));
  console.warn(report);
  return report;
}

bool give_back(TableModel& model, const Rows& fitted, const Rows& held, const Rows& all, FitOptions options,
               const FitReport& first, Console& console) {
  const std::string opening = text("\nGiving the held-out rows back, so that the final model knows all ", all.size());
  if (const std::optional<Index> limit = row_limit(model)) {
    console.note(text("the chosen model takes only ", *limit, " rows, so the held-out rows are not added"));
    return false;
  }
  if (!model.recipe.is_deep()) {
    console.say(opening, "; the parameters stay.");
    // An automatic model has counted each copy of a row once, which conditioning on all rows would undo.
    model.is_automatic() ? model.gp.add(held.x, held.y) : console.warn(model.gp.condition(all.x, all.y));
    return true;
  }
  const auto differ = [](const Matrix& a, const Matrix& b) { return Scales::of(a).differs_from(Scales::of(b)); };
  // At other scales a model starts afresh, and then needs the whole schedule.
  if (!differ(fitted.x, all.x) && !differ(fitted.y, all.y)) {
    options.steps = (first.steps / (options.restarts + 1) + 3) / 4;
    options.rate = 0.005;
    options.restarts = 0;
  }
  if (model.is_automatic()) keep_winner(model);
  train(model.gp, all, options, opening + "; training goes on.", console);
  return true;
}

}  // namespace gpstack::examples
