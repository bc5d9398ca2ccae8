import gzip
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fenbu import FenbuError, InputError
from fenbu.bayesnet import Node, RandomField, build, read
from fenbu.bayesnet.formats.text import restored

SAVED = Path(__file__).parent / "saved"
NAMED = ["bif", "xmlbif", "bifxml", "net", "xdsl", "json"]
AWKWARD = [
    "a b",
    "x,y",
    "(1,5]",
    "<5",
    "Asy/Patch",
    "größe 分布",
    '"q\\',
    "_x20_",
    " ",
    "1.5",
    "07",
]
KEYWORDS = ["table", "default", "variable", "my variable", "node", "type", "property", "states"]


def named(names, rng):
    """A network with these variables, each of which also has them as its states."""
    nodes = []
    for i, name in enumerate(names):
        states = names[: 2 + i] if i < 2 else names
        parents = nodes[1::-1] if i > 1 else []
        table = rng.dirichlet(np.full(len(states), 0.2), [len(p.states) for p in parents])
        nodes.append(Node(name, states, table, [p.name for p in parents]))
    return build(*reversed(nodes))


def contents(net):
    return [(v, net.states[v], net.parents(v), net.table(v).tolist()) for v in net.variables]


def test_files_of_version_1_still_open():
    grass = read(SAVED / "discrete-1.json")
    assert grass.query("rain", {"wet grass": "yes"})["rain"]["(1.5,inf)"] == pytest.approx(0.357688)
    assert read(SAVED / "gaussian-1.json").query()["weight"] == pytest.approx((70, 5))
    assert read(SAVED / "field-1.json").probability({"b": "+"}) == pytest.approx(0.4)


@pytest.mark.parametrize("suffix", [*NAMED, "bif.gz", "XDSL.gz"])
def test_round_trips_are_exact(tmp_path, rng, suffix):
    net = named(AWKWARD + KEYWORDS, rng)
    net.write(tmp_path / f"n.{suffix}")
    assert contents(read(tmp_path / f"n.{suffix}")) == contents(net)


@pytest.mark.parametrize("suffix", NAMED)
@given(
    names=st.lists(st.text("_x2F0 a\n\0é😀\"'%<&", min_size=1), min_size=3, max_size=4, unique=True)
)
def test_any_name_survives(tmp_path_factory, suffix, names):
    net, path = (
        named(names, np.random.default_rng(0)),
        tmp_path_factory.getbasetemp() / f"n.{suffix}",
    )
    net.write(path)
    assert contents(read(path)) == contents(net)


def test_other_kinds(tmp_path, random_network):
    net, field = random_network(0), read(SAVED / "field-1.json")
    net.write(tmp_path / "n.uai")
    assert read(tmp_path / "n.uai").probabilities.tolist() == net.probabilities.tolist()
    for suffix in ("uai", "json"):
        field.write(tmp_path / f"f.{suffix}")
        assert read(tmp_path / f"f.{suffix}").log_partition == pytest.approx(np.log(10))
    gaussian = read(SAVED / "gaussian-1.json")
    gaussian.write(tmp_path / "g.json")
    assert read(tmp_path / "g.json").regression("weight") == (-15, 3, {"height": 0.5})
    with pytest.raises(InputError, match=r"Save it as \.json"):
        gaussian.write(tmp_path / "g.bif")


def test_dot_keeps_labels_as_text(tmp_path):
    build(Node('a"\\', [0, 1], 0.5), Node("b", [0, 1], [0.5] * 2, 'a"\\')).write(tmp_path / "n.dot")
    assert '  "a\\"\\\\" -> "b";\n' in (tmp_path / "n.dot").read_text()


def test_every_public_network_loads(data_folder, alarm):
    folder = data_folder / "networks"
    for path in sorted(folder.glob("*/*")):
        if path.stem == "Pinball":
            with pytest.raises(InputError, match=r"influence diagram.*BusinessDecision"):
                read(path)
        elif path.suffix != ".evid":
            assert read(path).edges
    assert read(folder / "net/alarm.net").query()["BP"] == pytest.approx(alarm.query()["BP"])
    assert read(folder / "uai/asia.uai").query()["6"]["0"] == pytest.approx(0.4359706)
    assert read(folder / "net/test1.net").table("C4").tolist() == [0.1, 0.9]
    pedigree = read(folder / "uai/pedigree1.uai")
    assert isinstance(pedigree, RandomField)
    assert pedigree.log_partition == pytest.approx(pedigree._log_partition)


