"""`experiments`: the list of arms, and the comparison of logged outcomes."""

import json
import random
import subprocess
import sys
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from promptweld.experiments.comparison import compare_arms
from promptweld.experiments.inference import compare_means
from promptweld.experiments.outcomes import Trial
from promptweld.runtime.assignment import assign
from support import Project, count


def write(project, weights=(50, 50), version="1.0"):
    arms = [
        {"id": "default", "weight": weights[0]},
        {"id": "short", "weight": weights[1], "path": "./short.md"},
    ]
    project.fragment("sop.x", "Say it at some length.", version=version, variants=arms)
    project.write("fragments/short.md", "Be brief.")
    project.fragment("plain", "Hello.")
    project.profile("p", system={"sops": ["sop.x"]})
    project.profile("q", system={"sops": ["sop.x"]})
    project.profile("plain", system={"sops": ["plain"]})
    return project


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    project = write(Project(tmp_path_factory.mktemp("experiments")))
    project.prompts = project.load()
    return project


def calls(prompts, outcome=lambda number, arm: number % 3 == 0, tenants=100):
    receipts = [prompts.render("p", tenant=f"t{number}").receipt for number in range(tenants)]
    return [
        {"receipt": receipt, "outcome": outcome(number, receipt["variants"]["sop.x"]["variant"])}
        for number, receipt in enumerate(receipts)
    ]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def run(project, log, *options):
    log = log if isinstance(log, str | bytes) else lines(log)
    return project.cli("experiments", project.write("log.jsonl", log).name, *options)


def compare(project, log, *options):
    result = run(project, log, "--format", "json", *options)
    assert result.exit_code == 0, result.stderr
    report = json.loads(result.stdout)
    (experiment,) = report["experiments"]
    warnings = [warning["code"] for warning in experiment["warnings"]]
    return experiment["arms"], warnings, report["skipped"]


def test_arms_are_listed_with_weights_and_tokens(project):
    write(project, (3, 1))
    assert project.cli("experiments").stdout == (
        "fragment  arm      weight  share  tokens  profiles\n"
        f"sop.x     default       3    75%       {count('Say it at some length.')}  p, q\n"
        f"          short         1    25%       {count('Be brief.')}\n"
    )
    assert project.cli("experiments", "--profile", "plain").stdout == "no fragment has variants\n"
    assert project.cli("experiments", "--profile", "r").exit_code == 2


def test_a_locale_outside_the_experiment_has_no_tokens(project):
    write(project).settings(locales=["en", "zh", "fr"])
    project.fragment("sop.x", "请说明。", locale="zh")
    (listed,) = json.loads(project.cli("experiments", "--format", "json").stdout)["experiments"]
    tokens = dict.fromkeys(["en", "fr"], count("Be brief."))
    assert listed["arms"][1] == {"id": "short", "weight": 50, "share": 0.5, "tokens": tokens}


def test_each_tenant_counts_once_however_often_it_calls(running):
    log = calls(running.prompts, lambda number, arm: number % 7 + 4 * (arm == "short"))
    by_arm = {"default": [], "short": []}
    for call in log:
        by_arm[call["receipt"]["variants"]["sop.x"]["variant"]].append(call["outcome"])
    busy = [log[0] | {"outcome": log[0]["outcome"] + change} for change in (-9, 9)] * 500
    (control, short), warnings, skipped = compare(running, log + busy)
    assert (warnings, skipped) == ([], {})
    assert (control["tenants"], short["tenants"]) == tuple(map(len, by_arm.values()))
    assert control["calls"] + short["calls"] == 1100
    assert [control["mean"], short["mean"]] == pytest.approx(list(map(fmean, by_arm.values())))
    assert short["difference"] == pytest.approx(short["mean"] - control["mean"])
    assert short["significant"]


def test_the_table(running):
    log = calls(running.prompts, lambda number, arm: number % 5 < (4 if arm == "short" else 2))
    assert run(running, [*log, log[0] | {"outcome": None}]).stdout == (
        "sop.x\n"
        "arm      weight  tenants  calls  mean  difference    95% interval  verdict\n"
        "default      50       51     51  0.41           -               -  control\n"
        "short        50       49     49  0.78       +0.36  +0.18 to +0.55  higher\n"
        "\n"
        'used 100 of 101 lines; left out 1 without "outcome"\n'
    )


def simulate(rng, weights):
    """An A/A test in which tenants differ much, and a few of them make most calls."""
    trial = Trial()
    pooled = {arm: [] for arm in weights}
    for tenant in range(120):
        arm = rng.choice(list(weights))
        rate = rng.betavariate(2, 2)
        outcomes = [rng.random() < rate for _ in range(min(int(3 * rng.paretovariate(1)), 100))]
        trial.arms[arm][str(tenant)] = [len(outcomes), fmean(outcomes)]
        pooled[arm] += outcomes
    return trial, pooled


