"""Generated CUDA source and its cache. NVRTC needs no GPU."""

import concurrent.futures
import sys
import time

import pytest

import jaxfield as jf
from jaxfield.programs.cuda_loops import rows_kernel
from jaxfield.programs.cuda_source import fuse_source
from jaxfield.programs.plans import plan_rows, plan_sum
from jaxfield.programs.tracing import Tracer
from jaxfield.runtime import modules, nvrtc
from jaxfield.sumcheck.cuda_source import round_kernel, small_source
from tests.hash_oracle import custom_set
from tests.oracle import run_python

pytestmark = pytest.mark.skipif("cuda" not in modules.BUILT, reason="built without CUDA")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXFIELD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def traced(function, *fields):
    tracer = Tracer(fields[0])
    return tracer.finish([function(*(tracer.columns(field.zeros(2), ()) for field in fields))])


SOURCE = 'extern "C" __global__ void generated(int* x) { *x = 1; }'


@pytest.mark.parametrize(
    ("params", "architecture"),
    [(jf.poseidon2.SP1_KOALABEAR, 75), (jf.poseidon2.PLONKY3_GOLDILOCKS, 120)],
    ids=str,
)
def test_sources_compile(params, architecture):
    program = traced(lambda a, b: a * b - 3, params.field, params.field.extension)
    for source in (
        fuse_source(program),
        small_source(program, True, params),
        rows_kernel(plan_rows(program)).source,
        round_kernel(plan_sum(program, False), True).source,
    ):
        assert nvrtc.cubin(source, architecture).startswith(b"\x7fELF")


def test_sources_of_other_fields_and_sets_compile():
    cubic = jf.extension_field(jf.prime_field(251), [4, 1, 0, 1])
    quotient = fuse_source(traced(lambda a, b: a / b, cubic.base, cubic))
    product = traced(lambda a, b: a * b, jf.KoalaBear, jf.KoalaBear5)
    for source in (quotient, small_source(product, False, custom_set(jf.KoalaBear, 24))):
        assert nvrtc.cubin(source, 90).startswith(b"\x7fELF")


def test_the_source_depends_only_on_the_structure():
    def one(user_name, b):
        return (user_name * b + 5) * (b * user_name)

    sources = {
        fuse_source(traced(f, jf.BabyBear, jf.BabyBear))
        for f in (one, lambda x, y: (x * y + 9) * (x * y))
    }
    assert [source.count(" * ") for source in sources] == [2]


def test_damaged_files_are_rebuilt(cache, monkeypatch):
    code = nvrtc.cubin(SOURCE, 90)
    [path] = cache.iterdir()
    whole = path.read_bytes()
    for damaged in (b"", whole[:100], whole[:-1] + bytes([whole[-1] ^ 1])):
        path.write_bytes(damaged)
        assert nvrtc.cubin(SOURCE, 90) == code
        assert path.read_bytes() == whole
    monkeypatch.delattr(nvrtc, "_compile")
    assert nvrtc.cubin(SOURCE, 90) == code


def test_processes_share_the_cache(cache):
    script = f"from jaxfield.runtime import nvrtc; print(len(nvrtc.cubin({SOURCE!r}, 90)))"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        outputs = {run.stdout for run in pool.map(lambda _: run_python("-c", script), range(2))}
    assert len(list(cache.iterdir())) == 1
    assert outputs == {f"{len(nvrtc.cubin(SOURCE, 90))}\n"}


def test_an_unwritable_cache_is_no_error(cache):
    cache.write_text("a file in the folder's place")
    assert nvrtc.cubin(SOURCE, 90).startswith(b"\x7fELF")


def test_a_failed_compilation_leaves_nothing(cache):
    with pytest.raises(Exception, match="undefined"):
        nvrtc.cubin(SOURCE.replace("1", "nothing"), 90)
    assert not list(cache.glob("*"))


def test_another_nvrtc_file_has_other_keys(cache, tmp_path, monkeypatch):
    nvrtc.cubin(SOURCE, 90)
    monkeypatch.setattr(nvrtc, "library", lambda: tmp_path)
    monkeypatch.setattr(nvrtc, "_toolchain", nvrtc._toolchain.__wrapped__)
    nvrtc.cubin(SOURCE, 90)
    assert len(list(cache.iterdir())) == 2


def test_without_nvrtc_a_gpu_runs_the_reference(gpu, monkeypatch):
    monkeypatch.setattr(nvrtc, "library", lambda: None)
    x = jf.BabyBear.arange(1239)  # used nowhere else, so it is traced here
    with pytest.warns(RuntimeWarning, match=r"pip install .*nvidia-cuda-nvrtc"):
        assert (jf.fuse(lambda x: x * x + x)(x) == x * x + x).all()


def test_new_lengths_and_challenges_compile_no_kernel(gpu, cache):
    air = jf.Air(lambda t: [t.is_transition * (t.next * t.row - 12345)], width=47)
    for rows in (1, 2, 100, 2**15):
        air.fold(jf.KoalaBear.ones((47, rows)), jf.KoalaBear4(rows))
        jf.map_rows(lambda x: x[0] * x[2] - x[1] * x[1] * 7, [jf.BabyBear.ones((3, rows))])
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_compilation_shows_progress(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(nvrtc, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with nvrtc._progress():
        time.sleep(0.5)
    assert ("compiling a kernel" in capsys.readouterr().err) == is_terminal
