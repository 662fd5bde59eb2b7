#pragma once

#include <cereal/access.hpp>
#include <cstddef>
#include <type_traits>

#include "numastream/detail/types/traits.hpp"
#include "numastream/traits.hpp"

// Declared here because its header brings in most of cereal, which takes long to compile.
namespace cereal {
template <class Base>
struct base_class;
}

// Calls the `serialize` function of a class, as cereal would.
namespace numastream::detail {

/// What a `serialize` function is given. It hands each field to `Visit`.
template <class Visit, bool Loading = false>
struct archive {
  using is_loading = std::bool_constant<Loading>;
  using is_saving = std::bool_constant<!Loading>;

  template <class... Fields>
  archive& operator()(Fields&&... fields) {
    (unwrap(fields), ...);
    return *this;
  }
  template <class Field>
  archive& operator&(Field&& field) {
    return (*this)(field);
  }

  template <class Field>
  void unwrap(Field& field) {
    using bare = std::remove_const_t<Field>;
    if constexpr (is_a<bare, cereal::NameValuePair>) {
      unwrap(field.value);
    } else if constexpr (is_a<bare, cereal::SizeTag>) {
      unwrap(field.size);
    } else if constexpr (is_a<bare, cereal::BinaryData>) {
      visit.memory(field.data, static_cast<std::size_t>(field.size));
    } else if constexpr (is_a<bare, cereal::base_class>) {
      call_hook(*field.base_ptr, *this);
    } else if constexpr (std::is_array_v<Field>) {
      for (auto& each : field) unwrap(each);
    } else {
      visit(field);
    }
  }

  Visit visit;
};

struct ignore_fields {
  template <class Field>
  void operator()(Field& /*field*/) const {}
  static void memory(const void* /*data*/, std::size_t /*size*/) {}
};

template <class T>
concept has_member_hook =
    requires(archive<ignore_fields>& fields, T& value) { cereal::access::member_serialize(fields, value); };
template <class T>
concept has_versioned_hook =
    requires(archive<ignore_fields>& fields, T& value) { cereal::access::member_serialize(fields, value, 0U); };
template <class T>
concept has_free_hook = requires(archive<ignore_fields>& fields, T& value) { serialize(fields, value); };

/// A type with cereal's `serialize` function. One that is const could not load, and so serves something else.
template <class T>
concept hooked = std::is_class_v<T> && !foreign_serialize<std::remove_cv_t<T>> && !has_member_hook<const T> &&
                 (has_member_hook<T> || has_versioned_hook<T> || has_free_hook<T>);

template <class T, class Visit, bool Loading>
void call_hook(T& value, archive<Visit, Loading>& fields) {
  if constexpr (has_member_hook<T>) {
    cereal::access::member_serialize(fields, value);
  } else if constexpr (has_versioned_hook<T>) {
    cereal::access::member_serialize(fields, value, cereal::detail::Version<T>::version);
  } else if constexpr (has_free_hook<T>) {
    serialize(fields, value);
  } else {
    fields.visit(value);
  }
}

}  // namespace numastream::detail
