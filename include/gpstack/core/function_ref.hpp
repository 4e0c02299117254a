// A reference to a callable, which must outlive it. It never allocates, and keeps the callee from being a template.
#pragma once

#include <concepts>
#include <memory>
#include <utility>

namespace gpstack::detail {

template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <std::invocable<Arguments...> F>
  FunctionRef(const F& callable)
      : callable_(std::addressof(callable)), call_([](const void* f, Arguments... arguments) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, std::forward<Arguments>(arguments)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace gpstack::detail