@pytest.mark.parametrize("arms", ["ab", "abcd"])
def test_about_one_in_twenty_identical_arms_looks_different(arms):
    rng = random.Random(arms)
    runs = 600
    by_tenant = by_call = 0
    for _ in range(runs):
        trial, pooled = simulate(rng, arms)
        by_tenant += any(arm["significant"] for arm in compare_arms("x", trial, {})["arms"])
        by_call += stats.ttest_ind(pooled["a"], pooled["b"], equal_var=False).pvalue < 0.05
    assert 0.025 < by_tenant / runs < 0.075
    assert by_call / runs > 0.25  # so this simulation would catch the wrong unit


OUTCOMES = {
    "2% true": lambda rng, shape: rng.random(shape) < 0.02,
    "5% true": lambda rng, shape: rng.random(shape) < 0.05,
    "30% true": lambda rng, shape: rng.random(shape) < 0.3,
    "log-normal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
}


@pytest.mark.parametrize(
    "sizes", [(200, 200), (360, 40), (10, 190), (37, 3), (340, 20, 20, 20)], ids=str
)
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_identical_arms_rarely_look_different_at_any_split(outcome, sizes):
    rng = np.random.default_rng(0)
    control, *others = (OUTCOMES[outcome](rng, (2000, size)) for size in sizes)
    called = [compare_means(arm, control, len(others)).is_significant for arm in others]
    assert np.any(called, axis=0).mean() < 0.062


def test_a_real_difference_is_found():
    rng = np.random.default_rng(0)
    found = compare_means(rng.random((500, 200)) < 0.65, rng.random((500, 200)) < 0.5)
    assert found.is_significant.mean() > 0.8
    assert np.mean(abs(found.estimate - 0.15) < found.margin) > 0.93


@pytest.mark.parametrize("unit", [1, 1e-200, 1e99])
@pytest.mark.parametrize("deviation", [0.2, 5])
def test_the_interval_is_the_wider_of_scipys_two(deviation, unit):
    rng = np.random.default_rng(0)
    arm, control = rng.normal(1, deviation, 15), rng.normal(0, 1, 90)
    tests = [stats.ttest_ind(arm, control, equal_var=pooled) for pooled in (True, False)]
    found = compare_means(arm * unit, control * unit, comparisons=2)
    high = max(test.confidence_interval(0.975).high for test in tests)
    assert (found.estimate + found.margin) / unit == pytest.approx(high)
    assert found.p == pytest.approx(min(2 * max(test.pvalue for test in tests), 1))


def test_a_small_arm_that_missed_a_rare_event_is_not_called_lower(project):
    prompts = write(project, (90, 10)).load()
    log = calls(prompts, lambda number, arm: arm == "default" and number % 50 == 0, 400)
    (_, short), warnings, _ = compare(project, log)
    assert short["interval"][0] < short["difference"] < 0 < short["interval"][1]
    assert (short["significant"], warnings) == (False, [])


def test_an_arm_that_always_wins_is_called_higher(running):
    assert "higher" in run(running, calls(running.prompts, lambda _, arm: arm == "short")).stdout


def test_a_split_that_is_off_its_weights_is_flagged(running):
    def lossy(number, arm):
        return None if arm == "short" and number % 2 else number % 3

    assert compare(running, calls(running.prompts, lossy, 600))[1] == ["split-mismatch"]


def as_text(call):
    return call | {"outcome": str(call["outcome"])}


