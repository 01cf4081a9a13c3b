"""The chart that a sweep gets in the HTML report."""

import re
from html import unescape

import pytest

import ngcflow
from tests.bench.logs import point_of

FAILED = ngcflow.BenchRun(measurement=ngcflow.Measurement("failed", "it exited with 1"))


def charts(*points):
    page = ngcflow.report_results(ngcflow.BenchResult("net", points), "html")
    return re.findall(r"<figure.*?</figure>", page)


def texts(chart):
    return [unescape(text) for text in re.findall(r">([^<]+)<", chart) if text.strip()]


def swept(key, *values):
    return [point_of(100 * number, settings={key: value}) for number, value in enumerate(values, 1)]


def places(chart):
    return [float(x) for x in re.findall(r'<circle cx="([\d.]+)"', chart)]


@pytest.mark.parametrize(
    ("values", "axis"),
    [
        (("30", "10", "20"), "B"),
        (("-1", "0", "1"), "B"),
        (("1e-5", "0.001", "1e-4"), "B (log scale)"),
        (("1", "8", "64"), "B (log scale)"),
    ],
)
def test_numbers_are_in_order_on_their_scale(values, axis):
    (chart,) = charts(*swept("env.B", *values))
    assert {"images/s by B", axis, *values} <= set(texts(chart))
    left, middle, right = places(chart)
    assert 0 < middle - left == pytest.approx(right - middle, abs=0.2)


@pytest.mark.parametrize(
    ("key", "values"),
    [("image", ("25.06", "25.09")), ("V", ("1.1", "1.10")), ("V", ("1", "nan")), ("V", ("1", "1e999"))],
)
def test_words_get_a_bar_each(key, values):
    (chart,) = charts(*swept(key, *values))
    assert texts(chart)[1:] == [f"{key}={values[0]}", "100.0", f"{key}={values[1]}", "200.0"]
    assert re.findall(r'<rect width="([\d.]+)%', chart) == ["50.00", "100.00"]


def test_a_second_key_gives_a_line_for_each_of_its_values():
    settings = [{"B": size, "P": precision, "X": "1"} for size in "123" for precision in ("fp8", "bf16")]
    (chart,) = charts(*(point_of(5, settings=one) for one in settings))
    assert (chart.count("<polyline"), texts(chart)[0]) == (2, "images/s by B and P")
    assert texts(chart)[-2:] == ["P=fp8", "P=bf16"]


def test_a_point_without_a_figure_is_shown_as_such():
    failed = ngcflow.BenchPoint({"B": "3"}, runs=(FAILED,))
    (lines,) = charts(*swept("B", "1", "2"), failed)
    assert (len(places(lines.partition('class="aside"')[2])), texts(lines)[-1]) == (1, "no figure")
    (bars,) = charts(*swept("B", "a", "b"), failed)
    assert texts(bars)[-2:] == ["B=3", "failed"]
    assert charts(failed, ngcflow.BenchPoint({"B": "4"}, runs=(FAILED,))) == []


def test_each_unit_has_a_chart_of_its_own():
    in_bytes = [point_of(9e9, settings={"B": value}, unit="GB/s") for value in "cd"]
    first, second = charts(*swept("B", "a", "b"), *in_bytes)
    assert texts(first) == ["images/s by B", "B=a", "100.0", "B=b", "200.0"]
    assert texts(second)[:2] == ["GB/s by B", "B=c"]


def test_a_sweep_of_gpus_keeps_its_one_plot_and_a_lone_point_gets_none():
    (chart,) = charts(*(point_of(n, settings={"gpus": str(n)}, gpus=n) for n in (1, 2)))
    assert texts(chart)[0] == "Scaling"
    assert charts(*swept("B", "1")) == []


def test_a_large_sweep_shows_its_extremes():
    (chart,) = charts(*swept("B", *(f"v{number}" for number in range(60))))
    assert (chart.count("<rect"), texts(chart)[1], texts(chart)[-2]) == (40, "B=v59", "B=v0")


@pytest.mark.parametrize("sizes", [("1", "2"), ("a", "b")])
def test_labels_stay_text_and_stay_apart(sizes):
    hostile = '"></svg><script>\x1b'
    values = [f"{hostile}{'x' * 500}{middle}{'x' * 500}" for middle in "12"]
    points = [point_of(5, settings={hostile: size, "V": value}) for size in sizes for value in values]
    (chart,) = charts(*points)
    assert not re.search("<script|\x1b", chart)
    labels = {text for text in texts(chart) if "xxx" in text}
    assert (len(labels) > 1, max(map(len, labels)) < 200) == (True, True)
