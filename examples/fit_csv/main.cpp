// fit_csv: a Gaussian process for a table. docs/fit_csv.md is its manual.
#include <csignal>
#include <exception>
#include <iostream>
#include <new>

#include "fit_csv/checks.hpp"
#include "fit_csv/commands.hpp"
#include "gpstack/gpstack.hpp"
#include "support/text.hpp"

using namespace gpstack::examples;

int main(int argc, char** argv) try {
  const std::variant<Options, int> parsed = parse_options(argc, argv);
  if (const int* const exit_code = std::get_if<int>(&parsed)) return *exit_code;
  const Options& options = std::get<Options>(parsed);
#ifdef SIGXFSZ
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then gives a message, and leaves no temporary file.
#endif
  check_output_paths(options);
  gpstack::set_threads(options.threads);
  gpstack::set_memory_limit(static_cast<std::uint64_t>(options.gigabytes * 1e9));

  Console console(options);
  if (options.is_demonstration()) {
    demonstrate(options, console);
  } else {
    work_on_tables(options, console);
  }
  console.finish();
  return 0;
} catch (const std::bad_alloc&) {
  std::cerr << "fit_csv: out of memory; use fewer rows, or --model deep with fewer --inducing points\n";
  return 1;
} catch (const std::exception& error) {
  std::string_view message = error.what();
  take_prefix(message, "gpstack: ");
  std::cerr << "fit_csv: " << message << '\n';
  if (message.find("set_memory_limit") != std::string_view::npos) {
    std::cerr << "Here, --model series or neighbours, or --model deep with few --inducing points, needs less, and "
                 "--memory GB sets the limit.\n";
  }
  return 1;
}
