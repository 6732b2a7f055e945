"""Damaged and oversized files: a reader returns sound trials or raises EvalstoreError, and nothing else."""

import io
import json
import math
import os
import random
import struct
import zipfile
import zlib
from pathlib import Path

import pytest

from evalstore.errors import EvalstoreError
from evalstore.readers.registry import FORMATS
from evalstore.readers.zip_archive import zstd

DATA = Path(__file__).parents[1] / "data" / "harness"
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
SEEDS = {
    name: (DATA / name).read_bytes()
    for name in [
        *("promptfoo/edge.json", "promptfoo/edge.jsonl", "promptfoo/matrix-after.csv"),
        *("promptfoo/v0.118.17-after.csv", "promptfoo/after.junit.xml", "inspect/long-text.eval"),
        *("inspect/aborted.json", "deepeval/nan.json", "pydantic-evals/edge.json", "lm-eval/after.jsonl"),
        "pytest/maxfail.xml",
    ]
} | {
    "csv": b'id;type;passed;score;tags;trial;tokens;f1\na;t;yes;0,5;"k=v";1;1.200;3\nb;t;no;1;;2;5;4\n',
    "jsonl": b'{"id":"a","passed":true,"score":1,"scores":{"f":1},"tags":["a"],"meta":{"type":"t"},"f1":2}\n'
    b'{"input":["q"],"status":"error","error":{"message":"x"},"trial":1,"latency_ms":3,"model":"m"}\n',
    "nested": b'{"summary":{"total":2},"suites":[{"name":"s","tasks":[{"key":"a","runs":[{"judge":{"passed":true,'
    b'"f1":{"score":1}},"usage":{"total_tokens":3}}]},{"id":"b","checks":[{"name":"c","passed":false}]}]}]}',
    "keyed": b'{"old":{"a":{"label":"factual","score":0},"b":{"success":true,"overall_score":0.2}},"new":{"a":[true]},'
    b'"columns":["id","ok"],"data":[["a",1]],"passed_ids":["a"],"failed_ids":["b"]}',
    "azure": b'{"rows":[{"inputs.query":"q","outputs.g.g":2,"outputs.g.g_result":"fail"}]}',
    "adk": b'{"eval_case_results":[{"eval_id":"a","final_eval_status":1,"overall_eval_metric_results":[{"metric_name":'
    b'"m","score":1}],"eval_metric_result_per_invocation":[{"actual_invocation":{"final_response":{"parts":[]}}}]}]}',
    "helm": b'{"instance_id":"a","stats":[{"name":{"name":"exact_match"},"mean":1}]}\n' * 2,
    "braintrust": b'{"span_id":"a","root_span_id":"a","input":"q","scores":{"s":1},"metrics":{"end":2}}\n' * 2,
    "ragas": b'{"user_input":"q","faithfulness":1,"context_recall":0.5}\n{"user_input":"r","faithfulness":0}\n',
    "openai": b'{"spec":{}}\n{"sample_id":"a.0","event_id":0,"type":"sampling",'
    b'"data":{"prompt":[{"role":"user","content":"q"}]}}\n'
    b'{"sample_id":"a.0","event_id":1,"type":"match","data":{"correct":true}}\n',
}
ODD = [None, True, -1, 0.5, 1e308, 10**400, math.nan, "", "x", "\ud800", "[", [], [[]], [None], [{}], {}, {"a": []}]
SPLINTERS = [b"", b'"', b"\n", b",", b";", b"\0", b"\xff", b"{", b"]", b"<", b"&", b"\r", b"9" * 5000, b"\xef\xbb\xbf"]


def mutated_value(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = mutated_value(value[key], rng)
    return value


def mutated(content, rng):
    if content.startswith(b"{") and rng.random() < 0.8:
        parts = content.splitlines() if content.splitlines()[0].endswith(b"}") else [content]
        rows = [json.loads(part) for part in parts[:3]]
        for _ in range(rng.choice([1, 3, 10])):
            index = rng.randrange(len(rows))
            rows[index] = mutated_value(rows[index], rng)
        return "\n".join(map(json.dumps, rows))
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        content = content[:start] + rng.choice(SPLINTERS) + content[start + rng.choice([0, 1, 1, 1, 9, 10**6]) :]
    return content


@pytest.mark.parametrize("name", SEEDS)
def test_fuzz(name, load):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        options = rng.choice(
            [{}, {}, {"pass_at": 0.5}, {"format": rng.choice(FORMATS)}, {"map": {"passed": "score", "tags": "id"}}]
        )
        try:
            trials = load(mutated(SEEDS[name], rng), **options).trials
        except EvalstoreError as error:
            assert error.remedy
            continue
        assert trials
        for trial in trials:
            assert trial.id and trial.outcome in ("1", "0", "e", "s", "n")
            texts = [*trial[:4], *trial[5:9], *(trial.scores or ())]
            for tag in trial.tags:
                texts += tag
            assert "".join(texts).encode()
            numbers = [trial.score, trial.latency, trial.tokens, trial.cost, *(trial.scores or {}).values()]
            assert all(number is None or math.isfinite(number) for number in numbers)


def zstandard_log(frames, size, checksum):
    """A log whose header is the given frames, with the size and checksum that its directory claims."""
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("header.json", b"".join(frames))
        archive.writestr("samples/a_epoch_1.json", '{"id": "a", "scores": {"s": {"value": "I"}}}')
        with pytest.warns(UserWarning, match="Duplicate"):
            archive.writestr("samples/a_epoch_1.json", '{"id": "a", "scores": {"s": {"value": "C"}}}')
    content = bytearray(saved.getvalue())
    entry = content.index(b"PK\x01\x02")
    struct.pack_into("<H", content, entry + 10, 93)
    struct.pack_into("<I", content, entry + 16, checksum)
    struct.pack_into("<I", content, entry + 24, size)
    return bytes(content)


def test_several_frames_and_a_sample_stored_twice(load):
    header = b'{"status": "success"}'
    frames = [zstd.compress(header[:5]), zstd.compress(header[5:])]
    reading = load(zstandard_log(frames, len(header), zlib.crc32(header)))
    assert ([trial.outcome for trial in reading.trials], reading.partial) == (["1"], False)


def test_zip_bombs(refusal):
    frames = [zstd.compress(bytes(1 << 20))] * 2000
    assert "would unpack to 2000 MiB" in refusal(zstandard_log(frames, 2000 << 20, 0))
    assert "wrong checksum" in refusal(zstandard_log(frames, 100, 0))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[" * 100_000, "nested too deeply"),
        ('{"id": "a", "passed": true}\n' + '{"a":' * 100_000 + "\n", "nested too deeply"),
        ("<testsuite>" * 5000 + "</testsuite>" * 5000, "nested too deeply"),
        ('<!DOCTYPE a [<!ENTITY e "text">]><testsuite><testcase name="&e;"/></testsuite>', "DOCTYPE"),
        ("<html/>", "not JUnit"),
        (json.dumps({str(n): n for n in range(3000)}), "over 2000"),
        (b"PK\x03\x04", "damaged zip"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_limits(content, message, refusal):
    assert message in refusal(content)


def test_a_missing_file(tmp_path, refusal):
    assert "Cannot read" in refusal(tmp_path / "nope")