def test_dialects_of_bif(tmp_path):
    (tmp_path / "n.bif").write_text(
        """\ufeff// A comment
        network "Dog Problem" { property "a; b"; }
        variable "is out" { type discrete[2] { "true" "false" }; property position = (1, 2); }
        variable bark { /* loud */ type discrete [3] {table, <5, 12+}; }
        variable light { type discrete [2] {on, off}; }
        probability ("is out") { table 0.333 0.666; }
        probability (bark "is out") { table 0.1 0.2 0.3 0.4 0.6 0.4; }
        probability (light | bark) { (12+) 1e-1, 9e-1; default .5, .5; (table) 1, 0; }""",
        encoding="utf-8",
    )
    net = read(tmp_path / "n.bif")
    assert net.table("is out") == pytest.approx([1 / 3, 2 / 3])
    assert net.table("bark").tolist() == [[0.1, 0.3, 0.6], [0.2, 0.4, 0.4]]
    assert net.table("light")[:, 0].tolist() == [1, 0.5, 0.1]


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("bif", "0.94,", "0.5,", r"n\.bif, line 24, A: The probabilities given B=yes, E=no sum"),
        ("bif", "(no, no)", "(no, yes)", "line 28: A already has this row"),
        ("bif", "(no, no)", "(no, never)", "Unknown state of E: 'never'"),
        ("bif", "( J |", "( K |", "K is not a declared variable"),
        ("bif", "0.999;", "0.999", r"line 20, column 1: did not expect '\}'"),
        ("bif", "[ 2 ]", "[ 3 ]", "line 3: B declares 3 states"),
        ("net", "node M", "continuous node M", "Only discrete"),
        ("net", "node M", "decision M", "influence diagram"),
        ("xmlbif", "nature", "utility", "influence diagram"),
        ("xmlbif", "0.94", "0,94", "A: '0,94' is not a number"),
        ("xdsl", "</nodes>", "", "not valid XML.*line"),
        ("uai", "0.94", "0.5", "sum to"),
        ("json", '"version": 1', '"version": 2', "Upgrade"),
    ],
)
def test_faults_are_named(tmp_path, burglary, suffix, old, new, message):
    burglary.write(path := tmp_path / f"n.{suffix}")
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_truncated_archive(tmp_path):
    (tmp_path / "n.bif.gz").write_bytes(gzip.compress(b"network unknown {}" * 9)[:-9])
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path / "n.bif.gz")


@pytest.mark.parametrize(
    ("suffix", "source"),
    [
        *((suffix, "discrete") for suffix in ("bif", "xmlbif", "net", "xdsl", "uai", "json")),
        *[("json", "gaussian"), ("json", "field"), ("uai", "field")],
    ],
)
def test_damaged_files_give_a_network_or_our_error(tmp_path, rng, suffix, source):
    read(SAVED / f"{source}-1.json").write(path := tmp_path / f"n.{suffix}")
    tokens = re.findall(r'"[^"]*"|[\w.]+|\s+|.', path.read_text())
    strange = ["", "-1", "0", "1e999", "NaN", "9" * 30, "null", "[]", "{}", '""', "true", "é", "\0"]
    for _ in range(400):
        damaged = list(tokens)
        for place in rng.integers(len(tokens), size=rng.integers(1, 3)):
            pool = strange if rng.random() < 0.5 else tokens
            damaged[place] = pool[rng.integers(len(pool))]
        path.write_text("".join(damaged), encoding="utf-8")
        try:
            beliefs = read(path).query()
        except FenbuError:
            continue
        for belief in beliefs.values():
            assert belief.sd > 0 if source == "gaussian" else np.isclose(sum(belief.values()), 1)


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl", "uai"])
def test_pyagrum_reads_what_we_write(tmp_path, rng, suffix):
    gum = pytest.importorskip("pyagrum")
    net = named([*AWKWARD, *KEYWORDS, "3"], rng)
    net.write(tmp_path / f"n.{suffix}")
    theirs = gum.loadBN(str(tmp_path / f"n.{suffix}"))
    engine = gum.LazyPropagation(theirs)
    for name in theirs.names():
        ours = net.variables[int(name)] if suffix == "uai" else restored(name)
        # In two formats pyAgrum takes several parents in the opposite order to the specification.
        if suffix not in ("xdsl", "uai") or len(net.parents(ours)) < 2:
            expected = list(net.query(ours)[ours].values())
            assert engine.posterior(name).tolist() == pytest.approx(expected, abs=1e-5)
    assert (theirs.size(), theirs.sizeArcs()) == (len(net.variables), len(net.edges))


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl", "uai"])
def test_we_read_what_pyagrum_writes(tmp_path, random_network, suffix):
    gum, net = pytest.importorskip("pyagrum"), random_network(2)
    net.write(tmp_path / "ours.bif")
    theirs = gum.loadBN(str(tmp_path / "ours.bif"))
    gum.saveBN(theirs, str(tmp_path / f"n.{suffix}"))
    found = read(tmp_path / f"n.{suffix}").query()
    for i, (name, belief) in enumerate(net.query().items()):
        again = found[i if suffix == "uai" else name]
        assert list(again.values()) == pytest.approx(list(belief.values()), abs=1e-5)


@pytest.mark.parametrize("reader", ["BIF", "XMLBIF", "NET", "XDSL"])
def test_pgmpy_reads_what_we_write(tmp_path, rng, reader):
    net = named([*AWKWARD, *KEYWORDS, "3"], rng)
    net.write(path := tmp_path / f"n.{reader}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = getattr(pytest.importorskip("pgmpy.readwrite"), f"{reader}Reader")(path).get_model()
    assert {restored(cpd.variable) for cpd in model.cpds} == set(net.variables)
    for cpd in model.cpds:
        name, *parents = map(restored, cpd.variables)
        assert tuple(map(restored, cpd.state_names[cpd.variable])) == net.states[name]
        assert parents == net.parents(name)
        assert np.moveaxis(cpd.values, 0, -1) == pytest.approx(net.table(name))