FORMS = {
    "windows": lambda log: ("\ufeff" + lines(log)).replace("\n", "\r\n"),
    "joined files": lambda log: f"\ufeff{lines(log[:9])}\n \n\ufeff{lines(log[9:])}".rstrip(),
    "flat": lambda log: [call["receipt"] | {"outcome": call["outcome"]} for call in log],
    "numbers": lambda log: [call | {"outcome": float(call["outcome"])} for call in log],
    "words": lambda log: list(map(as_text, log)),
    "numbers as text": lambda log: [call | {"outcome": f" {call['outcome']:d}"} for call in log],
    "line separator in a value": lambda log: lines(log).replace("{", '{"note":"\u2028",', 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_as_people_write_it_reads_like_a_clean_one(running, form):
    log = calls(running.prompts)
    assert compare(running, FORMS[form](log)) == compare(running, log)


FRAMED = {
    "integer tenants": lambda receipt: receipt | {"tenant": int(receipt["tenant"])},
    "float tenants": lambda receipt: receipt | {"tenant": float(receipt["tenant"])},
    "null for other experiments": lambda r: r | {"variants": r["variants"] | {"other": None}},
    "no sections": lambda receipt: receipt | {"sections": None},
    "receipt as text": json.dumps,
}


@pytest.mark.parametrize("form", FRAMED)
def test_a_log_that_passed_through_a_table_reads_like_a_clean_one(running, form):
    receipts = [running.prompts.render("p", tenant=number).receipt for number in range(60)]
    log = [{"receipt": receipt, "outcome": n % 3} for n, receipt in enumerate(receipts)]
    framed = [call | {"receipt": FRAMED[form](call["receipt"])} for call in log]
    assert compare(running, framed + log) == compare(running, log + log)


def test_arms_named_by_numbers_and_gaps_survive_a_table(running):
    def call(tenant, arm):
        variants = {"old": {"variant": arm, "source": "hashed"}}
        return {"tenant": tenant, "variants": variants, "outcome": 1}

    gap = float("nan")
    log = [call("7.0", "1"), call(7.0, 1.0), call(gap, 1), {"receipt": gap}, {"variants": gap}]
    (arm,), _, skipped = compare(running, log)
    assert (arm["id"], arm["tenants"]) == ("1", 2)  # text is never read as a number
    assert skipped == {"without a receipt": 2, "without a tenant": 1}


def test_several_files_and_standard_input_make_one_log(running):
    log = calls(running.prompts)
    running.write("rest.jsonl", lines(log[50:]))
    joined = running.cli("experiments", "-", "rest.jsonl", input=lines(log[:50]))
    assert joined.stdout == run(running, log).stdout


def test_wildcards_are_expanded_on_windows(running, monkeypatch):
    log = calls(running.prompts)
    running.write("day1.jsonl", lines(log[:50]))
    running.write("day2.jsonl", lines(log[50:]))
    whole = run(running, log).stdout
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert running.cli("experiments", "day*.jsonl").stdout == whole


def test_the_outcome_may_have_any_key(running):
    log = calls(running.prompts)
    moved = [{"receipt": call["receipt"], "scores": {"ok": call["outcome"]}} for call in log]
    assert compare(running, moved, "--outcome", "scores.ok") == compare(running, log)


def test_lines_that_cannot_be_compared_are_counted_and_left_out(running):
    log, render = calls(running.prompts), running.prompts.render
    others = [
        {"event": "started"},
        {"receipt": render("p").receipt, "outcome": 1},
        {"receipt": render("plain", tenant="t0").receipt, "outcome": 1},
        {"receipt": render("p", tenant="t0", variants={"sop.x": "short"}).receipt, "outcome": 1},
        {"receipt": log[0]["receipt"]},
        *(log[0] | {"outcome": unknown} for unknown in (None, float("nan"), "")),
    ]
    arms, warnings, skipped = compare(running, lines(log + others) + '{"receipt": {"bui')
    assert arms == compare(running, log)[0]
    assert warnings == ["forced-calls"]
    assert skipped == {
        'without "outcome"': 4,
        "without a receipt": 1,
        "without a tenant": 1,
        "in no experiment": 1,
        "with a forced arm": 1,
        "cut short": 1,
    }


def test_one_profile_can_be_picked(running):
    log = calls(running.prompts)
    other = {"receipt": running.prompts.render("q", tenant="t0").receipt, "outcome": 1000}
    arms, _, skipped = compare(running, [*log, other], "--profile", "p")
    assert (arms, skipped) == (compare(running, log)[0], {"from another profile": 1})


def test_a_log_may_span_builds(project):
    first = calls(write(project).load())
    project.fragment("plain", "Edited.")
    assert compare(project, first + calls(project.load()))[1] == []
    assert compare(project, first + calls(write(project, version="1.1").load()))[1] == [
        "several-versions"
    ]


def test_tenants_that_changed_arms_are_left_out(project):
    log = calls(write(project).load(), tenants=300) + calls(
        write(project, (3, 7)).load(), tenants=300
    )
    arms, warnings, _ = compare(project, log)
    weights = [{"default": 1, "short": 1}, {"default": 3, "short": 7}]
    stayed = sum(len({assign("sop.x", f"t{n}", w) for w in weights}) == 1 for n in range(300))
    assert sum(arm["tenants"] for arm in arms) == stayed < 300
    assert "several-arms" in warnings


def test_a_finished_experiment_is_judged_by_the_build_that_ran(project):
    log = calls(write(project).load())
    arms = compare(project, log)[0]
    write(project, (0, 100))
    assert compare(project, log)[1] == ["weights-changed"]
    assert compare(project, log, "--build", "build") == (arms, [], {})
    project.fragment("sop.x", "Be brief.")
    (project.root / "fragments/short.md").unlink()
    assert compare(project, log)[:2] == ([a | {"weight": None} for a in arms], ["unknown-weights"])


@pytest.mark.parametrize(("tenants", "outcome"), [(1, 0), (2, 1), (100, True), (100, 0.1)])
def test_no_interval_is_made_up(running, tenants, outcome):
    log = calls(running.prompts, lambda *_: outcome, tenants)
    uneven = log + log[::3] * 2  # sums of 0.1 round differently by their length
    assert [arm["interval"] for arm in compare(running, uneven)[0]] == [None, None]
    assert "too little data" in run(running, uneven).stdout
    assert compare(running, uneven)[1] == ["few-tenants" if tenants < 10 else "no-variation"]


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ("{'outcome': 1}", "log.jsonl:2: not JSON"),
        pytest.param("[" * 100_000, "log.jsonl:2: not JSON", id="deep"),
        ("```json", "a Markdown code fence"),
        ("# exported on Monday", "no comments"),
        ("[", "an array or an indented object"),
        ('{"outcome": 1},', "nothing follows a comma"),
        ("[1]", "log.jsonl:2: not a JSON object"),
        ('{"receipt": "r-17", "outcome": 1}', "log.jsonl:2: the receipt is damaged"),
        ('{"receipt": {"tenant": "a", "variants": {"x": "b"}}, "outcome": 1}', "is damaged"),
        ('{"tenant": 1.2e18, "variants": {"x": {}}}', "lost digits when it became a float"),
        ('{"tenant": "\\ud83d", "variants": {"x": {}}}', "half of a character"),
        ('{"tenant": ["a"], "variants": {"x": {}}}', "is damaged"),
        ('{"receipt": @, "outcome": "good"}', 'log.jsonl:2: the outcome "good" is not'),
        ('{"receipt": @, "outcome": "true\\ud800"}', 'the outcome "true\\ud800" is not'),
        ('{"receipt": @, "outcome": "1,5"}', 'the outcome "1,5" is not'),
        ('{"receipt": @, "outcome": 1e999}', "the outcome Infinity is not"),
        ('{"receipt": @, "outcome": {"ok": 1}}', "--outcome"),
    ],
)
def test_a_bad_line_is_named(running, second_line, message):
    (call,) = calls(running.prompts, tenants=1)
    log = lines([call]) + second_line.replace("@", json.dumps(call["receipt"])) + "\n"
    result = run(running, log, "--format", "json")
    assert result.exit_code == 2
    assert message in json.loads(result.stdout)["error"]


