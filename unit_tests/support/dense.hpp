#pragma once

// Matrices on the host, with arithmetic that owes nothing to the library or to BLAS.

#include <complex>
#include <cstdint>
#include <functional>
#include <vector>

namespace rangeholder::test {

using Index = std::int64_t;
using Complex = std::complex<double>;

/// Column-major, and wide enough to hold any of the four scalars exactly.
struct Dense {
  Dense() = default;
  Dense(Index m, Index n, Complex value = 0) : rows(m), cols(n), entries(m * n, value) {}

  Complex& operator()(Index i, Index j) { return entries[i + j * rows]; }
  Complex operator()(Index i, Index j) const { return entries[i + j * rows]; }
  bool operator==(const Dense& other) const {
    return rows == other.rows && cols == other.cols && entries == other.entries;
  }

  Index rows = 0;
  Index cols = 0;
  std::vector<Complex> entries;
};

std::ostream& operator<<(std::ostream& out, const Dense& A);

Dense generate(Index m, Index n, const std::function<Complex(Index, Index)>& entry);
Dense from_rows(const std::vector<std::vector<Complex>>& rows);
Dense identity(Index n);
Dense block(const Dense& A, Index i, Index j, Index rows, Index cols);
Dense columns(const Dense& A, Index first, Index last);
Dense beside(const Dense& A, const Dense& B);
Dense upper(const Dense& A);
Dense adjoint(const Dense& A);
/// A - 1 mean^T, for a column of means.
Dense less_means(const Dense& A, const Dense& mean);
Dense times_power_of_two(const Dense& A, int exponent);
Dense operator*(const Dense& A, const Dense& B);
Dense operator*(Complex s, const Dense& A);
Dense operator+(const Dense& A, const Dense& B);
Dense operator-(const Dense& A, const Dense& B);

/// Where the entries of a matrix lie in memory, each as one real number or two.
struct RawLayout {
  Index rows;
  Index cols;
  Index row_stride;
  Index col_stride;
  int parts;
};

template <class Real>
void pack(const Dense& A, const RawLayout& layout, Real* data);
template <class Real>
Dense unpack(const Real* data, const RawLayout& layout);

long double norm(const Dense& A);

/// |A - X Y|_F, in long double wherever double's own rounding could show.
long double residual(const Dense& A, const Dense& X, const Dense& Y);

/// A^H A, summed in long double.
Dense gram(const Dense& A);

/// |I - Q^H Q|_F / sqrt(columns).
double orthogonality(const Dense& Q);

/// Seeded random matrices, real or complex.
class Generator {
 public:
  Generator(bool complex, std::uint64_t seed) : complex_(complex), state_(seed) {}

  double uniform();
  Index integer(Index least, Index most);
  Dense gaussian(Index m, Index n);
  Dense orthonormal(Index m, Index n);

  /// Random singular vectors, and the singular values given, up to min(m, n) of them.
  Dense with_spectrum(Index m, Index n, Index count, const std::function<double(Index)>& value);

  /// Singular values 10^(-i/8).
  Dense decay(Index m, Index n);

  /// r singular values between 1 and 2.
  Dense of_rank(Index m, Index n, Index r);

 private:
  bool complex_;
  std::uint64_t state_;
};

}  // namespace rangeholder::test
