#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace numastream::detail {

template <class Signature>
class function_ref;

/// A reference to a callable, which must outlive it. It passes work to the code in src/ without allocating.
template <class Result, class... Args>
class function_ref<Result(Args...)> {
 public:
  template <class F>
    requires(!std::same_as<F, function_ref> && std::invocable<const F&, Args...>)
  function_ref(const F& function) noexcept
      : object_(&function), call_([](const void* object, Args... args) -> Result {
          return (*static_cast<const F*>(object))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(object_, std::forward<Args>(args)...); }

 private:
  const void* object_;
  Result (*call_)(const void*, Args...);
};

}  // namespace numastream::detail
