import pytest
from programs import machine, ranks, trace_of

from rankcast import MatchError, RankcastError, predict, select, skeleton
from rankcast.trace.timing import timing_of


def test_iterations():
    whole = skeleton("cg", 8, 10)
    part = predict(select(whole, iterations="2:5"), machine())
    assert part.iterations == 3
    assert part.predicted.run_s == pytest.approx(predict(skeleton("cg", 8, 3), machine()).predicted.run_s)
    assert set(select(whole, iterations="9").iteration) == {9}


def test_a_region_holds_its_inner_regions_and_not_the_time_between_its_visits():
    (own,) = program = ranks(1)
    for region, us in [("setup", 1), ("solve", 20), ("resolve", 300), ("solve/inner", 4000)]:
        own.work(us=us, region=region)
    part = select(predict(trace_of(program), machine(), timeline=True).timeline, region="solve")
    assert timing_of(part).run_s == predict(part, machine()).predicted.run_s == pytest.approx(4020e-6)


def test_a_message_that_leaves_the_window_is_an_error():
    sender, receiver = program = ranks(2)
    sender.send(1, 8, region="solve")
    receiver.recv(0)
    with pytest.raises(MatchError, match=r"\(region solve\): unmatched"):
        predict(select(trace_of(program), region="solve"), machine())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "x"}, "include: matvec"),
        ({"iterations": "7:"}, "last iteration is 1"),
        ({"iterations": "1-2"}, "10:20"),
    ],
)
def test_an_empty_choice_says_what_there_is(options, message):
    with pytest.raises(RankcastError, match=message):
        select(skeleton("cg", 2, 2), **options)
