"""Makes the benchmark's real inputs, and times SciPy's sparse SVDs beside rangeholder's command.

    python perf_tests/real_data.py FOLDER [COMMAND]

`./dev bench` runs it. FOLDER receives weights of OpenAI's GPT-2, and the TF-IDF matrix of the
longest entries in the GNU Collaborative International Dictionary of English. With COMMAND, it then
times that matrix's SVD.
"""

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy.io import mmread, mmwrite
from scipy.sparse.linalg import svds
from sklearn.feature_extraction.text import TfidfVectorizer

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
WEIGHTS = {
    "gpt2_attention": "h.5.attn.c_attn.weight",
    "gpt2_mlp": "h.5.mlp.c_proj.weight",
    "gpt2_tokens": "wte.weight",
}
DOCUMENTS, TERMS, RANK = 40000, 30000, 100
ROUNDS = 3


def write_weights(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with safe_open(hf_hub_download("openai-community/gpt2", "model.safetensors"), "np") as model:
        for name, key in WEIGHTS.items():
            weights = model.get_tensor(key)
            tall = weights if weights.shape[0] >= weights.shape[1] else weights.T
            np.save(folder / name, np.ascontiguousarray(tall))


def write_tf_idf(file: Path) -> None:
    text = gzip.decompress(DICTIONARY.read_bytes()).decode(errors="replace")
    entries = sorted(re.split(r"\n\n(?=\S)", text), key=len)[-DOCUMENTS:]
    mmwrite(file, TfidfVectorizer(max_features=TERMS).fit_transform(entries))


def compare(command: Path, file: Path) -> None:
    """Each round times both peers and then a cold call of ours. ARPACK's values are the truth."""
    a = mmread(file).tocsr()
    out = file.with_suffix("")
    arguments = [str(x) for x in (command, "svd", file, "--rank", RANK, "--out", out, "--json")]
    bound = os.environ | {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"}
    ratios: dict[str, list[float]] = {"propack": [], "arpack": []}
    for _ in range(ROUNDS):
        seconds = {}
        for solver in ratios:
            start = time.perf_counter()
            truth = np.sort(svds(a, RANK, solver=solver, random_state=0)[1])[::-1]
            seconds[solver] = time.perf_counter() - start
        report = json.loads(subprocess.check_output(arguments, env=bound))
        for solver, found in ratios.items():
            found.append(report["seconds"] / seconds[solver])

    u, s, v = (np.load(out / name) for name in ("U.npy", "S.npy", "V.npy"))
    cross = np.sum((u * s) * (a @ v))
    kept = np.sum(((u * s).T @ (u * s)) * (v.T @ v))
    error = np.sqrt(1 + (kept - 2 * cross) / np.sum(a.data**2))
    values = np.max(np.abs(s / truth - 1))
    figures = "".join(f"  of_{name} {statistics.median(r):.3f}" for name, r in ratios.items())
    milliseconds = 1e3 * report["seconds"]
    print(f"real/tf_idf {milliseconds:.0f} ms  error {error:.4f}{figures}  values {values:.1e}")
    if values > 1e-3 or abs(report["error"] / error - 1) > 0.05:
        sys.exit("FAILED: a singular value or the reported error is too far off")


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes and times the benchmark's real inputs.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", type=Path, nargs="?")
    arguments = parser.parse_args()
    tf_idf = arguments.folder / "tf_idf.mtx"
    if not tf_idf.exists():
        write_weights(arguments.folder / "weights")
        write_tf_idf(tf_idf)
    if arguments.command:
        compare(arguments.command, tf_idf)


if __name__ == "__main__":
    main()
