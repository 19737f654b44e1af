from sock_vm.report.calibration import Row, show


def test_right_verdicts_are_only_counted(capsys):
    show(Row("sock/copy", "fine", verdict, verdict, "because") for verdict in ("pass", "fail", "fail", "unknown"))
    text = capsys.readouterr().out
    assert "sock/copy 4 1 2 0 0 0" in " ".join(text.split())
    assert "because" not in text
    assert text.endswith("4 controls: 0 false passes, 0 false failures, 0 without a verdict\n")


def test_each_wrong_verdict_is_listed_with_its_reason(capsys):
    show(
        [
            Row("sock/copy", "empty", "fail", "pass", "[red]it\x1b works"),
            Row("sock/spawn", "plain", "pass", "fail", "no process"),
            Row("sock/spawn", "blind", "unknown", "fail", "no process"),
            Row("sock/copy", "moved", "pass", "unknown", "no disk"),
        ]
    )
    text = capsys.readouterr().out
    assert r"sock/copy, empty: expected fail, got pass: [red]it\x1b works" in text
    assert text.count("expected") == 4
    assert "sock/copy 2 1 1 1 0 1 sock/spawn 2 1 0 0 2 0" in " ".join(text.split())
    assert text.endswith("4 controls: 1 false pass, 2 false failures, 1 without a verdict\n")
