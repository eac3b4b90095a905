// What kernels use of <type_traits>, for NVRTC, which has no standard library.
#pragma once

namespace std {

template <bool CONDITION, class Yes, class No> struct conditional { using type = Yes; };

template <class Yes, class No> struct conditional<false, Yes, No> { using type = No; };

template <bool CONDITION, class Yes, class No>
using conditional_t = typename conditional<CONDITION, Yes, No>::type;

template <class A, class B> constexpr bool is_same_v = false;
template <class A> constexpr bool is_same_v<A, A> = true;

// These two are right for the types that kernels work in.
template <class T> constexpr bool is_integral_v = !is_same_v<T, float> && !is_same_v<T, double>;
template <class T> using make_signed_t = conditional_t<sizeof(T) == sizeof(int), int, long>;

} // namespace std
