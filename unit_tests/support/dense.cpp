#include "support/dense.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <stdexcept>

namespace rangeholder::test {
namespace {

/// The rows of a matrix, each with its real parts together and then its imaginary parts.
struct Rows {
  explicit Rows(const Dense& A) : length(A.cols), values(2 * A.rows * A.cols) {
    for (Index j = 0; j < A.cols; ++j) {
      for (Index i = 0; i < A.rows; ++i) {
        values[2 * i * length + j] = A(i, j).real();
        values[(2 * i + 1) * length + j] = A(i, j).imag();
        complex = complex || A(i, j).imag() != 0;
      }
    }
  }
  const double* real(Index i) const { return values.data() + 2 * i * length; }
  const double* imag(Index i) const { return real(i) + length; }

  Index length;
  std::vector<double> values;
  bool complex = false;
};

template <class Sum>
Sum dot(const double* x, const double* y, Index n) {
  Sum a = 0;
  Sum b = 0;
  Sum c = 0;
  Sum d = 0;
  Index k = 0;
  for (; k + 4 <= n; k += 4) {
    a += Sum{x[k]} * y[k];
    b += Sum{x[k + 1]} * y[k + 1];
    c += Sum{x[k + 2]} * y[k + 2];
    d += Sum{x[k + 3]} * y[k + 3];
  }
  for (; k < n; ++k) a += Sum{x[k]} * y[k];
  return (a + b) + (c + d);
}

/// Calls use(i, j, real, imaginary) for each entry of X Y.
template <class Sum, class Use>
void for_product(const Dense& X, const Dense& Y, const Use& use) {
  if (X.cols != Y.rows) throw std::logic_error("the shapes of a product differ");
  const Rows x(X);
  const Rows y(adjoint(Y));
  const Index n = X.cols;
  for (Index j = 0; j < Y.cols; ++j) {
    for (Index i = 0; i < X.rows; ++i) {
      Sum real = dot<Sum>(x.real(i), y.real(j), n);
      Sum imag = 0;
      if (x.complex || y.complex) {
        real += dot<Sum>(x.imag(i), y.imag(j), n);
        imag = dot<Sum>(x.imag(i), y.real(j), n) - dot<Sum>(x.real(i), y.imag(j), n);
      }
      use(i, j, real, imag);
    }
  }
}

template <class Sum>
long double residual_in(const Dense& A, const Dense& X, const Dense& Y) {
  long double squares = 0;
  for_product<Sum>(X, Y, [&](Index i, Index j, Sum real, Sum imag) {
    squares += std::norm(std::complex<long double>(A(i, j).real() - real, A(i, j).imag() - imag));
  });
  return std::sqrt(squares);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Dense& A) {
  out << A.rows << " x " << A.cols << ":";
  for (Index k = 0; k < std::min<Index>(A.rows * A.cols, 25); ++k) out << ' ' << A.entries[k];
  return out;
}

Dense generate(Index m, Index n, const std::function<Complex(Index, Index)>& entry) {
  Dense A(m, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m; ++i) A(i, j) = entry(i, j);
  }
  return A;
}

Dense from_rows(const std::vector<std::vector<Complex>>& rows) {
  return generate(static_cast<Index>(rows.size()), static_cast<Index>(rows[0].size()),
                  [&](Index i, Index j) { return rows[i][j]; });
}

Dense identity(Index n) {
  return generate(n, n, [](Index i, Index j) { return i == j ? 1.0 : 0.0; });
}

Dense block(const Dense& A, Index i, Index j, Index rows, Index cols) {
  return generate(rows, cols, [&](Index r, Index c) { return A(i + r, j + c); });
}

Dense columns(const Dense& A, Index first, Index last) {
  return block(A, 0, first, A.rows, last - first);
}

Dense beside(const Dense& A, const Dense& B) {
  return generate(A.rows, A.cols + B.cols,
                  [&](Index i, Index j) { return j < A.cols ? A(i, j) : B(i, j - A.cols); });
}

Dense upper(const Dense& A) {
  return generate(A.rows, A.cols, [&](Index i, Index j) { return i <= j ? A(i, j) : 0; });
}

Dense adjoint(const Dense& A) {
  return generate(A.cols, A.rows, [&](Index i, Index j) { return std::conj(A(j, i)); });
}

Dense less_means(const Dense& A, const Dense& mean) {
  return generate(A.rows, A.cols, [&](Index i, Index j) { return A(i, j) - mean(j, 0); });
}

Dense times_power_of_two(const Dense& A, int exponent) {
  return generate(A.rows, A.cols, [&](Index i, Index j) {
    return Complex(std::ldexp(A(i, j).real(), exponent), std::ldexp(A(i, j).imag(), exponent));
  });
}

Dense operator*(const Dense& A, const Dense& B) {
  Dense C(A.rows, B.cols);
  for_product<double>(A, B, [&](Index i, Index j, double re, double im) { C(i, j) = {re, im}; });
  return C;
}

Dense operator*(Complex s, const Dense& A) {
  return generate(A.rows, A.cols, [&](Index i, Index j) { return s * A(i, j); });
}

Dense operator+(const Dense& A, const Dense& B) {
  if (A.rows != B.rows || A.cols != B.cols) throw std::logic_error("the shapes of a sum differ");
  return generate(A.rows, A.cols, [&](Index i, Index j) { return A(i, j) + B(i, j); });
}

Dense operator-(const Dense& A, const Dense& B) { return A + -1.0 * B; }

template <class Real>
void pack(const Dense& A, const RawLayout& layout, Real* data) {
  for (Index j = 0; j < A.cols; ++j) {
    for (Index i = 0; i < A.rows; ++i) {
      Real* entry = data + layout.parts * (i * layout.row_stride + j * layout.col_stride);
      entry[0] = static_cast<Real>(A(i, j).real());
      if (layout.parts == 2) entry[1] = static_cast<Real>(A(i, j).imag());
    }
  }
}
template void pack(const Dense&, const RawLayout&, float*);
template void pack(const Dense&, const RawLayout&, double*);

template <class Real>
Dense unpack(const Real* data, const RawLayout& layout) {
  return generate(layout.rows, layout.cols, [&](Index i, Index j) {
    const Real* entry = data + layout.parts * (i * layout.row_stride + j * layout.col_stride);
    return Complex(entry[0], layout.parts == 2 ? entry[1] : 0);
  });
}
template Dense unpack(const float*, const RawLayout&);
template Dense unpack(const double*, const RawLayout&);

long double norm(const Dense& A) {
  long double squares = 0;
  for (const Complex& x : A.entries) squares += std::norm(std::complex<long double>(x));
  return std::sqrt(squares);
}

long double residual(const Dense& A, const Dense& X, const Dense& Y) {
  if (A.rows != X.rows || A.cols != Y.cols) throw std::logic_error("a residual's shapes differ");
  const long double size = norm(A);
  if (size > 1e-200 && size < 1e200) {
    const long double quick = residual_in<double>(A, X, Y);
    if (quick > 1e-9 * size) return quick;
  }
  return residual_in<long double>(A, X, Y);
}

Dense gram(const Dense& A) {
  Dense G(A.cols, A.cols);
  for_product<long double>(adjoint(A), A, [&](Index i, Index j, long double re, long double im) {
    G(i, j) = {static_cast<double>(re), static_cast<double>(im)};
  });
  return G;
}

double orthogonality(const Dense& Q) {
  if (Q.cols == 0) return 0;
  return static_cast<double>(residual(identity(Q.cols), adjoint(Q), Q) / std::sqrt(Q.cols));
}

// SplitMix64, so that a seed means the same with every standard library.
double Generator::uniform() {
  std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return (static_cast<double>((z ^ (z >> 31)) >> 12) + 0.5) * 0x1p-52;
}

Index Generator::integer(Index least, Index most) {
  return least + static_cast<Index>(uniform() * static_cast<double>(most - least + 1));
}

Dense Generator::gaussian(Index m, Index n) {
  return generate(m, n, [&](Index, Index) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const Complex pair = std::polar(radius, 6.283185307179586 * uniform());
    return complex_ ? pair : pair.real();
  });
}

