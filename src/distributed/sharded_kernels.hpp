#pragma once

#include "dense/shards.hpp"

namespace rangeholder::detail {

/// The kernels on matrices that may be sharded. Each runs the process's own kernel on its part of
/// the result, after fetching its inputs and translating global indices to local ones.
template <class Scalar>
class ShardedKernels final : public Kernels<Scalar> {
  using In = ConstRef<Scalar>;
  using Out = Ref<Scalar>;

 public:
  ShardedKernels(Backend& backend, Kernels<Scalar>& own) : backend_(backend), own_(own) {}

  void zero(Out X) override { own_.zero(X.local()); }
  void identity(Index first, Out X) override { own_.identity(first + slant(X), X.local()); }
  void make_unit_lower(Index offset, Out X) override {
    if (offset + slant(X) + X.cols() > 0) own_.make_unit_lower(offset + slant(X), X.local());
  }
  void copy(In from, Out to) override {
    entrywise(from, to, [&](In x, Out y) { own_.copy(x, y); });
  }
  void widen(In from, Ref<Wide<Scalar>> to) override { own_.widen(from.local(), to.local()); }
  void narrow(ConstRef<Wide<Scalar>> from, Out to) override {
    own_.narrow(from.local(), to.local());
  }
  void subtract(In X, In Y, Out to) override { own_.subtract(X.local(), Y.local(), to.local()); }
  void copy_upper(In from, Index offset, Out to) override {
    entrywise(from, to, [&](In x, Out y) { own_.copy_upper(x, offset + slant(to), y); });
  }
  void rescale(In from, int exponent, Out to) override {
    entrywise(from, to, [&](In x, Out y) { own_.rescale(x, exponent, y); });
  }
  void add(int sign, In X, Out Y) override {
    entrywise(X, Y, [&](In x, Out y) { own_.add(sign, x, y); });
  }
  void conjugate(In from, Out to) override {
    entrywise(from, to, [&](In x, Out y) { own_.conjugate(x, y); });
  }
  void scale_rows(ConstRef<Real<Scalar>> s, Out X) override {
    own_.scale_rows(window(s, X.row_axis(), 1), X.local());
  }
  void apply_phases(In d, bool conjugate, Out X) override {
    own_.apply_phases(window(d, X.row_axis(), 1), conjugate, X.local());
  }
  void helmert_difference(Index count, Out mean, Out x) override {
    own_.helmert_difference(count, mean.local(), x.local());
  }

  // Copies of an unsharded X are compared too: rounding could break a tie differently in each.
  void largest_entries(In X, Out d) override {
    const Processes& processes = *backend_.processes();
    const Scratch::Frame frame(backend_.scratch());
    const auto table = backend_.scratch().take<Scalar>(X.cols(), processes.count());
    own_.zero(table);
    own_.largest_entries(X.local(), table.col_range(processes.rank(), processes.rank() + 1));
    sum_over_processes(backend_, table);
    own_.largest_entries(table.transposed(), d);
  }

  void gaussian(RandomStream stream, Index first, Out G) override {
    own_.gaussian(from_row(stream, G.row_axis()), first, G.local());
  }
  void jitter(Index first_row, Out X) override {
    own_.jitter(first_row + X.row_axis().first, X.local());
  }

  void sparse_signs(RandomStream stream, Out Omega) override {
    own_.sparse_signs(from_row(stream, Omega.row_axis()), Omega.local());
  }
  void sparse_sketch(RandomStream stream, DenseRef<Scalar> A, Out Y) override {
    own_.sparse_sketch(from_row(stream, A.stored.col_axis()), A.local(), Y.local());
    if (A.stored.col_axis().sharded) sum_over_processes(backend_, Y);
  }
  void sketch_twice(DenseRef<Scalar> A, RandomStream y_stream, Out Y, RandomStream z_stream, Out Z,
                    Ref<double> total) override {
    if (Y.local().empty()) {
      backend_.kernels<double>().zero(total);
    } else {
      own_.sketch_twice(A.local(), from_row(y_stream, A.stored.col_axis()), Y.local(),
                        from_row(z_stream, A.stored.col_axis()), Z.local(), total);
    }
    sum_over_processes(backend_, total);
    if (!A.stored.col_axis().sharded) return;
    sum_over_processes(backend_, Y);
    sum_over_processes(backend_, Z);
  }

  // These never see a sharded matrix.
  void gather_rows(ConstRef<Index> rows, In from, Out to) override {
    own_.gather_rows(rows, from, to);
  }
  void apply_helmert(Out V) override { own_.apply_helmert(V); }
  void equilibrate(Out X) override { own_.equilibrate(X); }
  void factor_gram_square(ConstRef<Wide<Scalar>> G, double least, GramSquare<Scalar> square,
                          Out above) override {
    own_.factor_gram_square(G, least, square, above);
  }
  void unitary_factor(Out W, ConstRef<double> diagonal, ConstRef<double> kept, Out T) override {
    own_.unitary_factor(W, diagonal, kept, T);
  }
  void skew(In X, bool adjoint, Out W) override { own_.skew(X, adjoint, W); }
  void row_squares(In X, double scale, Ref<double> squares) override {
    own_.row_squares(X, scale, squares);
  }
  void sum_squares(DenseRef<Scalar> X, double scale, Ref<double> total) override {
    own_.sum_squares(X, scale, total);
  }

 private:
  /// The whole matrix's diagonal passes through this process's entries (j + slant, j).
  static Index slant(In X) { return X.col_axis().first - X.row_axis().first; }

  static RandomStream from_row(RandomStream stream, Axis rows) {
    stream.first_row = rows.first;
    return stream;
  }

  template <class Kernel>
  void entrywise(In from, Out to, const Kernel& kernel) {
    if (to.empty()) return;
    const Scratch::Frame frame(backend_.scratch());
    if (!from.sharded() && !to.sharded()) return kernel(from, to);
    kernel(aligned(backend_, from.block(0, 0, to.rows(), to.cols()), to.row_axis(), to.col_axis()),
           to.local());
  }

  Backend& backend_;
  Kernels<Scalar>& own_;
};

}  // namespace rangeholder::detail
