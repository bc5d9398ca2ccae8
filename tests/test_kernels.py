import subprocess
import sys


def test_the_disk_cache_follows_a_callee_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from callee import step\nfrom fenbu.kernels import kernel\n"
        "@kernel\ndef twice(x):\n    return step(step(x))\n"
    )

    def run(step):
        text = f"from fenbu.kernels import kernel\n@kernel\ndef step(x):\n    return x + {step}\n"
        (tmp_path / "callee.py").write_text(text)
        code = "from caller import twice; print(twice(0), len(twice.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path).split()

    assert [run(1), run(1), run(20)] == [[b"2", b"0"], [b"2", b"1"], [b"40", b"0"]]