// Gram-Schmidt, twice. The products are spelled out, as std::complex's check for NaN is slow.
Dense Generator::orthonormal(Index m, Index n) {
  Dense Q = gaussian(m, n);
  for (Index j = 0; j < n; ++j) {
    Complex* x = &Q(0, j);
    for (Index step = 0; step < 2 * j; ++step) {
      const Complex* q = &Q(0, step % j);
      double re = 0;
      double im = 0;
      for (Index i = 0; i < m; ++i) {
        re += q[i].real() * x[i].real() + q[i].imag() * x[i].imag();
        im += q[i].real() * x[i].imag() - q[i].imag() * x[i].real();
      }
      for (Index i = 0; i < m; ++i) {
        x[i] -= Complex(re * q[i].real() - im * q[i].imag(), re * q[i].imag() + im * q[i].real());
      }
    }
    const auto size = static_cast<double>(norm(columns(Q, j, j + 1)));
    for (Index i = 0; i < m; ++i) x[i] /= size;
  }
  return Q;
}

Dense Generator::with_spectrum(Index m, Index n, Index count,
                               const std::function<double(Index)>& value) {
  count = std::min({m, n, count});
  Dense U = orthonormal(m, count);
  for (Index j = 0; j < count; ++j) {
    const double s = value(j);
    for (Index i = 0; i < m; ++i) U(i, j) *= s;
  }
  return U * adjoint(orthonormal(n, count));
}

Dense Generator::decay(Index m, Index n) {
  return with_spectrum(m, n, 160,
                       [](Index i) { return std::pow(10, -static_cast<double>(i) / 8); });
}

Dense Generator::of_rank(Index m, Index n, Index r) {
  return with_spectrum(m, n, r, [&](Index) { return 1 + uniform(); });
}

}  // namespace rangeholder::test
