// From a field known at run time to the Element type that a kernel is instantiated for.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "field/fields.h"

namespace jf {

// Thrown by handlers and kernels; XLA reports the message as the call's error.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw Error(message);
}

struct FieldId {
  int prime = -1;  // position in Primes, or -1 for a plain array or a field that is not built in
  int degree = 1;
  int words = 1;

  bool is_field() const { return prime >= 0; }
  FieldId base() const { return {prime, 1, words / degree}; }
  bool operator==(const FieldId&) const = default;
};

inline FieldId common(FieldId a, FieldId b) {
  require(a.is_field() && a.prime == b.prime && (a.degree == 1 || b.degree == 1 || a == b),
          "operands must be in one prime field or one extension of it");
  return a.degree > b.degree ? a : b;
}

// Calls visit(Type(), position) for every type of the list.
template <class Visit, class... Type>
void for_each_type(Visit&& visit, TypeList<Type...>) {
  int position = 0;
  (visit(Type(), position++), ...);
}

template <class Visit>
void with_prime(FieldId field, Visit&& visit) {
  require(field.is_field(), "expected a field array");
  for_each_type(
      [&](auto prime, int position) {
        if (position == field.prime) visit(prime);
      },
      Primes());
}

// Calls visit(E()) with the Element type of `field`, which is an extension.
template <class Visit>
void with_extension(FieldId field, Visit&& visit) {
  require(field.degree > 1, "expected an extension");
  with_prime(field, [&]<class Prime>(Prime) {
    for_each_type(
        [&]<int Degree>(Index<Degree>, int) {
          if (Degree == field.degree) visit(Element<Prime, Degree>());
        },
        typename Prime::Degrees());
  });
}

// The same for any field.
template <class Visit>
void with_field(FieldId field, Visit&& visit) {
  if (field.degree > 1) return with_extension(field, visit);
  with_prime(field, [&]<class Prime>(Prime) { visit(Element<Prime, 1>()); });
}

// Calls visit(A(), B()) for any pairing of a prime field and one extension.
template <class Visit>
void with_fields(FieldId a, FieldId b, Visit&& visit) {
  with_field(common(a, b), [&]<class E>(E e) {
    const typename E::Base base{};
    a == b ? visit(e, e) : a.degree == 1 ? visit(base, e) : visit(e, base);
  });
}

}  // namespace jf
