#pragma once

#include "dense/shards.hpp"
#include "distributed/tsqr.hpp"

namespace rangeholder::detail {

/// A provider for matrices that may be sharded.
///
/// Reflectors and singular vectors can jump at the smallest change of their input, and processes
/// need not round alike. So where all hold the same matrix, process 0 factors it for all.
template <class Scalar>
class ShardedProvider final : public DenseProvider<Scalar> {
 public:
  ShardedProvider(Backend& backend, DenseProvider<Scalar>& own) : backend_(backend), own_(own) {}

  std::string description() const override { return own_.description(); }

  // `multiply` has dealt with the shards.
  void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    own_.gemm(product, beta, C);
  }
  Index longest_sum(const Gemm<Scalar>& product) const override {
    return own_.longest_sum(product);
  }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override {
    if (Y.sharded()) return Tsqr<Scalar>(backend_, own_).factor(Y, T);
    on_first([&] { own_.factor_panel(Y, T); });
    broadcast(backend_, Y);
    broadcast(backend_, T);
  }

  // Only a solve from the right has sharded rows.
  void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    if (!X.local().empty()) own_.solve_upper(side, op, R, X.local());
  }

  void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<Real<Scalar>> S, Ref<Scalar> Vh) override {
    on_first([&] { own_.svd(M, U, S, Vh); });
    broadcast(backend_, U);
    broadcast(backend_, S);
    broadcast(backend_, Vh);
  }

  void herk(const Gemm<Scalar>& product, Ref<Scalar> C) override { own_.herk(product, C); }

  void eigh(Ref<Scalar> G, Ref<Scalar> V, Ref<Real<Scalar>> L, Ref<Scalar> spare) override {
    on_first([&] { own_.eigh(G, V, L, spare); });
    broadcast(backend_, V);
    broadcast(backend_, L);
  }

  bool has_indefinite_eigh() const override { return own_.has_indefinite_eigh(); }

  bool has_cholesky() const override { return own_.has_cholesky(); }
  bool cholesky(Ref<Scalar> G) override {
    bool factored = true;
    on_first([&] { factored = own_.cholesky(G); });
    broadcast(backend_, G);
    return everywhere(backend_, factored);
  }

 private:
  template <class Work>
  void on_first(const Work& work) {
    if (backend_.processes()->rank() != 0) return;
    const Backend::Joined alone(backend_, nullptr);
    work();
  }

  Backend& backend_;
  DenseProvider<Scalar>& own_;
};

}  // namespace rangeholder::detail