def test_a_log_with_nothing_to_compare_says_why(running):
    log = calls(running.prompts, tenants=2)
    assert "the log is empty" in run(running, "").stderr
    assert "save it as UTF-8" in run(running, lines(log).encode("utf-16")).stderr
    assert run(running, log, "--outcome", "outcom").stderr == (
        'error: no line can be compared (2 without "outcom"); did you mean "outcome"?\n'
    )
    assert "cannot read gone.jsonl" in running.cli("experiments", "gone.jsonl").stderr


def test_only_the_comparison_needs_the_extra(running):
    def without_scipy(*arguments):
        script = "import sys; sys.modules['scipy'] = None; from promptweld.cli import main; main()"
        command = [sys.executable, "-c", script, "experiments", "--build", running.out, *arguments]
        return subprocess.run(command, input="", capture_output=True, text=True)

    assert "short" in without_scipy().stdout
    done = without_scipy("-")
    assert done.returncode == 2
    assert (
        done.stderr == "error: comparing outcomes needs an extra: pip install 'promptweld[stats]'\n"
    )


@pytest.mark.parametrize("options", [(), ("--build", "build")])
def test_the_arms_of_an_included_template_are_listed(project, options):
    arms = [{"id": "long"}, {"id": "short", "path": "short.j2"}]
    project.fragment("part", "Say it at some length.", file="part.j2", variants=arms)
    project.write("fragments/short.j2", "Be brief.")
    project.fragment("whole", "Hello. {% include 'part.j2' %}", file="whole.j2")
    project.profile("p", system={"sops": ["whole"]})
    project.build()
    (listed,) = json.loads(project.cli("experiments", "--format", "json", *options).stdout)[
        "experiments"
    ]
    assert listed["profiles"] == ["p"]
    assert [arm["tokens"] for arm in listed["arms"]] == [{"en": 6}, {"en": 3}]
